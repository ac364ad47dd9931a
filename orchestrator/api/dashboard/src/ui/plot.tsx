// A live line plot.
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { type Measure, type Pulse, seriesOf } from "../data/pulse";
import { Card, type Tone } from "./parts";

export interface Line {
  label: string;
  tone: Tone;
  measure: Measure;
}

interface Props {
  title: string;
  pulse: Pulse;
  lines: Line[];
  format: (value: number) => string;
}

const height = 160;
const leastSpanSeconds = 60;

// A canvas cannot use the style sheet's colours. These show well in both light and dark.
const inks: Record<Tone, string> = {
  good: "#2a9d63",
  busy: "#3f86e8",
  warn: "#d08a12",
  bad: "#e5484d",
  undo: "#9670e0",
  idle: "#7d8694",
};

function optionsOf({ lines, format }: Props, width: number): uPlot.Options {
  const axis = { stroke: inks.idle, grid: { stroke: "#7d869426", width: 1 }, ticks: { show: false } };
  const clock = (seconds: number) => new Date(seconds * 1000).toLocaleTimeString("en-GB");
  return {
    width,
    height,
    padding: [8, 24, 0, 0],
    cursor: { y: false, drag: { x: false } },
    legend: { markers: { width: 0, fill: (_, series) => inks[lines[series - 1]?.tone ?? "idle"] } },
    scales: {
      x: { range: (_, first, last) => [Math.min(first, last - leastSpanSeconds), last] },
      y: { range: (_, __, most) => [0, most * 1.1 || 1] },
    },
    axes: [
      { ...axis, size: 26, space: 90, values: (_, ticks) => ticks.map(clock) },
      { ...axis, size: 56, values: (_, ticks) => ticks.map(format) },
    ],
    series: [
      { class: "clock" },
      ...lines.map(({ label, tone }): uPlot.Series => ({
        label,
        stroke: inks[tone],
        width: 1.75,
        points: { show: false },
        // Away from the pointer, the legend gives the latest value.
        value: (plot, pointed: number | null, series, at) => {
          const value = at === null ? plot.data[series]?.at(-1) : pointed;
          return typeof value === "number" ? format(value) : "–";
        },
      })),
    ],
  };
}

export function Plot(props: Props) {
  const { title, pulse, lines } = props;
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  useLayoutEffect(() => {
    const element = frame.current!;
    const made = (plot.current = new uPlot(optionsOf(props, element.clientWidth), [], element));
    const resizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      made.destroy();
    };
  }, []);
  useLayoutEffect(() => {
    const times = pulse.samples.map(({ at }) => at / 1000);
    plot.current!.setData([times, ...lines.map(({ measure }) => seriesOf(pulse, measure))]);
  }, [pulse]);
  return (
    <Card title={title}>
      <div ref={frame} class="plot" />
    </Card>
  );
}
