// The names of cases and of groups of cases, and the way back from a name to its cases.

const axisNamed = (test, name) => test.axes.find((axis) => axis.name === name);
const labelAt = (axis, position) => axis.labels[axis.codes[position]];
const caption = (axis, code) => axis.labels[code] ?? "(none)";

function rowOf(test, position) {
  const names = test.axisLists[test.shapes[position]];
  return names.map((name) => `${name}=${labelAt(axisNamed(test, name), position)}`);
}

/** `pairs` are such as "gpu=3". With only some of a test's axes, this names a cell of its grid. */
const joinId = (test, pairs) => (pairs.length ? `${test.id}[${pairs.join(",")}]` : test.id);

/** The test, if there is one, and [axis, label] pairs. Ids escape commas and brackets in labels. */
function splitId(id) {
  const [, testId, row] = /^([^[]*)(?:\[(.*)\])?$/s.exec(id) ?? [];
  const pairs = row ? row.split(",").map((pair) => pair.split(/=(.*)/s, 2)) : [];
  return [TESTS.find((test) => test.id === testId), pairs];
}

const idOf = (test, position, note) => note.id ?? joinId(test, rowOf(test, position));

function nameOf(test, position, note) {
  const host = IS_FLEET ? `${hostOf(test, position).name}: ` : "";
  const repetition = test.repetitions[position];
  return host + idOf(test, position, note) + (repetition > 1 ? ` #${repetition}` : "");
}

/** A check of a case's position, which asks `accepts` only once for each label. */
function labelCheck(axis, accepts) {
  const accepted = axis ? axis.labels.map((_, code) => accepts(caption(axis, code), code)) : [];
  return (position) => accepted[axis?.codes[position]];
}

const passing = (positions, checks) => checks.reduce((left, each) => left.filter(each), positions);

const hasLabel = (test, [name, wanted]) =>
  labelCheck(axisNamed(test, name), (label) => label === wanted);

function casesOfCell(id) {
  const [test, pairs] = splitId(id);
  if (!test) return [];
  const checks = pairs.map((pair) => hasLabel(test, pair));
  return [{ test, positions: passing(test.all, checks) }];
}

function casesOnHost(test, host) {
  const first = test.hosts.indexOf(host);
  return test.all.subarray(...(first < 0 ? [0, 0] : [first, test.hosts.lastIndexOf(host) + 1]));
}

function casesOfHost(name) {
  const host = DATA.hosts.findIndex((each) => each.name === name);
  return TESTS.map((test) => ({ test, positions: casesOnHost(test, host) }));
}

function casesOfFinding({ tests, host, conditions }) {
  return tests.map((number) => {
    const test = TESTS[number];
    const checks = conditions.map(([name, labels]) => {
      const accepted = new Set(labels);
      return labelCheck(axisNamed(test, name), (label) => accepted.has(label));
    });
    return { test, positions: passing(host === null ? test.all : casesOnHost(test, host), checks) };
  });
}

/** Its test and position, if there is such a case. */
async function caseNamed(name) {
  for (const test of TESTS.filter(({ id }) => name.includes(id))) {
    // Spelling every case's name would be slow, so first rule out those with other labels.
    const checks = test.axes.map((axis) => {
      const prefix = axis.isHost ? "" : `${axis.name}=`;
      return labelCheck(axis, (label, code) => name.includes(prefix + label) || code === 0);
    });
    for (const position of passing(test.all, checks)) {
      const note = await noteOf(test, position);
      if (nameOf(test, position, note) === name) return [test, position];
    }
  }
}
