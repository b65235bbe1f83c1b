// The keyboard in a grid. A grid is one stop for Tab, and the arrows reach every cell inside it.

const cellsIn = (element) => [...element.querySelectorAll("button")];
const columnOf = (cell) => cell.parentElement.cellIndex;

/** The nearest cell in the next row that has any, since a grid may have gaps. */
function inNextRow(cell, direction) {
  const distance = (other) => Math.abs(columnOf(other) - columnOf(cell));
  for (let row = cell.closest("tr")[direction]; row; row = row[direction]) {
    const [nearest] = cellsIn(row).sort((a, b) => distance(a) - distance(b));
    if (nearest) return nearest;
  }
}

/** In reading order, so that a row's end leads to the next row. */
function inOrder(cell, step) {
  const cells = cellsIn(cell.closest("table"));
  return cells[cells.indexOf(cell) + step];
}

const MOVES = {
  ArrowUp: (cell) => inNextRow(cell, "previousElementSibling"),
  ArrowDown: (cell) => inNextRow(cell, "nextElementSibling"),
  ArrowLeft: (cell) => inOrder(cell, -1),
  ArrowRight: (cell) => inOrder(cell, 1),
  Home: (cell) => cellsIn(cell.closest("tr")).at(0),
  End: (cell) => cellsIn(cell.closest("tr")).at(-1),
};

function withArrowKeys(table) {
  const cells = cellsIn(table);
  let [tabStop] = cells;
  for (const cell of cells) cell.tabIndex = cell === tabStop ? 0 : -1;
  table.addEventListener("focusin", ({ target }) => {
    tabStop.tabIndex = -1;
    tabStop = target;
    tabStop.tabIndex = 0;
  });
  table.addEventListener("keydown", (event) => {
    // With Alt or Command, the arrows are the browser's Back and Forward.
    if (!MOVES[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    MOVES[event.key](event.target)?.focus();
  });
  return table;
}
