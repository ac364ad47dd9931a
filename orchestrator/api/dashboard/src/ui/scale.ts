// Where each moment lies along a timeline.

export interface Scale {
  /** From 0 to 100. */
  place: (at: number) => number;
  folds: { from: number; to: number }[];
  /** The time from its start to its end. */
  length: number;
}

const mostFolds = 3;

/** Time runs evenly, except that a few long waits are folded: a night spent stuck would leave no room for the rest. */
export function scaleOf(times: number[]): Scale {
  const sorted = Float64Array.from(times).sort();
  const start = sorted[0]!;
  const gaps = Array.from(sorted.subarray(1), (to, at) => ({ from: sorted[at]!, to })).filter(lengthOf);
  gaps.sort((one, other) => lengthOf(other) - lengthOf(one));

  const length = sorted.at(-1)! - start;
  let [folds, kept] = [gaps.slice(0, 0), length];
  let rest = kept;
  for (const [at, gap] of gaps.slice(0, mostFolds).entries()) {
    rest -= lengthOf(gap);
    if (lengthOf(gap) > Math.max(1000, 2 * rest)) [folds, kept] = [gaps.slice(0, at + 1), rest];
  }
  const foldLength = Math.max(kept, 1) / 5;
  const whole = Math.max(kept + folds.length * foldLength, 1e-3);
  const saved = (at: number, fold: Scale["folds"][0]) =>
    Math.min(1, Math.max(0, (at - fold.from) / lengthOf(fold))) * (lengthOf(fold) - foldLength);
  const place = (at: number) => (100 * folds.reduce((left, fold) => left - saved(at, fold), at - start)) / whole;
  return { place, folds, length };
}

function lengthOf({ from, to }: { from: number; to: number }) {
  return to - from;
}
