// Lays cases out along two axes. Grids of outcomes and heat maps share this.

const NO_AXIS = { name: "", labels: [""], codes: null };
const FIRST_ROWS = 24;
const FIRST_COLUMNS = 16;
const WIDEST_COLUMN_LABEL = 16;

const codeAt = (axis, position) => (axis.codes ? axis.codes[position] : 0);
const spell = (axis, code) => (axis === NO_AXIS ? [] : `${axis.name}=${caption(axis, code)}`);

/** What a label such as 4MiB or 4096 stands for, or NaN. */
function bytesIn(label) {
  const [, count, prefix, isBinary] = /^([\d.]+)(?:([KMGT])(i)?)?B?$/i.exec(label) ?? [];
  const power = prefix ? 1 + "KMGT".indexOf(prefix.toUpperCase()) : 0;
  return count * (isBinary ? 1024 : 1000) ** power;
}

const isSizeAxis = (axis) =>
  (axis.isOfSizes ??=
    !axis.isHost &&
    (axis.name === "size" || axis.labels.some((label) => label?.endsWith("B"))) &&
    axis.labels.slice(1).every((label) => bytesIn(label) >= 0) &&
    !axis.codes.includes(0));

/** The codes that occur, in the plan's order. If not all fit, the alarming ones are kept. */
function visibleCodes(axis, positions, isAlarming, most) {
  const ranks = new Uint8Array(axis.labels.length);
  for (const position of positions) ranks[codeAt(axis, position)] |= isAlarming(position) ? 3 : 1;
  const present = [...ranks.keys()].filter((code) => ranks[code]);
  const alarmingFirst = [3, 1].flatMap((rank) => present.filter((code) => ranks[code] === rank));
  const codes = present.length > most ? alarmingFirst.slice(0, most) : present;
  const isNumeric = (code) => /^-?\d+$/.test(axis.labels[code]);
  if (present.length <= most && codes.every(isNumeric)) {
    codes.sort((a, b) => axis.labels[a] - axis.labels[b]);
  } else if (present.length <= most && isSizeAxis(axis)) {
    codes.sort((a, b) => bytesIn(axis.labels[a]) - bytesIn(axis.labels[b]));
  }
  return { codes, hidden: present.length - codes.length };
}

/** `drawCell` gets the positions in a cell, and its labels, such as "gpu=3". */
function pivot({ rows, columns, positions, isAlarming, drawCell }, scale = 1) {
  const down = visibleCodes(rows, positions, isAlarming, FIRST_ROWS * scale);
  const across = visibleCodes(columns, positions, isAlarming, FIRST_COLUMNS * Math.min(scale, 8));
  const cells = new Map(down.codes.map((row) => [row, new Map(across.codes.map((c) => [c, []]))]));
  for (const position of positions) {
    cells.get(codeAt(rows, position))?.get(codeAt(columns, position))?.push(position);
  }
  const table = gridTable(
    [rows.name, down.codes.map((code) => caption(rows, code))],
    [columns.name, across.codes.map((code) => caption(columns, code))],
    (rowIndex, columnIndex) => {
      const [row, column] = [down.codes[rowIndex], across.codes[columnIndex]];
      const members = cells.get(row).get(column);
      const pairs = [spell(rows, row), spell(columns, column)].flat();
      return members.length > 0 && drawCell(members, pairs);
    },
  );
  const left = [
    [down.hidden, "row"],
    [across.hidden, "column"],
  ].filter(([hidden]) => hidden);
  const grow = () => pivot({ rows, columns, positions, isAlarming, drawCell }, scale * 4);
  return expandable(table, left.map((pair) => counted(...pair)).join(" and "), grow);
}

/** Content with a button that swaps it for a larger version, if anything is left out. */
function expandable(content, leftOut, grow) {
  const expand = () => {
    const larger = grow();
    box.replaceWith(larger);
    larger.querySelector(":scope > .more, .cell")?.focus({ preventScroll: true });
  };
  const more = leftOut && button(`Show more (${leftOut} left out)`, expand, { class: "more" });
  const box = h("div", {}, h("div", { class: "scroll" }, content), more);
  return box;
}

function gridTable([rowAxis, rowLabels], [columnAxis, columnLabels], cellAt) {
  const header = (label, scope) => h("th", { scope }, breakable(label));
  const table = h(
    "table",
    { class: "grid" },
    columnAxis &&
      h(
        "tr",
        {},
        h("td"),
        h("th", { scope: "colgroup", colspan: columnLabels.length }, columnAxis),
      ),
    h(
      "tr",
      {},
      h("th", { class: "axis" }, rowAxis),
      columnLabels.map((c) => header(c, "col")),
    ),
    rowLabels.map((label, row) =>
      h(
        "tr",
        {},
        header(label, "row"),
        columnLabels.map((_, c) => h("td", {}, cellAt(row, c))),
      ),
    ),
  );
  return withArrowKeys(table);
}

/** The two axes to start with: those named, then the largest. The longer goes across if it fits. */
function startingAxes(test, preferred) {
  const size = (axis) => axis.labels.length - 1;
  const interest = (axis) => {
    if (size(axis) < 2 && !axis.isHost) return 0;
    if (preferred.includes(axis.name)) return 1000 - preferred.indexOf(axis.name);
    return size(axis) > FIRST_COLUMNS || axis.isHost ? 1.5 : size(axis);
  };
  const [first, second = NO_AXIS] = [...test.axes].sort((a, b) => interest(b) - interest(a));
  // A metric's figures by size make a curve, if the sizes go across.
  const across = [first, second].find(
    (axis) => isSizeAxis(axis) && size(axis) > 1 && preferred.includes(axis.name),
  );
  if (across) return [across === first ? second : first, across];
  const [shorter, longer] = size(first) < size(second) ? [first, second] : [second, first];
  const hasWideLabels = longer.labels.some((label) => label?.length > WIDEST_COLUMN_LABEL);
  const goesDown = size(longer) > FIRST_COLUMNS || longer.isHost || hasWideLabels;
  return goesDown ? [longer, shorter] : [shorter, longer];
}

/**
 * Menus for the two axes, and the view that `draw(rows, columns)` gives for them. The choice is
 * under `key` in the address, and `place` is the element around it all.
 */
function pivotable({ test, preferred, draw, heading, key, place }) {
  const atFirst = test.axes.length ? startingAxes(test, preferred) : [NO_AXIS, NO_AXIS];
  const spelled = (axes) => axes.map((axis) => axis.name || "-").join(",");
  const view = h("div");
  let chosen;

  function choose(side, name) {
    const next = chosen.with(side, axisNamed(test, name) ?? NO_AXIS);
    if (name && next[0] === next[1]) next[1 - side] = chosen[side];
    navigate({ [key]: spelled(next) === spelled(atFirst) ? "" : spelled(next) });
  }

  function show(names) {
    const named = names.split(",").map((name) => axisNamed(test, name) ?? NO_AXIS);
    chosen = named.length === 2 && spelled(named) === names ? named : atFirst;
    menus.forEach((menu, side) => (menu.control.value = chosen[side].name));
    view.replaceChildren(draw(...chosen));
  }

  const options = [NO_AXIS, ...test.axes].map(({ name }) => [name, name || "(none)"]);
  const menus = ["Rows", "Columns"].map((text, side) =>
    choice(text, options, (name) => choose(side, name)),
  );
  follow([key], show, place);
  const controls = test.axes.length > 1 && h("div", { class: "menus" }, menus);
  return h("div", {}, h("div", { class: "controls" }, heading, controls), view);
}
