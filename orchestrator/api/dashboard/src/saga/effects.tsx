// What a saga has done to the world and not undone, and the calls that it waits for.
import { useContext, useMemo, useState } from "preact/hooks";
import { typedJson, withPayload } from "../data/json";
import type { Json, Status, Step, StepStatus } from "../data/protocol";
import { count, counted, stepName, visible } from "../ui/format";
import { Action, Badge, Card, Empty, Name, Table, When } from "../ui/parts";
import { FoldedPayload, JsonField } from "../ui/payload";
import { BeginRepair } from "../ui/repair_dialog";
import { RequestDialog } from "../ui/request_dialog";
import { type Lane, openSpan } from "./lanes";

interface Effect extends StepStatus {
  step: Step;
  output?: Json;
  /** The items of an `each` that may have taken effect, and have not been undone. */
  standing: Set<number | undefined>;
}

function effectsOf({ steps: statuses, history = [] }: Status, steps: Step[]): Effect[] {
  const all = statuses.map((status, at): Effect => ({ ...status, step: steps[at]!, standing: new Set() }));
  const effects = new Map(all.filter(({ in_effect }) => in_effect).map((effect) => [effect.name, effect]));
  for (const { step = "", index, phase, event, code, output } of history) {
    const effect = effects.get(step);
    if (!effect) continue;
    if (code === "no_effect" || (phase === "compensation" && event === "ok")) effect.standing.delete(index);
    else if (event === "ready" || event === "ok") effect.standing.add(index);
    if (phase === "action" && (event === "ok" || event === "late_ok")) effect.output = output;
  }
  return [...effects.values()];
}

const mostItemsNamed = 10;

function Remains({ items, standing, output }: Effect) {
  if (!items) return output === undefined ? null : <FoldedPayload name="Output" json={output} />;
  const named = [...standing].slice(0, mostItemsNamed).map((index) => `[${index}]`);
  return (
    <>
      {count(standing.size)} of {counted(items.total, "item")}: <Name>{named.join(" ")}</Name>
      {standing.size > mostItemsNamed && " …"}
    </>
  );
}

export function InEffect({ status, steps }: { status: Status; steps: Step[] }) {
  const rows = useMemo(() => effectsOf(status, steps), [status, steps]);
  return (
    <Card title="Still in effect">
      {rows.length === 0 ? (
        <Empty title="Nothing">No action has an effect that has not been undone.</Empty>
      ) : (
        <Table
          rows={rows}
          size={8}
          columns={[
            { title: "Step", cell: ({ step }) => <Name>{step.name}</Name> },
            {
              title: "In effect",
              kind: "tight",
              cell: ({ in_effect }) => <Badge word={in_effect!} />,
            },
            {
              title: "Compensation",
              cell: ({ step }) =>
                step.compensation ? <Name>{step.compensation}</Name> : <span class="quiet">none</span>,
            },
            { title: "Output", cell: (effect) => <Remains {...effect} /> },
          ]}
        />
      )}
    </Card>
  );
}

function SignalButton({ id, name }: { id: string; name: string }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Action onClick={() => setOpen(true)}>Signal…</Action>
      {open && (
        <RequestDialog
          title={`Send the signal ${visible(name)}`}
          confirm="Send"
          request={({ reason, data }) => withPayload({ op: "signal", id, name, reason }, "data", typedJson(data!))}
          onClose={() => setOpen(false)}
        >
          <JsonField name="data" label="Data, which becomes the step's output" />
          <label>
            Reason, for the history
            <input name="reason" required maxLength={500} autocomplete="off" />
          </label>
        </RequestDialog>
      )}
    </>
  );
}

export function OpenCalls({ status, steps, lanes }: { status: Status; steps: Step[]; lanes: Lane[] }) {
  const begin = useContext(BeginRepair);
  const rows = useMemo(() => {
    const byName = new Map(steps.map((step) => [step.name, step]));
    const open = lanes.flatMap((lane) => {
      const span = openSpan(lane);
      return span && lane.step ? [{ ...byName.get(lane.step), ...lane, ...span }] : [];
    });
    return open.sort((one, other) => Number(other.troubled) - Number(one.troubled));
  }, [lanes, steps]);
  if (rows.length === 0) return null;
  return (
    <Card title="Open calls">
      <Table
        rows={rows}
        size={8}
        keyOf={stepName}
        columns={[
          { title: "Step", cell: (call) => <Name>{stepName(call)}</Name> },
          {
            title: "Call",
            kind: "tight",
            cell: ({ phase, signal, sleep }) => (signal ? "signal" : sleep ? "sleep" : phase),
          },
          { title: "State", kind: "tight", cell: ({ ending }) => <Badge word={ending} /> },
          { title: "Since, or due", kind: "tight", cell: ({ from }) => <When at={from} /> },
          {
            title: "",
            kind: "number",
            cell: ({ step, index, phase, signal }) => (
              <div class="buttons">
                {signal && <SignalButton id={status.id} name={signal} />}
                <Action
                  onClick={() => begin({ verb: "resolve", targets: [{ ...status, call: { step, index, phase } }] })}
                >
                  Resolve…
                </Action>
              </div>
            ),
          },
        ]}
      />
    </Card>
  );
}
