// Everything about one case.

// Okabe and Ito's palette, which stays distinct under colour blindness.
const NODE_COLOURS = ["#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#f0e442"];
const UNKNOWN_COLOUR = "#999999";

const part = (heading, ...content) => h("section", {}, h("h3", {}, heading), content);

const fields = (pairs) =>
  h(
    "dl",
    { class: "fields" },
    pairs.map(([name, text]) => [h("dt", {}, name), h("dd", {}, text)]),
  );

function caseView(test, position, note) {
  const outcome = OUTCOMES[test.outcomes[position]];
  const host = hostOf(test, position);
  const { failure, threads = [], trace = [], attempts = [] } = note;
  const metrics = metricsOf(test, position);
  const id = test.file && idOf(test, position, note);
  return h(
    "div",
    { class: `case ${outcome}` },
    h(
      "p",
      { class: "chips" },
      outcomeTag(outcome),
      rowOf(test, position).map((pair) => h("code", {}, pair)),
      h("span", { class: "aside" }, `on ${host.name}, in ${duration(test.durations[position])}`),
      host.remark && realismBadge(host.realism, host.remark),
    ),
    gpusOf(test, position).map((gpu) => h("p", { class: "aside" }, gpu)),
    note.message && h("p", { class: "message" }, note.message),
    note.cut &&
      h("p", { class: "aside" }, "The rest did not fit in this page. It is in the journal."),
    failure && expectedBesideActual(failure),
    failure?.pages && part("Pages, by node", pageStrip(failure.pages)),
    metrics.length > 0 && part("Metrics", fields(metrics)),
    seriesViews(note.series),
    test.steps.length > 0 && part("Steps", stepList(test, note)),
    threads.length > 0 && part("Threads", threadList(test, threads)),
    trace.length > 0 && part("Last calls", callList(test, note)),
    attempts.length > 0 &&
      part("Earlier tries", fields(attempts.map((a) => [outcomeTag(a.status), a.message]))),
    note.output && part("Output", h("pre", { tabindex: 0 }, note.output)),
    host.rerun && part("Rerun", commandFor(host, host.rerun, id)),
    failure &&
      test.isExportable &&
      note.cause !== "mistake" &&
      host.export &&
      part("Export as C++", commandFor(host, host.export, id)),
  );
}

/** The address and serial of each GPU that a case is about, where they are known. */
function gpusOf(test, position) {
  const names = test.axisLists[test.shapes[position]].filter((name) => test.gpuAxes.includes(name));
  const { gpus } = hostOf(test, position);
  return names
    .map((name) => gpus[Number(labelAt(axisNamed(test, name), position))])
    .filter(Boolean);
}

function expectedBesideActual({ expected, actual }) {
  const sides = [
    ["Expected", expected],
    ["Found", actual],
  ].filter(([, text]) => text != null);
  const parts = sides.map(([heading, text]) => part(heading, h("pre", {}, text)));
  return parts.length > 0 && h("div", { class: "versus" }, parts);
}

function pageStrip({ total, wanted, runs }) {
  const pagesOn = new Map();
  for (const [node, pages] of runs) pagesOn.set(node, (pagesOn.get(node) ?? 0) + pages);
  const nodes = [...pagesOn.keys()].sort((a, b) => (a ?? Infinity) - (b ?? Infinity));
  const isStray = (node) => node === null || (wanted.length > 0 && !wanted.includes(node));
  const place = (node) => (node === null ? "unknown" : `node ${node}`);
  const swatch = (node, style = "", title = null) => {
    const hue = NODE_COLOURS[nodes.indexOf(node) % NODE_COLOURS.length];
    const colour = node === null ? UNKNOWN_COLOUR : hue;
    const kind = isStray(node) ? "pages stray" : "pages";
    return h("i", { class: kind, style: `--colour: ${colour}; ${style}`, title });
  };
  let drawn = 0;
  const stretches = runs.map(([node, pages]) => {
    const title = `pages ${number(drawn)} to ${number((drawn += pages) - 1)}: ${place(node)}`;
    return swatch(node, `flex-grow: ${pages}`, title);
  });
  const legend = nodes.map((node) => {
    const remark = isStray(node) ? " (not wanted)" : "";
    return h(
      "li",
      {},
      swatch(node),
      `${place(node)}: ${counted(pagesOn.get(node), "page")}${remark}`,
    );
  });
  if (drawn < total) legend.push(h("li", {}, `(the first ${number(drawn)} of ${number(total)})`));
  return [
    h("div", { class: "strip", style: `--runs: ${runs.length}`, "aria-hidden": true }, stretches),
    h("ul", { class: "legend" }, legend),
  ];
}

function callList({ steps }, { trace, failure }) {
  // An error that the plan asked for is no lead.
  const isAskedFor = (line, status) =>
    status !== "never returned" &&
    line !== failure?.line &&
    steps.some((step) => step.line === line && step.options.expect_status);
  const items = trace.map(([thread, line, text, status, byRunner]) =>
    h(
      "li",
      { class: status !== "success" && !isAskedFor(line, status) && "here" },
      h("code", { class: "aside" }, thread),
      h("code", { class: "line" }, line ?? ""),
      h("code", { class: byRunner ? "step aside" : "step", style: `--depth: ${+byRunner}` }, text),
    ),
  );
  return h("ol", { class: "calls" }, items);
}

function metricsOf(test, position) {
  return test.series.flatMap((series) => {
    const sample = series.positions.indexOf(position);
    if (sample < 0) return [];
    const value = series.values[sample];
    const limits = boundsOf(test, series, sample);
    const wanted = ["at least", "at most"].map((words, side) =>
      Number.isNaN(limits[side])
        ? ""
        : `; wanted ${words} ${figure(limits[side], series.unit, [value])}`,
    );
    const remark = hostOf(test, position).judged ? "" : "; timings not judged";
    return [[series.name, figure(value, series.unit, limits) + wanted.join("") + remark]];
  });
}

function commandFor(host, command, id) {
  const quoted = id && `'${id.replaceAll("'", host.windows ? "''" : `'"'"'`)}'`;
  const text = id ? `${command} --case ${quoted}` : command;
  return addCopyButton(h("div", { class: "command" }, h("code", {}, text)));
}
