// Turns samples into figures, and prints each beside its budget, its floor and its growth.

export function percentile(samples, share) {
  if (samples.length === 0) throw new Error("nothing was measured");
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1];
}

export const median = (samples) => percentile(samples, 0.5);

/** Calls `measure` that many times, one after another. */
export async function repeat(times, measure) {
  const samples = [];
  // oxlint-disable-next-line no-await-in-loop -- Measurements must not overlap.
  while (samples.length < times) samples.push(await measure(samples.length));
  return samples;
}

/** `floor` is what the same job takes without Pleat, and `floorIs` says what that job was. */
export function report(what, value, { unit, budget, floor, floorIs, growth }) {
  const shown = (number) => `${Number(number.toPrecision(3))} ${unit}`;
  const grown = growth ? `growth ${Number(growth.toPrecision(2))} x` : "";
  const verdict = budget === undefined ? grown : `${value <= budget ? "within" : "OVER"} ${budget} ${unit}`;
  const beside = floor === undefined ? "" : `floor ${shown(floor)}, ${floorIs}`;
  console.log(`${what.padEnd(58)} ${shown(value).padStart(9)}   ${verdict.padEnd(16)} ${beside}`.trimEnd());
}

/**
 * The size that has the budgets, and ten times or a tenth of it, each with its own `report`. The second must be given
 * the same figures in the same order. In place of a budget it prints the growth: the larger size's figure over the
 * smaller's.
 */
export function tenfold(budgeted, other) {
  const firsts = [];
  const reportFirst = (what, value, options) => {
    firsts.push(value);
    report(what, value, options);
  };
  const reportOther = (what, value, options) => {
    const [small, large] = other > budgeted ? [firsts.shift(), value] : [value, firsts.shift()];
    report(what, value, { ...options, budget: undefined, growth: small > 0 && large > 0 && large / small });
  };
  return [
    [budgeted, reportFirst],
    [other, reportOther],
  ];
}
