import { repositoryOf } from "../../release/channels/address.ts";
import { GraphStore } from "../../release/channels/store.ts";
import { parseImageReference } from "../../release/registry/reference.ts";
import { openRepository, type RemoteRepository } from "../../release/registry/repository.ts";
import type { Actions } from "../../release/registry/session.ts";
import { type RegistryFlags, registryOptions } from "../options/registry.ts";

export type OpenedGraph = { repository: string; remote: RemoteRepository; store: GraphStore };

/** Reads the graph of an image's repository. No mirror is asked, since its copy may be behind. */
export async function openGraph(image: string, actions: Actions, flags: RegistryFlags): Promise<OpenedGraph> {
  const repository = repositoryOf(image);
  if (!repository) throw new Error(`${image} is not in a registry: expected a name such as registry.example/shop`);
  const remote = openRepository(parseImageReference(image), actions, await registryOptions(flags));
  const store = new GraphStore(remote);
  await store.read();
  return { repository, remote, store };
}
