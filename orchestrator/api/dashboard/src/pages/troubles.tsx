// Stuck and troubled sagas, grouped by cause.
import * as api from "../data/api";
import { every, usePoll } from "../data/poll";
import type { Group } from "../data/protocol";
import { sum } from "../data/pulse";
import { remediesFor } from "../data/repair";
import { count, counted, explain } from "../ui/format";
import {
  Badge,
  DefinitionLink,
  Empty,
  Heading,
  Loaded,
  Name,
  SagaLink,
  Text,
  toneOf,
  usePages,
  When,
} from "../ui/parts";
import { RepairButtons } from "../ui/repair_dialog";
import { link } from "../ui/route";

const isStuck = ({ kind }: Group) => kind === "stuck";

/** The stuck come first, since only they will never mend by themselves. */
export const byUrgency = (groups: Group[]) => [...groups.filter(isStuck), ...groups.filter((group) => !isStuck(group))];

export function troubleCounts(groups: Group[]): string {
  const kinds = ["stuck", "retrying", "blocked"].map((kind) => ({
    kind,
    sagas: sum(groups, (group) => (group.kind === kind ? group.count : 0)),
  }));
  return kinds.flatMap(({ kind, sagas }) => (sagas ? `${count(sagas)} ${kind}` : [])).join(", ");
}

export function Trouble({ group }: { group: Group }) {
  const { headline, advice } = explain({ ...group, index: undefined });
  return (
    <article class={`trouble ${toneOf(group.kind)}`} data-row>
      <a class="count" href={link("sagas", "", { group: group.group })} aria-label={counted(group.count, "saga")}>
        {count(group.count)}
      </a>
      <div>
        <h3>
          <Badge word={group.kind} /> <DefinitionLink saga={group.saga} />: <Text>{headline}</Text>
        </h3>
        <p class="message clamp">
          <Text>{group.message}</Text>
        </p>
        <p class="quiet">
          {group.handler && (
            <>
              Handler <Name>{group.handler}</Name>.{" "}
            </>
          )}
          The oldest, <SagaLink id={group.id} />, started <When at={group.started_at} />. {advice}
        </p>
      </div>
      <div class="buttons">
        <RepairButtons
          verbs={remediesFor(group)}
          subject={{ filter: { group: group.group } }}
          primary={isStuck(group) ? "retry" : undefined}
        />
      </div>
    </article>
  );
}

export function TroublesPage() {
  const polled = usePoll(api.troubles, every.page);
  const [shown, pager] = usePages(byUrgency(polled.data ?? []), 25);
  return (
    <>
      <Heading title="Troubles" beside={<span class="quiet">{troubleCounts(polled.data ?? [])}</span>} />
      <Loaded from={polled}>
        {() => (
          <section class="card" aria-label="Groups">
            {shown.length === 0 && (
              <Empty title="No saga is in trouble">None is stuck, retrying, or waiting for a worker or breaker.</Empty>
            )}
            {shown.map((group) => (
              <Trouble key={group.group} group={group} />
            ))}
            {pager}
          </section>
        )}
      </Loaded>
    </>
  );
}
