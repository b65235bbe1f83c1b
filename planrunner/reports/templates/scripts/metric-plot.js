// A plot of every figure in a heat map, against its bounds.

const CURVE_HEIGHT = 180;
const FLAT_SHARE = 0.1;

/** Steps of the golden ratio keep hues apart. None is red, which is for failures. */
const hueOf = (index) => 70 + 260 * ((0.7 + 0.618 * index) % 1);

/** Every figure, against the columns. Where those are sizes, a curve joins each row's figures. */
function plot(metric, cases, rows, columns) {
  const positions = cases.filter(metric.hasFigure);
  if (positions.length === 0) return [];
  const { codes } = visibleCodes(columns, cases, metric.isAlarming, Infinity);
  const isCurved = isSizeAxis(columns) && codes.length > 1;
  const curves = isCurved ? curvesOf(metric, positions, rows, columns, codes) : [];
  // Beside a GPU's own memory, a link's curve lies flat on the axis. Such curves are drawn again.
  const [, highest] = extent(curves.map(({ peak }) => peak));
  const flat = curves.filter(({ peak }) => peak > 0 && peak < FLAT_SHARE * highest);
  const flatPositions = flat.flatMap(({ members }) => members);
  const isBounded = positions.some((at) => metric.bounds(at).some(Number.isFinite));
  const note = (...words) => h("p", { class: "aside key" }, ...words);
  const keys = (some) =>
    some.map(({ name, style }) => [h("span", { class: "swatch", style }, name), " "]);
  return [
    picture(metric, positions, curves, columns, codes),
    curves.length > 1 && note(keys(curves)),
    flat.length > 0 && [
      picture(metric, flatPositions, flat, columns, codes),
      note("Enlarged: ", keys(flat)),
    ],
    isBounded && note("Dashes are the plan's bounds. ◆ and ✕ are outside them."),
  ];
}

function picture(metric, positions, curves, columns, codes) {
  const isCurved = curves.length > 0;
  const slots = isCurved ? slotsBySize(columns, codes) : codes.map((_, slot) => slot);
  const shareOf = new Map(codes.map((code, slot) => [code, (slots[slot] + 0.5) / codes.length]));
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
  return chart({
    values: [metric.value, metric.low, metric.high].flatMap((read) =>
      extent([0, ...positions.map(read)]),
    ),
    ticks: codes.map((code) => [shareOf.get(code), caption(columns, code)]),
    label: "The same figures, plotted",
    height: isCurved ? CURVE_HEIGHT : undefined,
    draw,
  });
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
    const members = byRow.get(row);
    const bySize = Map.groupBy(members, (at) => codeAt(columns, at));
    const measured = sizes.filter((size) => bySize.has(size));
    return {
      name: spell(rows, row),
      style: `--hue: ${hueOf(index)}`,
      members,
      peak: extent(members.map(metric.value))[1],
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
