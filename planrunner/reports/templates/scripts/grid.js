// Grids of outcomes: a test over two of its axes, and a fleet's hosts by tests.

const FIRST_HOSTS = 16;

function outcomeCell(test, positions, title) {
  const selection = [{ test, positions }];
  const tally = tallyOf(selection);
  const worst = tally.findIndex(Boolean);
  const shown = isBad(worst) ? sum(tally.filter((_, outcome) => isBad(outcome))) : tally[worst];
  const text = number(shown) + (shown < positions.length ? `/${number(positions.length)}` : "");
  const label = `${title}: ${describeTally(tally)}`;
  return button(text, () => openCases(`${test.id}: ${title}`, selection), {
    class: `cell result ${OUTCOMES[worst]}`,
    title: label,
    "aria-label": label,
  });
}

async function testView(test, suspectedAxes) {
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

function hostGrid(tests, most = FIRST_HOSTS) {
  const hosts = DATA.hostOrder.slice(0, most);
  const table = gridTable(
    ["host", hosts.map((host) => DATA.hosts[host].name)],
    ["", tests.map((test) => test.id.replace("/", "/\u200b"))],
    (row, column) => {
      const positions = casesOnHost(tests[column], hosts[row]);
      const title = DATA.hosts[hosts[row]].name;
      return positions.length > 0 && outcomeCell(tests[column], positions, title);
    },
  );
  table.classList.add("wrapped");
  const hidden = DATA.hosts.length - hosts.length;
  return expandable(table, hidden ? counted(hidden, "host") : "", () => hostGrid(tests, most * 5));
}
