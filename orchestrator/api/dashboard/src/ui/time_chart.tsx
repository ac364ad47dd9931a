// The frame of a timeline: an axis above and below some named lanes, in which long waits are folded.
import type { ComponentChildren } from "preact";
import { duration } from "./format";
import { Name, type Parent } from "./parts";
import type { Scale } from "./scale";

export const stretch = ({ place }: Scale, from: number, to: number) => ({
  left: `${place(from)}%`,
  width: `${place(to) - place(from)}%`,
});

const Folds = ({ scale, labelled }: { scale: Scale; labelled?: boolean }) => (
  <>
    {scale.folds.map(({ from, to }) => (
      <span class="fold" style={stretch(scale, from, to)} title="A long wait, not drawn to scale">
        {labelled && `${duration(to - from)} folded`}
      </span>
    ))}
  </>
);

interface LaneProps extends Parent {
  name: string;
  scale: Scale;
  kind?: string;
}

export const TimeLane = ({ name, scale, kind = "", children }: LaneProps) => (
  <>
    <Name>{name}</Name>
    <div class={`lane ${kind}`}>
      <Folds scale={scale} />
      {children}
    </div>
  </>
);

export const TimeChart = ({ scale, remark, children }: Parent & { scale: Scale; remark?: ComponentChildren }) => (
  <div class="timeline">
    <span class="quiet">{remark}</span>
    <div class="axis">
      <span>start</span>
      <span>{duration(scale.length)}</span>
    </div>
    {children}
    <span />
    <div class="axis">
      <Folds scale={scale} labelled />
    </div>
  </div>
);
