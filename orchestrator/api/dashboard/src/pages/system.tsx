// What sagas run on: queues and breakers, workers, locks, and the orchestrators themselves.
import type { Polled } from "../data/poll";
import type { Handler, Health, Stats } from "../data/protocol";
import { faultsOf, percentile, sum } from "../data/pulse";
import { bytes, count, counted, duration } from "../ui/format";
import {
  Badge,
  Card,
  type Column,
  Empty,
  Facts,
  Heading,
  Loaded,
  Name,
  SagaLink,
  Table,
  Text,
  When,
} from "../ui/parts";
import { percentileColumns } from "./overview";

const number = <T,>(title: string, of: (row: T) => number): Column<T> => ({
  title,
  kind: "number",
  cell: (row) => count(of(row)),
});

const isBlocked = ({ workers, queued, breaker = "closed" }: Handler) =>
  (workers === 0 && queued > 0) || breaker !== "closed";

const Handlers = ({ handlers }: Stats) => (
  <Card title="Queues and breakers" aside={<span class="quiet">Totals since each orchestrator started</span>}>
    {handlers.length === 0 ? (
      <Empty title="No handlers yet">A handler appears once a worker offers it or a saga needs it.</Empty>
    ) : (
      <Table<Handler>
        rows={handlers.toSorted((one, other) => Number(isBlocked(other)) - Number(isBlocked(one)))}
        keyOf={({ handler }) => handler}
        columns={[
          { title: "Handler", cell: ({ handler }) => <Name>{handler}</Name> },
          {
            title: "Workers",
            kind: "number",
            cell: ({ workers, queued }) =>
              workers ? count(workers) : <Badge word="no_worker" tone={queued ? "bad" : "idle"} />,
          },
          { title: "Breaker", kind: "tight", cell: ({ breaker }) => breaker && <Badge word={breaker} /> },
          number("Queued", ({ queued }) => queued),
          number("Held", ({ holding }) => holding),
          number("Sent", ({ sent }) => sent),
          number("Retries", ({ retries }) => retries),
          number("Failed", ({ attempts }) => attempts.failed),
          number("Errors", faultsOf),
          ...percentileColumns(({ latency }: Handler) => latency),
          {
            title: "Limits",
            kind: "tight",
            cell: ({ concurrency, rate }) =>
              [concurrency && `${count(concurrency)} at once`, rate].filter(Boolean).join(", "),
          },
        ]}
      />
    )}
  </Card>
);

const Workers = ({ workers }: Stats) => (
  <Card title="Workers">
    {workers.length === 0 ? (
      <Empty title="No worker is connected">
        Commands wait until one is. Start one with <code>skald-worker --plugin FILE</code>.
      </Empty>
    ) : (
      <Table
        rows={workers}
        size={20}
        columns={[
          { title: "Name", cell: ({ name }) => (name ? <Name>{name}</Name> : <span class="quiet">unnamed</span>) },
          { title: "Orchestrator", cell: ({ orchestrator }) => <Name>{orchestrator}</Name> },
          { title: "Connected", kind: "tight", cell: ({ since }) => <When at={since} /> },
          {
            title: "Holding",
            kind: "number",
            cell: ({ holding, capacity }) =>
              capacity ? `${count(holding)} of ${count(capacity)}` : `${count(holding)}, draining`,
          },
          {
            title: "Handlers",
            kind: "wide",
            cell: ({ handlers }) => (
              <span class="clamp">
                <Name>{handlers.join(", ")}</Name>
              </span>
            ),
          },
        ]}
      />
    )}
  </Card>
);

const Locks = ({ locks, locks_held }: Stats) => (
  <Card title="Locks" aside={<span class="quiet">{count(locks_held)} held; the contended come first</span>}>
    {locks.length === 0 ? (
      <Empty title="No lock is held" />
    ) : (
      <Table
        rows={locks}
        size={20}
        keyOf={({ name }) => name}
        columns={[
          { title: "Lock", cell: ({ name }) => <Name>{name}</Name> },
          { title: "Holder", cell: ({ holder }) => <SagaLink id={holder} /> },
          number<Stats["locks"][0]>("Waiting", ({ waiting }) => waiting),
        ]}
      />
    )}
  </Card>
);

const usage = (used?: number, limit?: number) =>
  used === undefined ? undefined : limit ? `${bytes(used)} of ${bytes(limit)}` : bytes(used);

function Orchestrator({ health, stats }: { health: Health; stats?: Stats }) {
  const { redis } = health;
  const commits = [0.5, 0.99].flatMap((share) => percentile(redis.commits.buckets, share) ?? []);
  return (
    <Facts
      facts={{
        State: <Badge word={health.serving ? "serving" : "not_serving"} />,
        Endpoint: <Name>{health.endpoint}</Name>,
        Release: health.release,
        Started: <When at={health.started_at} />,
        Namespace: health.namespace,
        Durability: health.durability,
        Retention: duration(health.retention_ms),
        "Sagas in memory": usage(stats?.memory.used, stats?.memory.limit),
        Redis: <Text>{[redis.name, redis.version].filter(Boolean).join(", ")}</Text>,
        "Redis's trouble": redis.trouble && <Text>{redis.trouble}</Text>,
        "Redis's memory": usage(redis.used_memory, redis.maxmemory),
        Replicas: redis.replicas,
        "Commits: median, 99th": commits.map(duration).join(", ") || undefined,
      }}
    />
  );
}

function Fleet({ health: { orchestrators, partitions, endpoint: ours }, stats }: { health: Health; stats?: Stats }) {
  const unowned = partitions - sum(orchestrators, (each) => each.partitions.length);
  const sagasAt = (endpoint: string) =>
    stats && count(sum(stats.partitions, ({ orchestrator, sagas }) => (orchestrator === endpoint ? sagas : 0)));
  const aside =
    unowned > 0 ? (
      <Badge word={`${counted(unowned, "partition")} with no owner`} tone="bad" />
    ) : (
      <span class="quiet">{counted(partitions, "partition")}</span>
    );
  return (
    <Card title="Fleet" aside={aside}>
      <Table
        rows={orchestrators}
        keyOf={({ endpoint, since }) => `${since} ${endpoint}`}
        columns={[
          {
            title: "Orchestrator",
            cell: ({ endpoint, leaving }) => (
              <>
                <Name>{endpoint}</Name> {endpoint === ours && <Badge word="this_one" />}{" "}
                {leaving && <Badge word="leaving" tone="warn" />}
              </>
            ),
          },
          { title: "Joined", kind: "tight", cell: ({ since }) => <When at={since} /> },
          { title: "Sagas in memory", kind: "number", cell: ({ endpoint }) => sagasAt(endpoint) },
          { title: "Partitions", kind: "wide", cell: (each) => each.partitions.join(", ") || "none: it stands by" },
        ]}
      />
    </Card>
  );
}

/** `health` is answered also while `stats` is not, which is when it is needed most. */
export const SystemPage = ({ stats, health }: { stats?: Stats; health: Polled<Health> }) => (
  <>
    <Heading title="System" />
    <Card title="Orchestrator">
      <Loaded from={health}>{(data) => <Orchestrator health={data} stats={stats} />}</Loaded>
    </Card>
    {health.data && <Fleet health={health.data} stats={stats} />}
    {stats && [Handlers, Workers, Locks].map((Part) => <Part {...stats} />)}
  </>
);
