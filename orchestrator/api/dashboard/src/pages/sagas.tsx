// The list of sagas, with its filters.
import { useLayoutEffect, useState } from "preact/hooks";
import * as api from "../data/api";
import { every, sagasChanged, usePoll } from "../data/poll";
import { isFinal, type Page, sagaStates, type Summary } from "../data/protocol";
import { count, duration, noteOn, visible } from "../ui/format";
import {
  Badge,
  type Column,
  DefinitionLink,
  Empty,
  Heading,
  Loaded,
  Name,
  SagaLink,
  Table,
  Clamped,
  When,
} from "../ui/parts";
import { RepairButtons } from "../ui/repair_dialog";
import { amend, go, link, type Route, useListener } from "../ui/route";

type Filter = Route["query"];

const pageSize = 50;
const typingPauseMs = 250;

const refilter = (changes: Filter) => amend({ ...changes, cursor: undefined });

function Filters({ filter }: { filter: Filter }) {
  const names = usePoll(api.definitions, every.once).data?.map(({ saga }) => saga) ?? [];
  const [typed, setTyped] = useState<string>(); // Until it is in the address.
  // Cleaned up as the page is left, or the timer could amend the next page's address.
  useLayoutEffect(() => {
    if (typed === undefined) return;
    if (typed === (filter.search ?? "")) return setTyped(undefined);
    const timer = setTimeout(() => refilter({ search: typed }), typingPauseMs);
    return () => clearTimeout(timer);
  }, [typed, filter.search]);

  const menu = (key: string, label: string, options: readonly string[]) => (
    <select
      aria-label={label}
      value={filter[key] ?? ""}
      onChange={(event) => refilter({ [key]: event.currentTarget.value })}
    >
      <option value="">Any {label.toLowerCase()}</option>
      {options.map((option) => (
        <option value={option}>{visible(option)}</option>
      ))}
    </select>
  );
  return (
    <div class="filters">
      <input
        type="search"
        aria-label="Id contains"
        placeholder="Id contains…"
        value={typed ?? filter.search ?? ""}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      {menu("saga", "Definition", names)}
      {menu("state", "State", sagaStates)}
      <label class="choice">
        <input
          type="checkbox"
          checked={filter.troubled === "true"}
          onChange={(event) => refilter({ troubled: event.currentTarget.checked ? "true" : undefined })}
        />
        Retrying or blocked
      </label>
      {filter.group && (
        <button title="Remove this filter" onClick={() => refilter({ group: undefined })}>
          <Name>{filter.group}</Name> ×
        </button>
      )}
    </div>
  );
}

const columns: Column<Summary>[] = [
  { title: "Id", cell: ({ id }) => <SagaLink id={id} /> },
  {
    title: "State",
    kind: "tight",
    cell: ({ state, problem }) => (
      <>
        <Badge word={state} /> {problem && problem.kind !== "stuck" && <Badge word={problem.kind} />}
      </>
    ),
  },
  { title: "Definition", cell: ({ saga, version }) => <DefinitionLink saga={saga} version={version} /> },
  { title: "Started", kind: "tight", cell: ({ started_at }) => <When at={started_at} /> },
  { title: "Took", kind: "number", cell: (saga) => isFinal(saga) && duration(saga.updated_at - saga.started_at) },
  {
    title: "Note",
    kind: "wide",
    cell: (saga) => <Clamped>{noteOn(saga)}</Clamped>,
  },
];

function Nothing({ filter, page }: { filter: Filter; page: Page }) {
  if (page.cursor) return <Empty title="None so far">There are older sagas to search: go on with Older.</Empty>;
  return Object.values(filter).some(Boolean) ? (
    <Empty title="No saga matches">
      <a href={link("sagas")}>Clear the filters</a>
    </Empty>
  ) : (
    <Empty title="No sagas yet">
      Start one from its <a href={link("definitions")}>definition</a>, or with <code>skald start NAME</code>.
    </Empty>
  );
}

function Results({ filter, cursor }: { filter: Filter; cursor?: string }) {
  // While some are selected the rows stand still, so that nobody ticks a row that has just slid under the pointer.
  const [selection, setSelection] = useState<{ page: Page; ids: Set<string> }>();
  const polled = usePoll(() => api.list({ ...filter, cursor, limit: pageSize }), every.page);
  const view = (page: Page) => {
    const ids = selection?.ids ?? new Set();
    const select = (chosen: string[]) => setSelection(chosen.length ? { page, ids: new Set(chosen) } : undefined);
    const box = (label: string, own: string[]) => {
      const checked = own.every((id) => ids.has(id));
      const others = [...ids].filter((id) => !own.includes(id));
      return (
        <input
          type="checkbox"
          aria-label={label}
          checked={checked}
          onChange={() => select(checked ? others : [...others, ...own])}
        />
      );
    };
    const ticks: Column<Summary> = {
      title: box(
        "Select all on this page",
        page.sagas.map(({ id }) => id),
      ),
      kind: "tight",
      cell: ({ id }) => box(`Select ${id}`, [id]),
    };
    const repairable = page.sagas.some((saga) => !isFinal(saga) || saga.problem);
    return (
      <section class="card" aria-label="Results">
        {(selection ?? repairable) && (
          <header>
            <span class="quiet">
              {selection
                ? `${count(ids.size)} selected; the list is paused`
                : "Act on all unfinished sagas that match, or select some"}
            </span>
            <div class="buttons">
              <RepairButtons
                subject={selection ? { targets: page.sagas.filter(({ id }) => ids.has(id)) } : { filter }}
              />
            </div>
          </header>
        )}
        {page.sagas.length === 0 ? (
          <Nothing filter={{ ...filter, cursor }} page={page} />
        ) : (
          <Table rows={page.sagas} keyOf={({ id }) => id} columns={[ticks, ...columns]} />
        )}
        {(cursor ?? page.cursor) && (
          <div class="pager">
            <button disabled={!cursor} onClick={() => go(link("sagas", "", filter))}>
              Newest
            </button>
            <button disabled={!page.cursor} onClick={() => go(link("sagas", "", { ...filter, cursor: page.cursor }))}>
              Older
            </button>
          </div>
        )}
      </section>
    );
  };
  useListener(sagasChanged, () => setSelection(undefined));
  return <Loaded from={polled}>{(page) => view(selection?.page ?? page)}</Loaded>;
}

export function SagasPage({ query: { search, saga, state, troubled, group, cursor } }: Route) {
  const filter = { search, saga, state, troubled, group };
  return (
    <>
      <Heading title="Sagas" />
      <Filters filter={filter} />
      <Results key={JSON.stringify([filter, cursor])} filter={filter} cursor={cursor} />
    </>
  );
}
