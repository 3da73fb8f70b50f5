import type { ComponentChildren, VNode } from "preact";
import { kinds } from "../../api/kinds.ts";
import { groupKind } from "../../api/object.ts";
import type { Overview } from "../../explain/overview/overview.ts";
import { age, duration } from "../../explain/time.ts";
import { operatorStateText, repairText } from "../../explain/overview/text.ts";
import { cannotRead } from "../../explain/unread.ts";
import { risksToShow } from "../../updates/accepted-risks.ts";
import { Card } from "./card.tsx";
import { ObjectLink } from "./object-link.tsx";

const operatorKind = groupKind(kinds.clusterOperator);

type ItemProps = { state: string; name: ComponentChildren; aside?: string; label: string; note?: ComponentChildren };

function Item({ state, name, aside, label, note }: ItemProps): VNode {
  return (
    <li data-state={state}>
      <span class="name">{name}</span>
      {aside && <span class="muted aside">{aside}</span>}
      <span class="state">{label}</span>
      {note && <p class="muted note">{note}</p>}
    </li>
  );
}

export function Operators({ operators, waits, unread, rollback }: Overview): VNode {
  const isAwaited = (name: string): boolean => waits.some(({ object }) => object === `${operatorKind} ${name}`);
  const routineState = (name: string): string => (isAwaited(name) ? "Working" : "Queued");
  const ready = `${operators.filter(({ state }) => state === "Ready").length} of ${operators.length} ready`;
  const none = cannotRead(unread, kinds.clusterOperator) ?? "There is no ClusterOperator.";
  return (
    <Card title="Operators" aside={ready} empty={operators.length === 0 && none}>
      <ul>
        {operators.map(({ name, version, state, routine, message }) => (
          <Item
            key={name}
            state={
              state === "Ready" ? "Done" : routine ? routineState(name) : state === "OldVersion" ? "Waiting" : "Failing"
            }
            name={<ObjectLink object={`${operatorKind} ${name}`} text={name} />}
            aside={version}
            label={operatorStateText(state, { rollback })}
            note={message}
          />
        ))}
      </ul>
    </Card>
  );
}

export function History({ history, takenAt, unread }: Overview): VNode {
  const none = cannotRead(unread, kinds.clusterVersion) ?? "No release is on record.";
  return (
    <Card title="History" empty={history.length === 0 && none}>
      <ul class="long" tabIndex={0} aria-label="Releases">
        {history.map(({ version, image, state, startedTime, completionTime, acceptedRisks, rolledBackFrom }, index) => {
          const took = completionTime ? `, took ${duration(Date.parse(completionTime) - Date.parse(startedTime))}` : "";
          const verb = state === "Completed" ? "rolled back" : index === 0 ? "rolling back" : "partial rollback";
          return (
            <Item
              key={index}
              state={state === "Completed" ? "Done" : index === 0 ? "Working" : "Queued"}
              name={version || image}
              aside={`${age(startedTime, takenAt)} ago${took}`}
              label={
                rolledBackFrom
                  ? `${verb} from ${rolledBackFrom}`
                  : state !== "Completed" && index > 0
                    ? "abandoned"
                    : state.toLowerCase()
              }
              note={risksToShow(acceptedRisks)}
            />
          );
        })}
      </ul>
    </Card>
  );
}

export function RepairText(repair: Overview["repairs"][number]): VNode {
  return <>{`${repairText(repair)}; repaired in ${duration(repair.repairMilliseconds)}`}</>;
}

export function Drift({ repairs, takenAt, unread }: Overview): VNode {
  const none = cannotRead(unread, kinds.releaseState) ?? "No repair is on record.";
  return (
    <Card title="Drift" aside="latest repairs" empty={repairs.length === 0 && none}>
      <ul class="long" tabIndex={0} aria-label="Repairs">
        {repairs.map((repair, index) => (
          <Item
            key={index}
            state="Done"
            name={<ObjectLink object={repair.object} />}
            label={`${age(repair.repairedAt, takenAt)} ago`}
            note={<RepairText {...repair} />}
          />
        ))}
      </ul>
    </Card>
  );
}
