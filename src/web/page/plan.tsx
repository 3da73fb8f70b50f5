import type { ComponentChildren, TargetedKeyboardEvent, VNode } from "preact";
import { groupBy } from "../../api/group-by.ts";
import { kinds } from "../../api/kinds.ts";
import { modeTraits } from "../../explain/modes.ts";
import { type ObjectList, type PlanObject, worstFirst } from "../../explain/objects/object.ts";
import { isEmptyQuery } from "../../explain/objects/search.ts";
import type { LevelView, Overview } from "../../explain/overview/overview.ts";
import { cannotRead } from "../../explain/unread.ts";
import { type Address, hrefOf } from "./address.ts";
import { Card } from "./card.tsx";

/** In a rollout of more objects than this, finished levels are folded up so that the current one is in sight. */
const largePlan = 200;

type Props = { overview: Overview; list: ObjectList; found: PlanObject[]; address: Address };

export function Plan({ overview: { levels, unread, mode }, list, found, address }: Props): VNode {
  const byLevel = new Map(groupBy(found, ({ level }) => level).map((group) => [group[0].level, group]));
  const others = byLevel.get(undefined);
  const isSearching = list.objects.length > 0 && !isEmptyQuery(address);
  const folds = !isSearching && list.objects.length > largePlan && modeTraits[mode].isRollingOut;
  const none = cannotRead(unread, kinds.releaseState) ?? "Keelson has published no plan for this release.";
  const aside = isSearching ? "only the objects that match" : "each square opens an object";
  return (
    <Card title="Plan" aside={list.objects.length > 0 && aside} empty={levels.length === 0 && none}>
      {levels.map((level, index) => {
        const objects = byLevel.get(index);
        if (isSearching && !objects) return null;
        return (
          <Level key={index} level={level} isFolded={folds && level.state === "Done"}>
            {objects ? <Squares objects={objects} address={address} /> : <Counts {...level} />}
          </Level>
        );
      })}
      {others && (
        <div class="level">
          <h3>{others.every(({ role }) => role === "Delete") ? "Remove" : "Other"}</h3>
          <Squares objects={others} address={address} />
        </div>
      )}
    </Card>
  );
}

function Level({
  level,
  isFolded,
  children,
}: {
  level: LevelView;
  isFolded: boolean;
  children: ComponentChildren;
}): VNode {
  return (
    <div class={isFolded ? "level folded" : "level"} data-state={level.state}>
      <h3>Level {level.runLevel ?? "–"}</h3>
      {children}
      <span class="muted count">
        {level.done}/{level.total}
      </span>
      <span class="state">{level.state.toLowerCase()}</span>
    </div>
  );
}

/** For a level whose objects are not published. */
function Counts({ components = [] }: LevelView): VNode {
  return (
    <div class="components">
      {components.map(({ name, done, total }) => (
        <span key={name}>
          {name || "other"} <span class="muted">{`${done}/${total}`}</span>
        </span>
      ))}
    </div>
  );
}

/** Tab stops once at each level, and the arrow keys move within the plan. */
function Squares({ objects, address }: { objects: PlanObject[]; address: Address }): VNode {
  return (
    <div class="components" onKeyDown={moveFocus}>
      {groupBy(objects, ({ component }) => component).map((group) => {
        const state = worstFirst(group)[0]?.state;
        return (
          <div key={group[0].component} data-state={state}>
            <span class={state === "Failing" || state === "Waiting" ? "held" : "muted"}>
              {group[0].component ?? "other"}
            </span>
            <div class="squares">
              {group.map((object) => {
                const name = object.hook ? `${object.key} (${object.hook})` : object.key;
                const label = `${name}: ${object.state.toLowerCase()}`;
                return (
                  <a
                    key={name}
                    class="square"
                    href={hrefOf({ ...address, object: object.key })}
                    data-state={object.state}
                    tabIndex={object === objects[0] ? 0 : -1}
                    aria-label={label}
                    aria-current={object.key === address.object || undefined}
                    title={label}
                  />
                );
              })}
            </div>
          </div>
        );
      })}
    </div>
  );
}

/** Left and right go to the next object, and up and down to the next component. */
function moveFocus(event: TargetedKeyboardEvent<HTMLElement>): void {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step || event.altKey || event.metaKey || !(event.target instanceof HTMLElement)) return;
  event.preventDefault();
  const byComponent = event.key === "ArrowUp" || event.key === "ArrowDown";
  const stops = [...document.querySelectorAll<HTMLElement>(byComponent ? ".squares a:first-child" : ".squares a")];
  const current = byComponent ? event.target.parentElement?.firstElementChild : event.target;
  stops[stops.findIndex((stop) => stop === current) + step]?.focus();
}
