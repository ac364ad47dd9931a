// Each attempt and compensation as a bar.
import { useMemo } from "preact/hooks";
import { isFinal, type Status } from "../data/protocol";
import { duration, stepName, visible } from "../ui/format";
import { Card, Empty, toneOf, usePages } from "../ui/parts";
import { type Scale, scaleOf } from "../ui/scale";
import { stretch, TimeChart, TimeLane } from "../ui/time_chart";
import { type Lane, openSpan, type Span } from "./lanes";

const lanesPerPage = 15;

function Bar({ span, scale, end }: { span: Span; scale: Scale; end: number }) {
  const { phase, ending, attempt, message, to = end } = span;
  const from = Math.min(span.from, end);
  const tone = phase === "compensation" && ending === "ok" ? "undo" : toneOf(ending);
  const label = `${phase}${attempt ? `, attempt ${attempt}` : ""}: ${ending}, ${duration(Math.max(0, to - from))}`;
  return (
    <i
      role="img"
      class={`bar ${tone} ${phase} ${to > from && ending === "stuck" ? "thin" : ""}`}
      style={stretch(scale, from, to)}
      title={visible(message ? `${label}\n${message}` : label)}
    />
  );
}

/** A line from a call's first attempt to its last, which shows as its backoffs. */
function Thread({ spans, scale, end }: { spans: Span[]; scale: Scale; end: number }) {
  const [first, last] = [spans[0], spans.at(-1)];
  if (!first || !last) return null;
  return <i class={`thread ${first.phase}`} style={stretch(scale, first.from, Math.min(last.from, end))} />;
}

const Legend = () => (
  <span class="legend">
    {Object.entries({
      ok: "good",
      error: "warn",
      "failed, stuck": "bad",
      "under way": "busy",
      compensation: "undo compensation",
    }).map(([label, look]) => (
      <span>
        <i class={`bar ${look}`} /> {label}
      </span>
    ))}
  </span>
);

export function Timeline({ status, lanes }: { status: Status; lanes: Lane[] }) {
  const ordered = useMemo(() => {
    if (lanes.length <= lanesPerPage) return lanes;
    const rank = (lane: Lane) => 2 * Number(lane.troubled) + Number(openSpan(lane) !== undefined);
    return [...lanes].sort((one, other) => rank(other) - rank(one));
  }, [lanes]);
  const [shown, pager] = usePages(ordered, lanesPerPage);

  const lastEvent = status.history?.at(-1)?.at ?? status.updated_at;
  const end = isFinal(status) ? lastEvent : Math.max(lastEvent, Date.now());
  const times = shown.flatMap(({ spans }) => spans.flatMap(({ from, to = end }) => [Math.min(from, end), to]));
  const scale = scaleOf([status.started_at, ...times, end]);

  return (
    <Card title="Timeline" aside={<Legend />}>
      {lanes.length === 0 ? (
        <Empty title="No call has been made" />
      ) : (
        <TimeChart scale={scale} remark={pager && "Troubled first"}>
          {shown.map((lane) => (
            <TimeLane name={stepName(lane) || "(notify)"} scale={scale}>
              {["action", "compensation", "notify"].map((phase) => (
                <Thread spans={lane.spans.filter((span) => span.phase === phase)} scale={scale} end={end} />
              ))}
              {lane.spans.map((span) => (
                <Bar span={span} scale={scale} end={end} />
              ))}
            </TimeLane>
          ))}
        </TimeChart>
      )}
      {pager}
    </Card>
  );
}
