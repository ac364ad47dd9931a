// Every event of a saga, in a table.
import { useMemo } from "preact/hooks";
import type { SagaEvent } from "../data/protocol";
import { duration, instant, stepName, words } from "../ui/format";
import { Badge, Card, Empty, Name, Table, Text, toneOf } from "../ui/parts";
import { FoldedPayload } from "../ui/payload";
import { amend, type Route } from "../ui/route";

const routine = new Set(["started", "locked", "expanded", "skipped", "ready", "waiting", "ok", "notify", "drained"]);

function Details({ event: { at, event, code, name, status, state, message, due, output } }: { event: SagaEvent }) {
  const said = [code !== event && code && words(code), name, status, state, message].filter(Boolean).join(": ");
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

export function History({
  history,
  startedAt,
  query,
}: {
  history: SagaEvent[];
  startedAt: number;
  query: Route["query"];
}) {
  const { step, events, order } = query;
  const rows = useMemo(() => {
    const picked = history.filter(
      (row) => (!step || row.step === step) && !(events === "notable" && routine.has(row.event)),
    );
    return order === "newest" ? picked.reverse() : picked;
  }, [history, step, events, order]);
  const option = (label: string, key: string, value: string) => (
    <label class="choice">
      <input
        type="checkbox"
        checked={query[key] === value}
        onChange={(event) => amend({ [key]: event.currentTarget.checked ? value : undefined })}
      />
      {label}
    </label>
  );
  return (
    <Card
      title="History"
      aside={
        <div class="buttons">
          {option("Hide routine events", "events", "notable")}
          {option("Newest first", "order", "newest")}
        </div>
      }
    >
      {rows.length === 0 ? (
        <Empty title="No such events" />
      ) : (
        <Table
          key={[step, events, order].join()}
          rows={rows}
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
