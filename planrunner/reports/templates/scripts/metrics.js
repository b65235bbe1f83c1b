// Each metric as heat maps over two axes, one for each setting of the others, with a plot of
// every figure against its bounds.

const FIRST_FACETS = 12;
const PLOT = { width: 520, height: 124, digit: 10, right: 4, top: 10, bottom: 22, mostLabels: 16 };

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
  return h("div", { class: "card padded metric" }, pivotable(test, ["gpu", "node"], draw, heading));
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
        metric.judged && plot(metric, members, columns),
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

function extent(values) {
  const finite = values.filter(Number.isFinite);
  return [Math.min, Math.max].map((pick) => finite.reduce((a, b) => pick(a, b)));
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

function plot(metric, positions, axis) {
  const { width, height, digit, right, top, bottom, mostLabels } = PLOT;
  const { codes } = visibleCodes(axis, positions, metric.isOut, Infinity);
  const slotOf = new Map(codes.map((code, slot) => [code, slot]));
  const ends = [metric.value, metric.low, metric.high].flatMap((read) =>
    extent([0, ...positions.map(read)]),
  );
  const [least, most] = extent(ends);
  const ticks = [...new Set([least, (least + most) / 2, most])];
  const left = digit * (1 + Math.max(...ticks.map((value) => figure(value).length)));
  const step = (width - left - right) / codes.length;
  const x = (position) => left + step * (slotOf.get(codeAt(axis, position)) + 0.5);
  const y = (value) => top + ((height - top - bottom) * (most - value)) / (most - least || 1);

  // Marks that would fall on one another are drawn once.
  const marks = new Map();
  const place = (kind, across, down, draw) => {
    const key = (Math.round(across) * height + Math.round(down)) * 3 + kind;
    if (!marks.has(key)) marks.set(key, draw());
  };
  for (const at of positions) {
    for (const bound of [metric.low(at), metric.high(at)].filter(Number.isFinite)) {
      place(0, x(at), y(bound), () => rule("bound", x(at) - step / 2, x(at) + step / 2, y(bound)));
    }
    const down = y(metric.value(at));
    place(1 + metric.isOut(at), x(at), down, () => point(metric, at, x(at), down));
  }
  const isBounded = positions.some(
    (at) => Number.isFinite(metric.low(at)) || Number.isFinite(metric.high(at)),
  );
  const text = (content, attributes) => svg("text", attributes, content);
  const picture = svg(
    "svg",
    {
      class: "plot",
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": "The same figures, plotted",
    },
    ticks.map((value) => [
      rule("rule", left, width - right, y(value)),
      text(figure(value), { x: left - 8, y: y(value) + 4, "text-anchor": "end" }),
    ]),
    codes.length <= mostLabels &&
      codes.map((code, slot) =>
        text(caption(axis, code), {
          x: left + step * (slot + 0.5),
          y: height - 6,
          "text-anchor": "middle",
        }),
      ),
    [...marks.values()],
  );
  return [
    picture,
    isBounded &&
      h("p", { class: "aside key" }, "Dashes are the plan's bounds. ◆ and ✕ are outside them."),
  ];
}

const rule = (kind, x1, x2, y) => svg("line", { class: kind, x1, x2, y1: y, y2: y });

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
