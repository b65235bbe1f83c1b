// Grids of outcomes: a test over two of its axes, and a fleet's hosts by tests.

const FIRST_HOSTS = 16;

function outcomeCell(test, positions, pairs, isCutShort = false) {
  const tally = tallyOf([{ test, positions }]);
  const worst = tally.findIndex(Boolean);
  const shown = isBad(worst) ? sum(tally.filter((_, outcome) => isBad(outcome))) : tally[worst];
  const text = number(shown) + (shown < positions.length ? `/${number(positions.length)}` : "");
  const label = `${pairs.join(", ")}: ${describeTally(tally)}${isCutShort ? "; cut short" : ""}`;
  return button(text, () => openCell(test, pairs, positions), {
    class: `cell result ${isCutShort && !isBad(worst) ? "partial" : OUTCOMES[worst]}`,
    title: label,
    "aria-label": label,
  });
}

async function testView(test, preferred, place) {
  const positions = test.all;
  if (positions.length === 0) return "";
  if (test.axes.length === 0) return caseList([{ test, positions }], { firstPage: 10 });
  const isAlarming = (position) => isBad(test.outcomes[position]);
  const drawCell = (members, pairs) => outcomeCell(test, members, pairs);
  const draw = (rows, columns) => pivot({ rows, columns, positions, isAlarming, drawCell });
  return pivotable({ test, preferred, draw, key: `grid:${test.id}`, place });
}

function hostCell(test, host) {
  const [positions, isCutShort] = [casesOnHost(test, host), test.unfinished.includes(host)];
  const hostAxis = test.axes.at(-1);
  if (positions.length) return outcomeCell(test, positions, [spell(hostAxis, host)], isCutShort);
  return isCutShort && h("span", { class: "cell result absent" }, "not run");
}

function hostGrid(tests, most = FIRST_HOSTS) {
  const hosts = DATA.hostOrder.slice(0, most);
  const table = gridTable(
    ["host", hosts.map((host) => DATA.hosts[host].name)],
    ["", tests.map((test) => test.id)],
    (row, column) => hostCell(tests[column], hosts[row]),
  );
  table.classList.add("wrapped");
  const hidden = DATA.hosts.length - hosts.length;
  return expandable(table, hidden ? counted(hidden, "host") : "", () => hostGrid(tests, most * 5));
}
