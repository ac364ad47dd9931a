// The preview, progress and report of a retry, cancel or resolve. It acts on the sagas that it showed, and no others.
import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Query } from "../data/api";
import { typedJson } from "../data/json";
import { every, sagasChanged, usePoll } from "../data/poll";
import * as repair from "../data/repair";
import type { Order, Outcome, Target, Verb } from "../data/repair";
import { callName, count, counted, words } from "./format";
import { Action, Badge, Dialog, Empty, Loaded, Notice, SagaLink, Table, Text, When } from "./parts";
import { type Fields, JsonField, submitted } from "./payload";

/** The sagas themselves, or a filter of `list` that finds them. */
export type Subject = { targets: Target[] } | { filter: Query };
export type Repair = Subject & { verb: Verb };

/** The dialog belongs to the whole page, since a repair makes the row that it began from go away. */
export const BeginRepair = createContext<(wanted: Repair) => void>(() => undefined);

const verbs: Record<Verb, { label: string; effect: string; exempt: string }> = {
  retry: {
    label: "Retry",
    effect: "Stuck calls get their attempts afresh, and calls in backoff go now, under the same keys as before.",
    exempt: "nothing to retry",
  },
  cancel: {
    label: "Cancel",
    effect:
      "No further action is sent, and all that may have taken effect is compensated. This cannot be taken back. A saga past its point of no return refuses.",
    exempt: "finished, or already compensating",
  },
  resolve: {
    label: "Resolve",
    effect: "You answer in the handler's place, and Skald takes your word for it. This cannot be taken back.",
    exempt: "no step is in trouble",
  },
};

export function RepairButtons({ subject, primary }: { subject: Subject; primary?: Verb }) {
  const begin = useContext(BeginRepair);
  const offered = (verb: Verb) => "filter" in subject || subject.targets.some((target) => repair.applies(verb, target));
  return (
    <>
      {(["retry", "resolve", "cancel"] as const).filter(offered).map((verb) => (
        <Action key={verb} primary={verb === primary} onClick={() => begin({ ...subject, verb })}>
          {verbs[verb].label}…
        </Action>
      ))}
    </>
  );
}

function Tally({ labels }: { labels: string[] }) {
  const counts = new Map<string, number>();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return (
    <ul class="tally">
      {[...counts].map(([label, times]) => (
        <li key={label}>
          <strong>{count(times)}</strong> <Text>{label}</Text>
        </li>
      ))}
    </ul>
  );
}

function standing(target: Target): string {
  const call = repair.callOf(target);
  return `${target.saga}, ${target.state}${call ? ` at ${callName({ ...call, index: undefined })}` : ""}`;
}

function Resolution({ targets }: { targets: Target[] }) {
  const [status, setStatus] = useState("");
  const choice = (value: string, meaning: string) => (
    <label class="choice">
      <input type="radio" name="status" value={value} required onChange={() => setStatus(value)} />
      <span>
        <strong>{value}</strong>: {meaning}
      </span>
    </label>
  );
  const actions = targets.some((target) => repair.callOf(target)?.phase === "action");
  return (
    <fieldset>
      <legend>Answer</legend>
      {choice("ok", "the work has been done, and the saga goes on")}
      {choice("failed", "it is refused; the saga rolls back if it may, and is otherwise stuck")}
      {status === "ok" && actions && <JsonField name="output" label="Output, which later steps may read" />}
    </fieldset>
  );
}

interface PreviewProps {
  verb: Verb;
  found: Target[];
  more: boolean;
  onConfirm: (targets: Target[], order: Order) => void;
  onClose: () => void;
}

