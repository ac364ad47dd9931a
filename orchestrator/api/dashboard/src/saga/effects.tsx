// What a saga has done to the world and not undone, and the calls that it waits for.
import { useContext, useMemo, useState } from "preact/hooks";
import { typedJson, withPayload } from "../data/json";
import type { Status, Step } from "../data/protocol";
import { counted, stepName, visible } from "../ui/format";
import { Action, Badge, Card, Empty, Name, Table, When } from "../ui/parts";
import { FoldedPayload, JsonField } from "../ui/payload";
import { BeginRepair } from "../ui/repair_dialog";
import { RequestDialog } from "../ui/request_dialog";
import { type Lane, openSpan } from "./lanes";

/** A row for each step in effect; or for each of its items, which are undone one by one. */
function effectsOf({ steps: statuses, history = [] }: Status, steps: Step[]) {
  const effects = new Map(
    statuses.flatMap(({ name, in_effect, items }, at) =>
      in_effect
        ? [
            [
              name,
              { step: steps[at]!, in_effect, items, undone: new Set<unknown>(), output: undefined as Status["output"] },
            ],
          ]
        : [],
    ),
  );
  for (const { step, index, phase, event, output } of history) {
    const effect = effects.get(step ?? "");
    if (!effect || (event !== "ok" && event !== "late_ok")) continue;
    if (phase === "compensation") effect.undone.add(index);
    else effect.undone.delete(index);
    if (phase === "action" && !effect.items) effect.output = output;
  }
  return [...effects.values()];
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
              cell: ({ in_effect }) => <Badge word={in_effect} tone={in_effect === "perhaps" ? "warn" : "busy"} />,
            },
            {
              title: "Undone by",
              cell: ({ step }) =>
                step.compensation ? <Name>{step.compensation}</Name> : <span class="quiet">nothing</span>,
            },
            {
              title: "Output",
              cell: ({ items, undone, output }) =>
                items
                  ? `${counted(items.total, "item")}, ${undone.size.toLocaleString("en")} undone`
                  : output !== undefined && <FoldedPayload name="Output" json={output} />,
            },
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
    const signals = new Map(steps.map(({ name, signal }) => [name, signal]));
    const open = lanes.flatMap((lane) => {
      const span = openSpan(lane);
      return span && lane.step ? [{ ...lane, ...span, signal: signals.get(lane.step) }] : [];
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
          { title: "Call", kind: "tight", cell: ({ phase, signal }) => (signal ? "signal" : phase) },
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
