// The steps of a definition as a graph, coloured by a saga's progress if there is one.
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Step, StepStatus } from "../data/protocol";
import { count, counted, visible } from "./format";
import { Facts, Name, Text, toneOf } from "./parts";

// Nobody can read more at once. A longer saga shows the steps around one, under a map of them all.
const mostDrawn = 40;
const box = { width: 176, height: 80 };

function around(steps: Step[], centre: string): Step[] {
  if (steps.length <= mostDrawn) return steps;
  const neighbours = new Map(steps.map(({ name, after }) => [name, [...after]]));
  for (const { name, after } of steps) for (const earlier of after) neighbours.get(earlier)!.push(name);
  const near = new Set([centre]);
  for (const name of near) for (const next of neighbours.get(name)!) if (near.size < mostDrawn / 2) near.add(next);
  return steps.filter(({ name }) => near.has(name));
}

/** The arrows that no longer path implies. The others would add only clutter, and seconds of layout. */
function arrowsOf(steps: Step[]): [from: string, to: string][] {
  const after = new Map(steps.map((step) => [step.name, step.after]));
  const before = (name: string) => (after.get(name) ?? []).filter((earlier) => after.has(earlier));
  return steps.flatMap(({ name }) => {
    const implied = new Set(before(name).flatMap(before));
    for (const earlier of implied) before(earlier).forEach((earliest) => implied.add(earliest));
    return before(name).flatMap((earlier): [string, string][] => (implied.has(earlier) ? [] : [[earlier, name]]));
  });
}

const curveThrough = (points: Point[]) =>
  points
    .map(({ x, y }, at) => {
      const from = points[at - 1];
      return from ? `C${(from.x + x) / 2},${from.y} ${(from.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
    })
    .join("");

function arrange(steps: Step[]) {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  // The library keeps nodes in plain objects, where a step named "constructor" would not be safe.
  const node = (name: string) => `step ${name}`;
  graph.setGraph({ rankdir: "LR", nodesep: 14, ranksep: 36, marginx: 6, marginy: 6 });
  for (const { name } of steps) graph.setNode(node(name), { ...box });
  for (const [from, to] of arrowsOf(steps)) graph.setEdge(node(from), node(to), {});
  layout(graph);
  const side = (name: string, sign: number) => ({
    x: graph.node(name).x! + (sign * box.width) / 2,
    y: graph.node(name).y!,
  });
  return {
    size: { width: graph.graph().width, height: graph.graph().height },
    boxes: steps.map((step) => {
      const { x, y } = side(node(step.name), -1);
      return { step, place: { ...box, left: x, top: y - box.height / 2 } };
    }),
    arrows: graph.edges().map((edge) => {
      const bends = graph.edge(edge).points!.slice(2, -2);
      const end = side(edge.w, -1);
      return `${curveThrough([side(edge.v, 1), ...bends, { ...end, x: end.x - 7 }])}h6`;
    }),
  };
}

const pixels = (lengths: Record<string, number | undefined>) =>
  Object.fromEntries(Object.entries(lengths).map(([side, length]) => [side, `${length}px`]));

const workOf = (step: Step) => step.action ?? (step.signal ? `signal ${step.signal}` : `sleep ${step.sleep}`);

function tallyOf({ attempts, items }: StepStatus): string | undefined {
  if (items) return `${count(items.finished)} of ${counted(items.total, "item")}`;
  return attempts > 1 ? counted(attempts, "attempt") : undefined;
}

interface Props {
  steps: Step[];
  statuses?: StepStatus[]; // In the order of `steps`.
  selected?: string;
  onSelect: (step?: string) => void;
  /** Shown first, when not all fit and none is selected. */
  focus?: string;
}

function StepMap({ steps, statuses, selected, onSelect, drawn }: Props & { drawn: Step[] }) {
  const shown = new Set(drawn);
  return (
    <div class="stack">
      <div class="step-map" aria-hidden>
        {steps.map((step, at) => (
          <i
            class={`${toneOf(statuses?.[at]?.state ?? "")} ${shown.has(step) ? "drawn" : ""}`}
            title={visible(`${step.name} ${statuses?.[at]?.state ?? ""}`)}
            onClick={() => onSelect(step.name)}
          />
        ))}
      </div>
      <label class="choice quiet">
        The graph shows {drawn.length} of {count(steps.length)} steps. Go to
        <select value={selected ?? ""} onChange={(event) => onSelect(event.currentTarget.value)}>
          <option value="">a step…</option>
          {steps.map(({ name }, at) => (
            <option value={name}>{visible(statuses ? `${name} (${statuses[at]?.state})` : name)}</option>
          ))}
        </select>
      </label>
    </div>
  );
}

export function StepGraph(props: Props) {
  const { steps, statuses, selected, onSelect, focus } = props;
  const centre = steps.find(({ name }) => name === selected)?.name ?? focus ?? steps[0]!.name;
  const drawn = useMemo(() => around(steps, centre), [steps, centre]);
  const { size, boxes, arrows } = useMemo(() => arrange(drawn), [drawn]);
  const map = useMemo(() => drawn !== steps && <StepMap {...props} drawn={drawn} />, [drawn, statuses, selected]);

  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const { left, top } = boxes.find(({ step }) => step.name === centre)!.place;
    const { clientWidth, clientHeight } = frame.current!;
    frame.current!.scrollTo(left - (clientWidth - box.width) / 2, top - (clientHeight - box.height) / 2);
  }, [boxes]);

  return (
    <>
      {map}
      <div ref={frame} class="scroll graph">
        <div style={pixels(size)}>
          <svg {...size} aria-hidden>
            <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5">
              <polygon points="0,0 8,4 0,8" />
            </marker>
            {arrows.map((path) => (
              <path d={path} marker-end="url(#arrow)" />
            ))}
          </svg>
          {boxes.map(({ step, place }) => {
            const status = statuses?.[steps.indexOf(step)];
            return (
              <button
                key={step.name}
                class={`step ${toneOf(status?.state ?? "")}`}
                style={pixels(place)}
                aria-pressed={step.name === selected}
                onClick={() => onSelect(step.name === selected ? undefined : step.name)}
              >
                <strong>
                  {step.pivot && <em>pivot</em>}
                  <Text>{step.name}</Text>
                </strong>
                <Name>{workOf(step)}</Name>
                <small>
                  <Text>{status ? status.state : step.compensation && `undo: ${step.compensation}`}</Text>
                </small>
                {status && tallyOf(status) && <small class="quiet">{tallyOf(status)}</small>}
              </button>
            );
          })}
        </div>
      </div>
    </>
  );
}

export function StepFacts({ step }: { step: Step }) {
  const named = (text?: string) => (text ? <Name>{text}</Name> : undefined);
  const traits = [step.pivot && "pivot", step.read_only && "read-only", step.optional && "optional"].filter(Boolean);
  return (
    <Facts
      facts={{
        Step: named(step.name),
        Does: named(workOf(step)),
        Compensation: named(step.compensation),
        After: named(step.after.join(", ")),
        Is: traits.join(", ") || undefined,
        When: named(step.when),
        Require: named(step.require),
        Each: named(step.each),
        Label: named(step.label),
      }}
    />
  );
}
