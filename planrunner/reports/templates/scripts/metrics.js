// Each metric as heat maps over two axes, one for each setting of the others, with a plot of
// every figure against its bounds.

const FIRST_FACETS = 12;
const CURVE_HEIGHT = 180;

/** Steps of the golden ratio keep hues apart. None is red, which is for failures. */
const hueOf = (index) => 70 + 260 * ((0.7 + 0.618 * index) % 1);

/** A view for each of real, emulated and simulated hosts, whose figures are never mixed. */
function metricViews(test, series) {
  const groups = Map.groupBy(series.positions, (position) => hostOf(test, position).realism);
  return [...groups.values()].map((positions) => metricView(test, series, positions));
}

function metricView(test, series, positions) {
  const { realism, judged, figureRemark } = hostOf(test, positions[0]);
  const sampleAt = new Uint32Array(test.all.length);
  series.positions.forEach((position, sample) => (sampleAt[position] = sample));
  const metric = {
    test,
    judged,
    unit: series.unit,
    value: (position) => series.values[sampleAt[position]],
    bounds: (position) => boundsOf(test, series, sampleAt[position]),
    low: (position) => metric.bounds(position)[0],
    high: (position) => metric.bounds(position)[1],
    isOut: (at) => metric.value(at) < metric.low(at) || metric.value(at) > metric.high(at),
  };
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
  return h("div", { class: "card padded metric" }, pivotable(test, preferred, draw, heading));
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
  if (all.length > most) all.sort((a, b) => b.some(metric.isOut) - a.some(metric.isOut));
  const figures = all
    .slice(0, most)
    .map((members) =>
      h(
        "figure",
        {},
        h("figcaption", {}, others.map((axis) => spell(axis, axis.codes[members[0]])).join(", ")),
        heatMap(metric, members, rows, columns),
        metric.judged && plot(metric, members, rows, columns),
      ),
    );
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

function heatMap(metric, positions, rows, columns) {
  const [least, most] = extent(positions.map(metric.value));
  // Shades span at least 40% of the largest figure, so that noise does not look like a pattern.
  const span = Math.max(most - least, 0.4 * Math.abs(most)) || 1;
  const drawCell = (members, title) => {
    const value = median(members.map(metric.value));
    const out = members.filter(metric.isOut).length;
    const bounds = metric.bounds(members.find(metric.isOut) ?? members[0]);
    const label =
      `${title}: ${figure(value, metric.unit, bounds)}` +
      (members.length > 1 ? `, the median of ${number(members.length)}` : "") +
      (out ? `; ${number(out)} out of bounds` : "");
    const open = () =>
      openCases(`${metric.test.id}: ${title}`, [{ test: metric.test, positions: members }]);
    return button((out ? "✕ " : "") + figure(value, "", bounds), open, {
      class: out ? "cell heat failed" : "cell heat",
      style: `--heat: ${metric.judged ? 1 - (most - value) / span : 0}`,
      title: label,
      "aria-label": label,
    });
  };
  return pivot({ rows, columns, positions, isAlarming: metric.isOut, drawCell });
}

/** Every figure, against the columns. Where those are sizes, a curve joins each row's figures. */
function plot(metric, positions, rows, columns) {
  const { codes } = visibleCodes(columns, positions, metric.isOut, Infinity);
  const isCurved = isSizeAxis(columns) && codes.length > 1;
  const slots = isCurved ? slotsBySize(columns, codes) : codes.map((_, slot) => slot);
  const shareOf = new Map(codes.map((code, slot) => [code, (slots[slot] + 0.5) / codes.length]));
  const curves = isCurved ? curvesOf(metric, positions, rows, columns, codes) : [];
  const draw = (x, y) => {
    const half = (x(1) - x(0)) / codes.length / 2;
    // Marks that would fall on one another are drawn once.
    const marks = new Map();
    const place = (kind, across, down, make) => {
      const key = (Math.round(across) * CURVE_HEIGHT + Math.round(down)) * 3 + kind;
      if (!marks.has(key)) marks.set(key, make());
    };
    for (const at of positions) {
      const [across, down] = [x(shareOf.get(codeAt(columns, at))), y(metric.value(at))];
      for (const bound of metric.bounds(at).filter(Number.isFinite)) {
        place(0, across, y(bound), () => rule("bound", across - half, across + half, y(bound)));
      }
      place(1 + metric.isOut(at), across, down, () => point(metric, at, across, down));
    }
    const toPixels = ([code, value]) => [x(shareOf.get(code)), y(value)];
    const lines = curves.map(({ points, style }) => curve(points.map(toPixels), { style }));
    return [...lines, ...marks.values()];
  };
  const picture = chart({
    values: [metric.value, metric.low, metric.high].flatMap((read) =>
      extent([0, ...positions.map(read)]),
    ),
    ticks: codes.map((code) => [shareOf.get(code), caption(columns, code)]),
    label: "The same figures, plotted",
    height: isCurved ? CURVE_HEIGHT : undefined,
    draw,
  });
  const isBounded = positions.some((at) => metric.bounds(at).some(Number.isFinite));
  const keys = curves.map(({ name, style }) => [h("span", { class: "swatch", style }, name), " "]);
  return [
    picture,
    curves.length > 1 && h("p", { class: "aside key" }, keys),
    isBounded &&
      h("p", { class: "aside key" }, "Dashes are the plan's bounds. ◆ and ✕ are outside them."),
  ];
}

/** Each size's slot, from 0 to one less than their number, on a logarithmic scale. */
function slotsBySize(axis, codes) {
  const logs = codes.map((code) => Math.log2(1 + bytesIn(axis.labels[code])));
  const [least, most] = extent(logs);
  return logs.map((log) => ((log - least) / (most - least || 1)) * (codes.length - 1));
}

/** For each row, its median at each size. */
function curvesOf(metric, positions, rows, columns, sizes) {
  const byRow = Map.groupBy(positions, (at) => codeAt(rows, at));
  return visibleCodes(rows, positions, metric.isOut, FIRST_ROWS).codes.map((row, index) => {
    const bySize = Map.groupBy(byRow.get(row), (at) => codeAt(columns, at));
    const measured = sizes.filter((size) => bySize.has(size));
    return {
      name: spell(rows, row),
      style: `--hue: ${hueOf(index)}`,
      points: measured.map((size) => [size, median(bySize.get(size).map(metric.value))]),
    };
  });
}

function point(metric, position, x, y) {
  const [tag, shape] = metric.isOut(position)
    ? ["path", { class: "point failed", d: `M${x} ${y - 5}l5 5l-5 5l-5 -5z` }]
    : ["circle", { class: "point", cx: x, cy: y, r: 3 }];
  const amount = figure(metric.value(position), metric.unit, metric.bounds(position));
  const title = `${nameOf(metric.test, position, {})}: ${amount}`;
  return svg(
    tag,
    { ...shape, onclick: () => openCase(metric.test, position) },
    svg("title", {}, title),
  );
}
