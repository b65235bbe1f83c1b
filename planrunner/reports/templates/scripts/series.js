// A metric's samples in order, with the line that fits them, so that a leak shows as a slope.

const signed = (value, unit, apartFrom) => (value > 0 ? "+" : "") + figure(value, unit, apartFrom);

/** Draws the change since the start: a leak of kilobytes would be lost among gigabytes. */
function seriesPlot({ series, samples, unit, slope, min_slope, max_slope }) {
  const origin = series[0][1];
  const edge = (point) => Math.floor((samples * point) / series.length);
  const shareOf = (point) => (edge(point) + edge(point + 1) - 1) / 2 / (samples - 1);
  const [lows, means, highs] = [0, 1, 2].map((part) => series.map((point) => point[part] - origin));
  const mean = sum(means.map((value, point) => value * (edge(point + 1) - edge(point)))) / samples;
  const rise = slope * (samples - 1);
  const start = mean - rise / 2;
  const bounds = [min_slope, max_slope].filter((bound) => bound != null);
  const isOut = slope < (min_slope ?? -Infinity) || slope > (max_slope ?? Infinity);
  const ends = bounds.map((bound) => start + bound * (samples - 1));
  const middle = Math.floor((samples - 1) / 2);

  const draw = (x, y) => {
    const along = (values) => values.map((value, point) => [x(shareOf(point)), y(value)]);
    const line = (kind, end) =>
      svg("line", { class: kind, x1: x(0), y1: y(start), x2: x(1), y2: y(end) });
    const outline = [...along(highs), ...along(lows).reverse()];
    return [
      svg("polygon", { class: "band", points: outline.join(" ") }),
      curve(along(means)),
      line("fit", start + rise),
      ...ends.map((end) => line("bound", end)),
    ];
  };
  const wanted = [
    min_slope != null && `; wanted at least ${figure(min_slope, unit, [slope])}`,
    max_slope != null && `; wanted at most ${figure(max_slope, unit, [slope])}`,
  ];
  const told = `${signed(slope, unit, bounds)} a sample, over ${counted(samples, "sample")}`;
  return [
    chart({
      values: [...lows, ...highs, start, start + rise, ...ends],
      ticks: [[middle / (samples - 1), `sample ${number(middle + 1)}`]],
      label: `The samples in order: ${told}`,
      draw,
    }),
    h(
      "p",
      { class: "key" },
      isOut ? outcomeTag("failed", told) : told,
      h("span", { class: "aside" }, wanted, `. It starts from ${figure(origin, unit)}.`),
    ),
  ];
}

/** For a case's own view. */
const seriesViews = (metrics = {}) =>
  Object.entries(metrics).map(([name, metric]) =>
    part(`${name}: the change since the start`, seriesPlot(metric)),
  );

/** For the page's metrics: the cases in which each one moves most. */
function trendsView({ test: number, name, cases }) {
  const test = TESTS[number];
  const { realism, figureRemark } = hostOf(test, cases[0].position);
  const opener = (position) =>
    button(breakable(nameOf(test, position, {})), () => openCase(test, position), {
      class: "quiet",
    });
  const figures = cases.map(({ position, metric }) =>
    h("figure", {}, h("figcaption", {}, opener(position)), seriesPlot(metric)),
  );
  return h(
    "div",
    { class: "card padded metric trends" },
    h(
      "h3",
      {},
      `${name}, sample by sample `,
      h("span", { class: "aside" }, `the steepest cases of ${test.id} `),
      figureRemark && realismBadge(realism, figureRemark),
    ),
    h("div", { class: "facets" }, figures),
    h(
      "p",
      { class: "aside key" },
      "The change since the start. The band reaches the extremes, the dotted line is the fitted " +
        "slope, and dashes are the plan's bounds on it.",
    ),
  );
}
