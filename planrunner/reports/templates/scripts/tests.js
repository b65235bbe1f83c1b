// The list of tests. Each unfolds to a grid, which is drawn when it first opens.

const TESTS_OPEN_AT_FIRST = 3;

function suspectedAxes(test) {
  const own = DATA.findings.filter(({ tests }) => tests.includes(TESTS.indexOf(test)));
  const hosts = own.some((finding) => finding.host !== null) ? ["host"] : [];
  return [...hosts, ...own.flatMap((finding) => finding.conditions.map(([axis]) => axis))];
}

/** Failing tests start open, or else the largest. */
function openAtFirst(tests) {
  const gridded = tests.filter((test) => test.axes.length > 0);
  const failing = gridded.filter((test) => test.hasFailures);
  const largest = gridded.sort((a, b) => b.all.length - a.all.length).slice(0, 1);
  return (failing.length ? failing : largest).slice(0, IS_FLEET ? 0 : TESTS_OPEN_AT_FIRST);
}

function startTest(panel, test, isOpenAtFirst) {
  const key = `open:${test.id}`;
  let drawn;
  panel.addEventListener("toggle", () => {
    navigate({ [key]: panel.open === isOpenAtFirst ? "" : panel.open ? "yes" : "no" });
  });
  const show = (isOpen) => {
    panel.open = isOpen ? isOpen === "yes" : isOpenAtFirst;
    if (panel.open)
      drawn ??= testView(test, suspectedAxes(test), panel).then((v) => panel.append(v));
    return drawn;
  };
  return follow([key], show, panel);
}

function startTests() {
  const panels = [...document.querySelectorAll("details.test")];
  const tests = panels.map((panel) => TESTS[panel.dataset.test]);
  const open = openAtFirst(tests);
  return Promise.all(panels.map((panel, i) => startTest(panel, tests[i], open.includes(tests[i]))));
}
