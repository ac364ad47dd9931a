// A lane for each service, with a bar for each event that it got.
import type { Flow, Handling, Traced } from "../data/events";
import { duration, visible } from "../ui/format";
import { Card, toneOf } from "../ui/parts";
import { scaleOf } from "../ui/scale";
import { stretch, TimeChart, TimeLane } from "../ui/time_chart";

const mostBars = 500;

interface Bar {
  event: Traced;
  handling: Handling;
  to: number;
}

/** A handling has no time of its own: it ended when it emitted, or at its last note. */
function barsOf({ events }: Flow, now: number): Bar[] {
  const emitted = new Map(events.map(({ source, cause, at }) => [`${source} ${cause}`, at]));
  return events.flatMap((event) =>
    event.handlings.map((handling) => {
      const { subscriber, state, notes } = handling;
      const ended = subscriber.startsWith("saga.") ? undefined : emitted.get(`${subscriber} ${event.id}`);
      const to = state === "waiting" || state === "retrying" ? now : (ended ?? notes.at(-1)?.at ?? event.at);
      return { event, handling, to: Math.max(to, event.at) };
    }),
  );
}

export function FlowTimeline({ flow }: { flow: Flow }) {
  const all = barsOf(flow, Date.now());
  const bars = all.slice(-mostBars);
  if (bars.length === 0) return null;
  const scale = scaleOf(bars.flatMap(({ event, to }) => [event.at, to]));
  const services = [...new Set(bars.map(({ handling }) => handling.subscriber))];
  const hint = all.length > mostBars ? `The last ${mostBars} deliveries` : "From each event until it was handled";
  return (
    <Card title="Timeline" aside={<span class="quiet">{hint}</span>}>
      <TimeChart scale={scale}>
        {services.map((service) => (
          <TimeLane name={service} scale={scale} kind="deliveries">
            {bars
              .filter(({ handling }) => handling.subscriber === service)
              .map(({ event, handling: { state }, to }) => (
                <i
                  role="img"
                  class={`bar ${state === "waiting" ? "busy" : toneOf(state)}`}
                  style={stretch(scale, event.at, to)}
                  title={visible(`${event.type}: ${state}, ${duration(to - event.at)}`)}
                >
                  {event.type}
                </i>
              ))}
          </TimeLane>
        ))}
      </TimeChart>
    </Card>
  );
}
