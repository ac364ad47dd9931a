// The preview, progress and report of a retry, cancel or resolve. It acts on the sagas that it showed, and no others.
import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { typedJson } from "../data/json";
import { every, sagasChanged, usePoll } from "../data/poll";
import * as repair from "../data/repair";
import type { Found, Order, Repair, Subject, Target, Verb } from "../data/repair";
import { callName, count, counted, noteOn, stepName } from "./format";
import { Action, Clamped, Dialog, Empty, Loaded, Name, Notice, SagaLink, Table, Tally } from "./parts";
import { type Fields, JsonField, submitted } from "./payload";
import { Report, type Run } from "./repair_report";

/** The dialog belongs to the whole page, since a repair makes the row that it began from go away. */
export const BeginRepair = createContext<(wanted: Repair) => void>(() => undefined);

const wording: Record<Verb, { label: string; effect: string; exempt: string }> = {
  retry: {
    label: "Retry",
    effect: "Stuck calls get their attempts afresh, and calls in backoff go now, under the same keys as before.",
    exempt: "nothing to retry",
  },
  cancel: {
    label: "Cancel",
    effect:
      "No further action is sent, and all that may have taken effect is compensated. " +
      "This cannot be taken back. A saga past its point of no return refuses.",
    exempt: "finished, or already compensating",
  },
  resolve: {
    label: "Resolve",
    effect: "You answer in the handler's place, and Skald takes your word for it. This cannot be taken back.",
    exempt: "no step is in trouble",
  },
};

interface ButtonsProps {
  subject: Subject;
  verbs?: readonly Verb[];
  primary?: Verb;
}

export function RepairButtons({ subject, verbs = repair.verbs, primary }: ButtonsProps) {
  const begin = useContext(BeginRepair);
  const offered = (verb: Verb) => "filter" in subject || subject.targets.some((target) => repair.applies(verb, target));
  return (
    <>
      {verbs.filter(offered).map((verb) => (
        <Action key={verb} primary={verb === primary} onClick={() => begin({ ...subject, verb })}>
          {wording[verb].label}…
        </Action>
      ))}
    </>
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
  found: Found;
  onConfirm: (order: Order, most: number) => void;
  onClose: () => void;
}

function Preview({ verb, found, onConfirm, onClose }: PreviewProps) {
  const { label, effect, exempt } = wording[verb];
  const { targets, more } = found;
  const tally = useMemo(() => <Tally labels={targets.map(standing)} />, [targets]);
  const reasonField = useRef<HTMLInputElement>(null);
  useEffect(() => reasonField.current?.focus({ preventScroll: true }), []);
  const confirm = ({ reason, status, output = "", trial }: Fields) =>
    onConfirm(
      { verb, reason: reason!, status: status as Order["status"], output: typedJson(output) },
      trial ? repair.trialSize : Infinity,
    );
  return (
    <form onSubmit={submitted(confirm)}>
      {targets.length === 0 ? (
        <Empty title={`There is no saga to ${verb}`}>They may have moved on meanwhile.</Empty>
      ) : (
        <>
          <p>{effect}</p>
          {tally}
          {more && <Notice tone="warn">More match: these are only the first {count(repair.mostTargets)}.</Notice>}
          <Table
            rows={targets}
            size={5}
            columns={[
              { title: "Id", cell: ({ id }) => <SagaLink id={id} /> },
              { title: "Step", cell: (target) => <Name>{stepName(repair.callOf(target) ?? {})}</Name> },
              { title: "Note", kind: "wide", cell: (target) => <Clamped>{noteOn(target)}</Clamped> },
            ]}
          />
          {verb === "resolve" && <Resolution targets={targets} />}
          <label>
            Reason, for the history
            <input ref={reasonField} name="reason" required maxLength={500} autocomplete="off" />
          </label>
          {targets.length > repair.trialSize && (
            <label class="choice">
              <input type="checkbox" name="trial" /> Pause after the first {repair.trialSize}, to see how they fare
            </label>
          )}
        </>
      )}
      {found.exempt > 0 && (
        <p class="quiet">
          Left out: {counted(found.exempt, "saga")} ({exempt}).
        </p>
      )}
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

export function RepairDialog({ wanted, onClose }: { wanted: Repair; onClose: () => void }) {
  const closed = useMemo(() => new AbortController(), []);
  useLayoutEffect(() => () => closed.abort(), []); // A plain effect would be cleaned up only after the next paint.
  const found = usePoll(() => repair.gather(wanted, closed.signal), every.once);
  const [run, setRun] = useState<Run>();

  const send = async (earlier: Run, most = Infinity) => {
    const stopped = new AbortController();
    const left = new Set(repair.leftOver(earlier.targets, earlier.outcomes).slice(0, most));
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
    <Dialog title={wording[wanted.verb].label} onClose={onClose} held={run?.stop !== undefined}>
      {run ? (
        <Report run={run} onResume={() => void send(run)} onClose={onClose} />
      ) : (
        <Loaded from={found}>
          {(shown) => (
            <Preview
              verb={wanted.verb}
              found={shown}
              onConfirm={(order, most) => void send({ targets: shown.targets, order, outcomes: [] }, most)}
              onClose={onClose}
            />
          )}
        </Loaded>
      )}
    </Dialog>
  );
}
