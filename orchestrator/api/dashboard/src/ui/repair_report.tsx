// How a repair is going, and what each saga answered.
import { useLayoutEffect, useRef } from "preact/hooks";
import { batch } from "../data/api";
import { every, usePoll } from "../data/poll";
import type { Summary } from "../data/protocol";
import { leftOver, type Order, type Outcome, type Target, trialSize } from "../data/repair";
import { count, noteOn } from "./format";
import { Badge, Clamped, SagaLink, Table, Tally, Text } from "./parts";

export interface Run {
  targets: Target[];
  order: Order;
  outcomes: Outcome[];
  stop?: () => void; // While it is under way.
}

/** That a retry was accepted does not say that it worked, so a few sagas are followed. */
function Followed({ sagas }: { sagas: Summary[] }) {
  const requests = sagas.map(({ id }) => JSON.stringify({ op: "status", id }));
  const replies = usePoll(() => batch<Summary>(requests), every.stats, [requests.join()]).data;
  return (
    <Table
      rows={sagas.map((saga, at) => (replies?.[at]?.ok ? replies[at] : saga))}
      columns={[
        { title: "Accepted", cell: ({ id }) => <SagaLink id={id} /> },
        { title: "Now", kind: "tight", cell: ({ state }) => <Badge word={state} /> },
        { title: "Note", kind: "wide", cell: (saga) => <Clamped>{noteOn(saga)}</Clamped> },
      ]}
    />
  );
}

export function Report({ run, onResume, onClose }: { run: Run; onResume: () => void; onClose: () => void }) {
  const { targets, outcomes, stop } = run;
  const accepted = outcomes.flatMap((outcome) => ("after" in outcome ? outcome.after : []));
  const refused = outcomes.filter((outcome) => "refusal" in outcome);
  const left = stop ? 0 : leftOver(targets, outcomes).length;
  const unsent = targets.length - outcomes.length;
  const stage = stop ? "Sending" : unsent ? "Paused" : "Done";
  const last = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => last.current?.focus(), []);
  return (
    <div class="stack">
      <progress max={targets.length} value={outcomes.length} aria-label="Progress" />
      <p role="status">
        {stage}: {count(accepted.length)} accepted, {count(refused.length)} refused
        {unsent > 0 && `, ${count(unsent)} not sent`}.
      </p>
      {accepted.length > trialSize && <Tally labels={accepted.map(({ state }) => `${state} just afterwards`)} />}
      {accepted.length > 0 && accepted.length <= trialSize && <Followed sagas={accepted} />}
      {refused.length > 0 && (
        <Table
          rows={refused}
          size={8}
          columns={[
            { title: "Refused", cell: ({ target }) => <SagaLink id={target.id} /> },
            { title: "Code", kind: "tight", cell: ({ refusal }) => <Badge word={refusal.code} tone="bad" /> },
            { title: "Why", cell: ({ refusal }) => <Text>{refusal.message}</Text> },
          ]}
        />
      )}
      {left > unsent && (
        <p class="quiet">A request that got no answer may have had its effect. A repeat is harmless.</p>
      )}
      <div class="buttons">
        {left > 0 && <button onClick={onResume}>Send the remaining {count(left)}</button>}
        <button ref={last} class="primary" onClick={stop ?? onClose}>
          {stop ? "Stop" : "Close"}
        </button>
      </div>
    </div>
  );
}
