// One saga: where it stands, why, and what can be done.
import { useEffect, useMemo, useState } from "preact/hooks";
import * as api from "../data/api";
import { every, usePoll } from "../data/poll";
import { type Definition, isFinal, type Status } from "../data/protocol";
import { verbs } from "../data/repair";
import { InEffect, OpenCalls } from "../saga/effects";
import { History } from "../saga/history";
import { lanesOf } from "../saga/lanes";
import { Timeline } from "../saga/timeline";
import { capitalised, duration, explain, instant, words } from "../ui/format";
import { StepFacts, StepGraph } from "../ui/graph";
import {
  Badge,
  Card,
  DefinitionLink,
  Empty,
  Facts,
  Failure,
  Heading,
  Loaded,
  Name,
  Notice,
  SagaLink,
  Text,
  When,
} from "../ui/parts";
import { download, Payload } from "../ui/payload";
import { RepairButtons } from "../ui/repair_dialog";
import { amend, link, type Route } from "../ui/route";

interface Snapshot {
  status: Status;
  definition: Definition;
  fingerprint: string;
}

/** A history may be long, so it is read again only when the saga has changed. */
async function read(id: string, previous?: Snapshot): Promise<Snapshot> {
  const fingerprintOf = (status: Status) => JSON.stringify({ ...status, history: undefined });
  if (previous && previous.fingerprint === fingerprintOf(await api.status(id, false))) return previous;
  const status = await api.status(id, true);
  const known = previous?.definition.saga === status.saga && previous.definition.version === status.version;
  const definition = known ? previous.definition : await api.definition(status.saga, status.version);
  return { status, definition, fingerprint: fingerprintOf(status) };
}

const rollbackOf = ({ history }: Status) => history?.find(({ event }) => event === "rollback");

function Diagnosis({ status }: { status: Status }) {
  const { id, state, problem, trouble, lock } = status;
  const stuck = state === "stuck";
  // While it is stuck, `cause` is about that; why it was rolling back is then only in the history.
  const cause = stuck ? rollbackOf(status) : status.cause;
  return (
    <>
      {problem && (
        <Notice tone={stuck ? "bad" : "warn"}>
          <strong>
            <Text>{capitalised(explain(problem).headline)}</Text>
          </strong>
          <p class="message">
            <Text>{stuck ? status.cause?.message : trouble}</Text>
          </p>
          <p>
            {explain(problem).advice}{" "}
            <a href={link("sagas", "", { group: problem.group })}>Sagas with the same problem</a>
          </p>
        </Notice>
      )}
      {cause && (
        <Notice tone="undo">
          <strong>
            {state === "completed" ? "No output" : "Rollback"}: {words(cause.code ?? "")}
            <Text>{cause.step && `, at ${cause.step}`}</Text>
          </strong>
          <p class="message">
            <Text>{cause.message}</Text>
          </p>
        </Notice>
      )}
      {lock?.holder !== undefined && lock.holder !== id && (
        <Notice tone="busy">
          <p>
            It waits for the lock <Name>{lock.name}</Name>, which <SagaLink id={lock.holder} /> holds.
          </p>
        </Notice>
      )}
    </>
  );
}

function Details({ snapshot: { status, definition }, query }: { snapshot: Snapshot; query: Route["query"] }) {
  const { steps } = definition;
  const history = status.history!;
  const lanes = useMemo(() => lanesOf(history), [history]);
  const step = steps.find(({ name }) => name === query.step);
  const lanesShown = useMemo(() => (step ? lanes.filter((lane) => lane.step === step.name) : lanes), [lanes, step]);
  const focus = status.problem?.step ?? status.cause?.step ?? lanes.at(-1)?.step;
  const hint = step ? (
    <button onClick={() => amend({ step: undefined })}>Show all steps</button>
  ) : (
    <span class="quiet">Pick a step to see only its calls</span>
  );
  return (
    <>
      <Facts
        facts={{
          Definition: <DefinitionLink saga={status.saga} version={status.version} />,
          Started: instant(status.started_at),
          [isFinal(status) ? "Ended" : "Last change"]: <When at={status.updated_at} />,
          Took: isFinal(status) ? duration(status.updated_at - status.started_at) : undefined,
          Lock: status.lock && <Name>{status.lock.name}</Name>,
          Progress: status.progress && <Text>{status.progress}</Text>,
        }}
      />
      <Diagnosis status={status} />
      <Card title="Steps" aside={hint}>
        <StepGraph
          steps={steps}
          statuses={status.steps}
          selected={step?.name}
          focus={focus}
          onSelect={(name) => amend({ step: name })}
        />
        {step && <StepFacts step={step} />}
      </Card>
      <div class="columns">
        <InEffect status={status} steps={steps} />
        <OpenCalls status={status} steps={steps} lanes={lanes} />
      </div>
      <Timeline key={step} status={status} lanes={lanesShown} />
      <div class="columns">
        {status.input !== undefined && <Payload name="Input" json={status.input} />}
        {status.output !== undefined && <Payload name="Output" json={status.output} />}
        {status.meta !== undefined && <Payload name="Meta" json={status.meta} />}
      </div>
      <History history={history} startedAt={status.started_at} query={{ ...query, step: step?.name }} />
    </>
  );
}

const verbsFor = (status: Status) => verbs.filter((verb) => verb !== "cancel" || !rollbackOf(status));

export function SagaPage({ name: id, query }: Route) {
  const polled = usePoll((previous?: Snapshot) => read(id, previous), every.page, [id]);
  const status = polled.error?.code === "not_found" ? undefined : polled.data?.status;
  const live = status !== undefined && !isFinal(status);
  useEffect(() => (live ? api.watch(id, polled.refresh) : undefined), [id, live]);

  const [traceError, setTraceError] = useState<api.ApiError>();
  const saveTrace = () =>
    api.trace(id).then(
      (json) => download("trace", json),
      (thrown) => setTraceError(api.asApiError(thrown)),
    );

  return (
    <>
      <Heading title={id} beside={status && <Badge word={status.state} />}>
        {status && <RepairButtons verbs={verbsFor(status)} subject={{ targets: [status] }} primary="retry" />}
        {status && api.fitsInPath(id) && <button onClick={() => void saveTrace()}>Download trace</button>}
      </Heading>
      {traceError && <Failure error={traceError} />}
      {polled.error?.code === "not_found" ? (
        <Empty title="No saga has this id">
          A finished saga is forgotten when its retention ends.{" "}
          <a href={link("sagas", "", { search: id })}>Search for ids that contain it</a>
        </Empty>
      ) : (
        <Loaded from={polled}>{(snapshot) => <Details snapshot={snapshot} query={query} />}</Loaded>
      )}
    </>
  );
}
