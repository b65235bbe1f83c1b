// Brings the static report to life.

function activate(name, onClick) {
  for (const control of document.querySelectorAll(`button[data-${name}]`)) {
    control.hidden = false;
    control.addEventListener("click", () =>
      onClick(...control.dataset[name].split(" ").map(Number)),
    );
  }
}

activate("case", (test, position) => openCase(TESTS[test], position));
activate("host", (host) => navigate({ host: DATA.hosts[host].name }));
activate("finding", (finding) => navigate({ finding: String(finding + 1) }));

// The runner's own errors, which have no file, come first: they explain the rest of a row.
const failingFirst = [...TESTS].sort((a, b) => !b.file - !a.file || b.hasFailures - a.hasFailures);
document.getElementById("host-grid")?.append(hostGrid(failingFirst));
await startTests();

const metrics = TESTS.flatMap((test) => test.series.flatMap((each) => metricViews(test, each)));
document.getElementById("metrics")?.append(...metrics, ...DATA.trends.map(trendsView));

const browser = await caseBrowser(document.getElementById("cases"));
document.getElementById("needs-scripts").replaceWith(browser);

scrollToPlaceOf(currentAddress());
await startDrawer();
document.body.dataset.ready = "true";