function Preview({ verb, found, more, onConfirm, onClose }: PreviewProps) {
  const { label, effect, exempt } = verbs[verb];
  const targets = useMemo(() => found.filter((target) => repair.applies(verb, target)), [found]);
  const tally = useMemo(() => <Tally labels={targets.map(standing)} />, [targets]);
  const reason = useRef<HTMLInputElement>(null);
  useEffect(() => reason.current?.focus({ preventScroll: true }), []);
  const confirm = (fields: Fields) =>
    onConfirm(targets, {
      verb,
      reason: fields.reason!,
      status: fields.status as Order["status"],
      output: typedJson(fields.output ?? ""),
    });
  return (
    <form onSubmit={submitted(confirm)}>
      {targets.length === 0 ? (
        <Empty title={`There is no saga to ${verb}`}>They may have moved on meanwhile.</Empty>
      ) : (
        <>
          <p>{effect}</p>
          {tally}
          <Table
            rows={targets}
            size={5}
            columns={[
              { title: "Id", cell: ({ id }) => <SagaLink id={id} /> },
              {
                title: "Call",
                cell: (target) => <Text>{repair.callOf(target) && callName(repair.callOf(target)!)}</Text>,
              },
              { title: "Started", kind: "tight", cell: ({ started_at }) => <When at={started_at} /> },
            ]}
          />
          {verb === "resolve" && <Resolution targets={targets} />}
          <label>
            Reason, for the history
            <input ref={reason} name="reason" required maxLength={500} autocomplete="off" />
          </label>
        </>
      )}
      {found.length > targets.length && (
        <p class="quiet">
          Left out: {counted(found.length - targets.length, "saga")} ({exempt}).
        </p>
      )}
      {more && <Notice tone="warn">More match: these are the newest {count(repair.mostTargets)}.</Notice>}
      <div class="buttons">
        <button type="button" onClick={onClose}>
          Close
        </button>
        <button class={verb === "retry" ? "primary" : "danger"} disabled={targets.length === 0}>
          {label} {counted(targets.length, "saga")}
        </button>
      </div>
    </form>
  );
}

interface Run {
  targets: Target[];
  order: Order;
  outcomes: Outcome[];
  stop?: () => void; // While it is under way.
}

/** Those that were not sent, or whose refusal need not be the last word. */
function leftOver({ targets, outcomes }: Run): Target[] {
  const settled = outcomes.filter((outcome) => "after" in outcome || !repair.worthResending(outcome.refusal));
  const done = new Set(settled.map(({ target }) => target));
  return targets.filter((target) => !done.has(target));
}

function Report({ run, onResume, onClose }: { run: Run; onResume: () => void; onClose: () => void }) {
  const { targets, outcomes, stop } = run;
  const accepted = outcomes.filter((outcome) => "after" in outcome);
  const refused = outcomes.filter((outcome) => "refusal" in outcome);
  const left = stop ? 0 : leftOver(run).length;
  const unsent = targets.length - outcomes.length;
  const last = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => last.current?.focus(), []);
  return (
    <div class="stack">
      <progress max={targets.length} value={outcomes.length} aria-label="Progress" />
      <p role="status">
        {stop ? "Sending" : unsent ? "Stopped" : "Done"}: {count(accepted.length)} accepted, {count(refused.length)}{" "}
        refused{unsent > 0 && `, ${count(unsent)} not sent`}.
      </p>
      <Tally labels={accepted.map(({ after }) => `now ${after.state}`)} />
      {refused.length > 0 && (
        <Table
          rows={refused}
          size={8}
          columns={[
            { title: "Refused", cell: ({ target }) => <SagaLink id={target.id} /> },
            { title: "Code", kind: "tight", cell: ({ refusal }) => <Badge word={words(refusal.code)} tone="bad" /> },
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

export function RepairDialog({ wanted, onClose }: { wanted: Repair; onClose: () => void }) {
  const closed = useMemo(() => new AbortController(), []);
  useEffect(() => () => closed.abort(), []);
  const found = usePoll(
    async () => ("filter" in wanted ? repair.gather(wanted.filter, closed.signal) : { ...wanted, more: false }),
    every.once,
  );
  const [run, setRun] = useState<Run>();

  const send = async (earlier: Run) => {
    const stopped = new AbortController();
    const left = new Set(leftOver(earlier));
    let outcomes = earlier.outcomes.filter(({ target }) => !left.has(target));
    const show = () => setRun({ ...earlier, outcomes, stop: () => stopped.abort() });
    closed.signal.addEventListener("abort", () => stopped.abort());
    show();
    for await (const batch of repair.carryOut([...left], earlier.order, stopped.signal)) {
      outcomes = outcomes.concat(batch);
      show();
    }
    setRun({ ...earlier, outcomes });
    dispatchEvent(new Event(sagasChanged));
  };

  return (
    <Dialog title={verbs[wanted.verb].label} onClose={onClose} held={run?.stop !== undefined}>
      {run ? (
        <Report run={run} onResume={() => void send(run)} onClose={onClose} />
      ) : (
        <Loaded from={found}>
          {({ targets, more }) => (
            <Preview
              verb={wanted.verb}
              found={targets}
              more={more}
              onConfirm={(confirmed, order) => void send({ targets: confirmed, order, outcomes: [] })}
              onClose={onClose}
            />
          )}
        </Loaded>
      )}
    </Dialog>
  );
}
