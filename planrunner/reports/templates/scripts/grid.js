// Grids of outcomes: a test over two of its axes, and a fleet's hosts by tests.

const FIRST_HOSTS = 16;

function outcomeCell(test, positions, title, isCutShort = false) {
  const selection = [{ test, positions }];
  const tally = tallyOf(selection);
  const worst = tally.findIndex(Boolean);
  const shown = isBad(worst) ? sum(tally.filter((_, outcome) => isBad(outcome))) : tally[worst];
  const text = number(shown) + (shown < positions.length ? `/${number(positions.length)}` : "");
  const label = `${title}: ${describeTally(tally)}${isCutShort ? "; cut short" : ""}`;
  return button(text, () => openCases(`${test.id}: ${title}`, selection), {
    class: `cell result ${isCutShort && !isBad(worst) ? "partial" : OUTCOMES[worst]}`,
    title: label,
    "aria-label": label,
  });
}

async function testView(test, suspectedAxes) {
  if (test.all.length === 0) return "";
  if (test.axes.length === 0) return caseList([{ test, positions: test.all }], openCase, 10);
  return pivotable(test, suspectedAxes, (rows, columns) =>
    pivot({
      rows,
      columns,
      positions: test.all,
      isAlarming: (position) => isBad(test.outcomes[position]),
      drawCell: (positions, title) => outcomeCell(test, positions, title),
    }),
  );
}

function casesOnHost(test, host) {
  const first = test.hosts.indexOf(host);
  return test.all.subarray(...(first < 0 ? [0, 0] : [first, test.hosts.lastIndexOf(host) + 1]));
}

function hostCell(test, host) {
  const [positions, isCutShort] = [casesOnHost(test, host), test.unfinished.includes(host)];
  if (positions.length) return outcomeCell(test, positions, DATA.hosts[host].name, isCutShort);
  return isCutShort && h("span", { class: "cell result absent" }, "not run");
}

function hostGrid(tests, most = FIRST_HOSTS) {
  const hosts = DATA.hostOrder.slice(0, most);
  const table = gridTable(
    ["host", hosts.map((host) => DATA.hosts[host].name)],
    ["", tests.map((test) => test.id.replace("/", "/\u200b"))],
    (row, column) => hostCell(tests[column], hosts[row]),
  );
  table.classList.add("wrapped");
  const hidden = DATA.hosts.length - hosts.length;
  return expandable(table, hidden ? counted(hidden, "host") : "", () => hostGrid(tests, most * 5));
}
