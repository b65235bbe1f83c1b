// Each metric as heat maps over two axes, one for each setting of the others.

const FIRST_FACETS = 12;

/** A view for each of real, emulated and simulated hosts, whose figures are never mixed. */
function metricViews(test, series) {
  const groups = Map.groupBy(series.positions, (position) => hostOf(test, position).realism);
  return [...groups.values()].map((positions) => metricView(test, series, positions));
}

/** The cases that failed before they gave a figure. Without them a broken GPU would vanish. */
function failedUnmeasured(test, realism, hasFigure) {
  const hasFailed = (outcome) => isBad(outcome) || OUTCOMES[outcome] === "xfailed";
  return test.all.filter(
    (at) => !hasFigure(at) && hasFailed(test.outcomes[at]) && hostOf(test, at).realism === realism,
  );
}

function metricView(test, series, measured) {
  const { realism, judged, figureRemark } = hostOf(test, measured[0]);
  const sampleAt = new Int32Array(test.all.length).fill(-1);
  series.positions.forEach((position, sample) => (sampleAt[position] = sample));
  const metric = {
    test,
    judged,
    unit: series.unit,
    hasFigure: (position) => sampleAt[position] >= 0,
    value: (position) => series.values[sampleAt[position]],
    bounds: (position) => boundsOf(test, series, sampleAt[position]),
    low: (position) => metric.bounds(position)[0],
    high: (position) => metric.bounds(position)[1],
    isOut: (at) => metric.value(at) < metric.low(at) || metric.value(at) > metric.high(at),
    isAlarming: (position) => !metric.hasFigure(position) || metric.isOut(position),
  };
  const unmeasured = failedUnmeasured(test, realism, metric.hasFigure);
  const positions = [...measured, ...unmeasured].sort((a, b) => a - b);
  const remarks = [series.unit, judged && series.better && `${series.better} is better`, test.id];
  const heading = h(
    "h3",
    {},
    `${series.name} `,
    h("span", { class: "aside" }, `${remarks.filter(Boolean).join(" · ")} `),
    figureRemark && realismBadge(realism, figureRemark),
  );
  const draw = (rows, columns) => facetsView(metric, positions, rows, columns);
  const sizes = test.axes.filter(isSizeAxis).map((axis) => axis.name);
  const preferred = ["peer", "gpu", "node", ...sizes];
  const key = `map:${test.id}:${series.name}`;
  const place = h("div", { class: "card padded metric" });
  const note = "A hatched cell has cases that failed before they gave this figure.";
  return fill(place, {}, [
    pivotable({ test, preferred, draw, heading, key, place }),
    unmeasured.length > 0 && h("p", { class: "aside key" }, note),
  ]);
}

function facetsView(metric, positions, rows, columns, most = FIRST_FACETS) {
  const others = metric.test.axes.filter(
    (axis) => axis !== rows && axis !== columns && !axis.isHost,
  );
  const facets = new Map();
  for (const position of positions) {
    const key = others.reduce((code, axis) => code * axis.labels.length + axis.codes[position], 0);
    (facets.get(key) ?? facets.set(key, []).get(key)).push(position);
  }
  const all = [...facets.values()];
  const { isAlarming } = metric;
  if (all.length > most) all.sort((a, b) => b.some(isAlarming) - a.some(isAlarming));
  const figures = all.slice(0, most).map((members) => {
    const setting = others.map((axis) => spell(axis, axis.codes[members[0]]));
    return h(
      "figure",
      {},
      h("figcaption", {}, setting.join(", ")),
      heatMap(metric, members, rows, columns, setting),
      metric.judged && plot(metric, members, rows, columns),
    );
  });
  const hidden = all.length - figures.length;
  const grow = () => facetsView(metric, positions, rows, columns, most * 4);
  return expandable(
    h("div", { class: "facets" }, figures),
    hidden ? counted(hidden, "map") : "",
    grow,
  );
}

function median(values) {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function heatMap(metric, positions, rows, columns, setting) {
  const { test, hasFigure, isAlarming } = metric;
  const [least, most] = extent(positions.filter(hasFigure).map(metric.value));
  // Shades span at least 40% of the largest figure, so that noise does not look like a pattern.
  const span = Math.max(most - least, 0.4 * Math.abs(most)) || 1;
  const drawCell = (members, pairs) => {
    const { value, text, words, isOut } = figureOfCell(metric, members.filter(hasFigure));
    const lacking = tallyOf([{ test, positions: members.filter((at) => !hasFigure(at)) }]);
    const worst = OUTCOMES[lacking.findIndex(Boolean)];
    const remarks = [words, worst && `${describeTally(lacking)} with no figure`];
    const label = `${pairs.join(", ")}: ${remarks.filter(Boolean).join("; ")}`;
    return button(text, () => openCell(test, [...setting, ...pairs], members), {
      class: `cell heat ${isOut ? "failed" : worst ? `unmeasured ${worst}` : ""}`,
      style: `--heat: ${metric.judged && text ? 1 - (most - value) / span : 0}`,
      title: label,
      "aria-label": label,
    });
  };
  return pivot({ rows, columns, positions, isAlarming, drawCell });
}

/** The median of some cases' figures, as a cell's text and in words. */
function figureOfCell(metric, members) {
  if (members.length === 0) return {};
  const value = median(members.map(metric.value));
  const out = members.filter(metric.isOut);
  const bounds = metric.bounds(out[0] ?? members[0]);
  const words =
    figure(value, metric.unit, bounds) +
    (members.length > 1 ? `, the median of ${number(members.length)}` : "") +
    (out.length ? `; ${number(out.length)} out of bounds` : "");
  const isOut = out.length > 0;
  return { value, words, isOut, text: (isOut ? "✕ " : "") + figure(value, "", bounds) };
}
