// Definitions, their versions, and what changed between them.
import { diffLines } from "diff";
import { useMemo, useState } from "preact/hooks";
import * as api from "../data/api";
import { typedJson, withPayload } from "../data/json";
import { every, usePoll } from "../data/poll";
import type { Definition, Stats } from "../data/protocol";
import { count, visible } from "../ui/format";
import { StepFacts, StepGraph } from "../ui/graph";
import { Action, Badge, Card, DefinitionLink, Empty, Heading, Loaded, Name, Table } from "../ui/parts";
import { JsonField } from "../ui/payload";
import { RequestDialog } from "../ui/request_dialog";
import { amend, go, link, type Route } from "../ui/route";

export function DefinitionsPage({ stats }: { stats?: Stats }) {
  const offered = new Set(stats?.handlers.filter(({ workers }) => workers > 0).map(({ handler }) => handler));
  const coverage = (handlers: string[]) => {
    const missing = handlers.filter((handler) => !offered.has(handler));
    if (missing.length === 0) return <span class="quiet">all {count(handlers.length)} have a worker</span>;
    return (
      <span class="clamp">
        <Badge word="no_worker" tone="warn" /> <Name>{missing.join(", ")}</Name>
      </span>
    );
  };
  return (
    <>
      <Heading title="Definitions" />
      <Loaded from={usePoll(api.definitions, every.page)}>
        {(rows) => (
          <section class="card" aria-label="Definitions">
            {rows.length === 0 ? (
              <Empty title="No definitions yet">
                Add one with <code>skald define FILE</code>, or start the orchestrator with <code>--sagas FOLDER</code>.
              </Empty>
            ) : (
              <Table
                rows={rows}
                keyOf={({ saga }) => saga}
                columns={[
                  { title: "Name", cell: ({ saga }) => <DefinitionLink saga={saga} /> },
                  { title: "Versions", kind: "number", cell: ({ version }) => count(version) },
                  { title: "Steps", kind: "number", cell: ({ steps }) => count(steps) },
                  { title: "Handlers", kind: "wide", cell: ({ handlers }) => stats && coverage(handlers) },
                  { title: "", kind: "tight", cell: ({ saga }) => <a href={link("sagas", "", { saga })}>Sagas</a> },
                ]}
              />
            )}
          </section>
        )}
      </Loaded>
    </>
  );
}

const shownSource = (source: string) => visible(source.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n"));

function Changes({ definition: { saga, version, source } }: { definition: Definition }) {
  const changes = usePoll(
    async () => {
      const [before, after] = [shownSource((await api.definition(saga, version - 1)).source), shownSource(source)];
      const rewritten = [
        { value: before, added: false, removed: true },
        { value: after, added: true, removed: false },
      ];
      return diffLines(before, after, { timeout: 1000 }) ?? rewritten;
    },
    every.once,
    [saga, version],
  );
  return (
    <Loaded from={changes}>
      {(parts) => (
        <pre>
          {parts.map(({ value, added, removed }) =>
            added ? <ins>{value}</ins> : removed ? <del>{value}</del> : value,
          )}
        </pre>
      )}
    </Loaded>
  );
}

function Source({ definition, comparing }: { definition: Definition; comparing: boolean }) {
  const text = useMemo(() => shownSource(definition.source), [definition]);
  const compare = definition.version > 1 && (
    <label class="choice">
      <input type="checkbox" checked={comparing} onChange={() => amend({ changes: comparing ? undefined : "true" })} />
      Changes since version {definition.version - 1}
    </label>
  );
  return (
    <Card title="Source" aside={compare}>
      {compare && comparing ? <Changes definition={definition} /> : <pre>{text}</pre>}
    </Card>
  );
}

function StartButton({ saga }: { saga: string }) {
  // The form comes with an id, so that sending it again after a lost reply starts nothing twice.
  const [suggestedId, setSuggestedId] = useState<string>();
  return (
    <>
      <Action onClick={() => setSuggestedId(`manual-${Date.now().toString(36)}`)}>Start a saga…</Action>
      {suggestedId && (
        <RequestDialog
          title={`Start the latest version of ${visible(saga)}`}
          confirm="Start"
          request={({ id, input }) => withPayload({ op: "start", saga, id }, "input", typedJson(input!))}
          onClose={(started) => (started ? go(link("sagas", started.id)) : setSuggestedId(undefined))}
        >
          <label>
            Id
            <input name="id" required defaultValue={suggestedId} autocomplete="off" />
          </label>
          <JsonField name="input" label="Input" />
        </RequestDialog>
      )}
    </>
  );
}

function Versions({ definition: { saga, version, latest } }: { definition: Definition }) {
  const newestFirst = Array.from({ length: latest }, (_, at) => latest - at);
  return (
    <select aria-label="Version" value={version} onChange={(event) => amend({ version: event.currentTarget.value })}>
      {newestFirst.map((number) => (
        <option key={saga + number} value={number}>
          Version {number}
          {number === latest && " (latest)"}
        </option>
      ))}
    </select>
  );
}

export function DefinitionPage({ name, query }: Route) {
  const version = Number(query.version) || undefined;
  const polled = usePoll(() => api.definition(name, version), every.rarely, [name, version]);
  const step = polled.data?.steps.find((candidate) => candidate.name === query.step);
  // Each poll brings an equal list, which must not be laid out and scrolled anew.
  const steps = useMemo(() => polled.data?.steps, [polled.data?.version]);
  return (
    <>
      <Heading title={name} beside={polled.data && <Versions definition={polled.data} />}>
        <a href={link("sagas", "", { saga: name })}>Its sagas</a>
        {polled.data && <StartButton saga={name} />}
      </Heading>
      <Loaded from={polled}>
        {(definition) => (
          <>
            <Card title="Steps">
              <StepGraph steps={steps!} selected={step?.name} onSelect={(picked) => amend({ step: picked })} />
              {step && <StepFacts step={step} />}
            </Card>
            <Source definition={definition} comparing={query.changes === "true"} />
          </>
        )}
      </Loaded>
    </>
  );
}
