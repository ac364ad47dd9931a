// Every event of a saga, in a table.
import { useMemo } from "preact/hooks";
import type { SagaEvent } from "../data/protocol";
import { duration, instant, stepName, words } from "../ui/format";
import { Badge, Card, Empty, Name, Table, Text, toneOf } from "../ui/parts";
import { FoldedPayload } from "../ui/payload";
import { amend, type Route } from "../ui/route";

const routine = new Set(["started", "locked", "expanded", "skipped", "ready", "waiting", "ok", "notify", "drained"]);

function Details({ event: { at, event, code, name, status, state, message, due, output } }: { event: SagaEvent }) {
  const said = [code !== "error" && code !== "failed" && code && words(code), name, status, state, message]
    .filter(Boolean)
    .join(": ");
  return (
    <>
      <Text>{said}</Text>
      {due !== undefined && (
        <span class="quiet">
          {" "}
          {event === "error" ? "next attempt after" : "for up to"} {duration(due - at)}
        </span>
      )}
      {output !== undefined && <FoldedPayload name="Output" json={output} />}
    </>
  );
}

// A longer history is first shown without its routine events.
const longHistory = 200;

interface Props {
  history: SagaEvent[];
  startedAt: number;
  query: Route["query"];
}

export function History({ history, startedAt, query }: Props) {
  const { step, order } = query;
  const events = query.events ?? (history.length > longHistory && !step ? "notable" : "all");
  const rows = useMemo(() => {
    const picked = history.filter(
      (row) => (!step || row.step === step) && !(events === "notable" && routine.has(row.event)),
    );
    return order === "newest" ? picked.reverse() : picked;
  }, [history, step, events, order]);
  const option = (label: string, checked: boolean, toggled: Route["query"]) => (
    <label class="choice">
      <input type="checkbox" checked={checked} onChange={() => amend(toggled)} />
      {label}
    </label>
  );
  return (
    <Card
      title="History"
      aside={
        <div class="buttons">
          {option("Hide routine events", events === "notable", { events: events === "notable" ? "all" : "notable" })}
          {option("Newest first", order === "newest", { order: order === "newest" ? undefined : "newest" })}
        </div>
      }
    >
      {rows.length === 0 ? (
        <Empty title={events === "notable" ? "All its events are routine" : "No events yet"} />
      ) : (
        <Table
          key={[step, events, order].join()}
          rows={rows}
          size={25}
          columns={[
            {
              title: "Time",
              kind: "number",
              cell: ({ at }) => <time title={instant(at)}>+{duration(at - startedAt)}</time>,
            },
            {
              title: "Event",
              kind: "tight",
              cell: ({ event, state }) => <Badge word={event} tone={toneOf(state ?? event)} />,
            },
            { title: "Step", cell: (event) => <Name>{stepName(event)}</Name> },
            { title: "Call", kind: "tight", cell: ({ phase, attempt }) => (attempt ? `${phase} #${attempt}` : phase) },
            { title: "Details", kind: "wide", cell: (event) => <Details event={event} /> },
          ]}
        />
      )}
    </Card>
  );
}
