// Brings the static page to life.

const TESTS_OPEN_AT_FIRST = 3;
const tests = await Promise.all(DATA.tests.map(unpackTest));

function activate(name, onClick) {
  for (const control of document.querySelectorAll(`button[data-${name}]`)) {
    control.hidden = false;
    control.addEventListener("click", () => onClick(control.dataset[name], control));
  }
}

function casesOfFinding({ tests: numbers, host, conditions }) {
  return numbers.map((number) => {
    const test = tests[number];
    let positions = host === null ? test.all : casesOnHost(test, host);
    for (const [name, labels] of conditions) {
      const [axis, accepted] = [axisNamed(test, name), new Set(labels)];
      positions = positions.filter((position) => accepted.has(labelAt(axis, position)));
    }
    return { test, positions };
  });
}

function suspectedAxes(number) {
  const own = DATA.findings.filter(({ tests }) => tests.includes(number));
  const hosts = own.some((finding) => finding.host !== null) ? ["host"] : [];
  return [...hosts, ...own.flatMap((finding) => finding.conditions.map(([axis]) => axis))];
}

/** A test's grid is drawn when it first opens. Failing tests start open, or else the largest. */
async function prepareTests() {
  const panels = [...document.querySelectorAll("details.test")].map((element) => {
    const number = Number(element.dataset.test);
    let view;
    const draw = () =>
      (view ??= testView(tests[number], suspectedAxes(number)).then((v) => element.append(v)));
    element.addEventListener("toggle", draw);
    return { element, draw, test: tests[number] };
  });
  const gridded = panels.filter(({ test }) => test.axes.length > 0);
  const failing = gridded.filter(({ test }) => test.hasFailures);
  const largest = gridded.sort((a, b) => b.test.all.length - a.test.all.length).slice(0, 1);
  const wanted = (failing.length ? failing : largest).slice(0, IS_FLEET ? 0 : TESTS_OPEN_AT_FIRST);
  for (const { element, draw } of panels.filter((p) => p.element.open || wanted.includes(p))) {
    element.open = true;
    await draw();
  }
}

activate("case", (place) => {
  const [test, position] = place.split(" ").map(Number);
  openCase(tests[test], position);
});
activate("host", (number) => {
  const selection = tests.map((test) => ({ test, positions: casesOnHost(test, Number(number)) }));
  openCases(DATA.hosts[number].name, selection);
});
activate("finding", (number, control) => {
  const title = control.parentElement.querySelector(".claim").textContent;
  openCases(title, casesOfFinding(DATA.findings[number]));
});
// The runner's own errors, which have no file, come first: they explain the rest of a row.
const failingFirst = [...tests].sort((a, b) => !b.file - !a.file || b.hasFailures - a.hasFailures);
document.getElementById("host-grid")?.append(hostGrid(failingFirst));
await prepareTests();
document.getElementById("needs-scripts").replaceWith(await caseBrowser(tests));
for (const test of tests) {
  for (const series of test.series)
    document.getElementById("metrics").append(...metricViews(test, series));
}
for (const trend of DATA.trends)
  document.getElementById("metrics").append(trendsView(trend, tests));
document.body.dataset.ready = "true";
