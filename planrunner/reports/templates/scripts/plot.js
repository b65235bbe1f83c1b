// The frame and the marks that every plot has.

const PLOT = { width: 520, height: 124, digit: 10, right: 4, top: 10, bottom: 22, letter: 9 };

/**
 * A plot that fits 0 and all of `values`. `ticks` are [share, text], where a share goes from 0 at
 * the left to 1 at the right. `draw(x, y)` gives the marks, from x(share) and y(value) in pixels.
 */
function chart({ values, ticks, label, draw, height = PLOT.height }) {
  const { width, digit, right, top, bottom } = PLOT;
  const [least, most] = extent([0, ...values]);
  const levels = [...new Set([least, (least + most) / 2, most])];
  const left = digit * (1 + Math.max(...levels.map((value) => figure(value).length)));
  const x = (share) => left + (width - left - right) * share;
  const y = (value) => top + ((height - top - bottom) * (most - value)) / (most - least || 1);
  const text = (content, attributes) => svg("text", attributes, content);
  return svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    levels.map((value) => [
      rule("rule", x(0), x(1), y(value)),
      text(figure(value), { x: left - 8, y: y(value) + 4, "text-anchor": "end" }),
    ]),
    ticksThatFit(ticks, x).map(([share, name]) =>
      text(name, { x: x(share), y: height - 6, "text-anchor": "middle" }),
    ),
    draw(x, y),
  );
}

/** Leaves out those that would overlap the one before, or the edge. */
function ticksThatFit(ticks, x) {
  let taken = 0;
  return ticks.filter(([share, name]) => {
    const half = (name.length * PLOT.letter) / 2;
    if (x(share) - half < taken || x(share) + half > PLOT.width) return false;
    taken = x(share) + half + PLOT.letter / 2;
    return true;
  });
}

const rule = (kind, x1, x2, y) => svg("line", { class: kind, x1, x2, y1: y, y2: y });

const curve = (points, attributes = {}) =>
  svg("polyline", { class: "curve", points: points.join(" "), ...attributes });

function extent(values) {
  const finite = values.filter(Number.isFinite);
  return [Math.min, Math.max].map((pick) => finite.reduce((a, b) => pick(a, b), finite[0]));
}
