// Unpacks what page/data.py wrote. A case is a test and a position in that test's columns.
// A selection of cases is a list of { test, positions }.

const DATA = JSON.parse(document.getElementById("data").textContent);
const OUTCOMES = DATA.outcomes; // worst first
const IS_FLEET = DATA.hosts.length > 1;
const ARRAYS = { B: Uint8Array, H: Uint16Array, I: Uint32Array, f: Float32Array, d: Float64Array };

const isBad = (outcome) => outcome <= OUTCOMES.indexOf("error");

function inflate(packed) {
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
}

const unpackColumn = async ([type, packed]) =>
  new ARRAYS[type](await inflate(packed).arrayBuffer());

async function unpackColumns(columns) {
  const unpack = async ([name, column]) => [name, await unpackColumn(column)];
  return Object.fromEntries(await Promise.all(Object.entries(columns).map(unpack)));
}

async function unpackAxis({ name, labels, codes }) {
  const [text, column] = await Promise.all([inflate(labels).text(), unpackColumn(codes)]);
  const spelled = text.split(",").fill(null, 0, 1);
  // On a very long axis, one label may have come with several codes.
  const codeOf = new Map();
  const merged = spelled.map(
    (label) => codeOf.get(label) ?? codeOf.set(label, codeOf.size).size - 1,
  );
  if (codeOf.size < spelled.length)
    column.forEach((code, position) => (column[position] = merged[code]));
  return { name, labels: [...codeOf.keys()], codes: column };
}

async function unpackTest(packed) {
  const [columns, axes] = await Promise.all([
    unpackColumns(packed.columns),
    Promise.all(packed.axes.map(unpackAxis)),
  ]);
  const labels = DATA.hosts.map((host) => host.name);
  const name = axes.some((axis) => axis.name === "host") ? "(host)" : "host";
  const hostAxis = { name, labels, codes: columns.hosts, isHost: true };
  return {
    ...packed,
    ...columns,
    hasFailures: columns.outcomes.some(isBad),
    axisLists: packed.shapes,
    axes: IS_FLEET ? [...axes, hostAxis] : axes,
    all: new Uint32Array(columns.outcomes.length).map((_, position) => position),
    series: await Promise.all(
      packed.series.map(async (series) => ({
        ...series,
        ...(await unpackColumns(series.columns)),
      })),
    ),
  };
}

const TESTS = await Promise.all(DATA.tests.map(unpackTest));

const noteBlocks = [];
const noteBlock = (index) => (noteBlocks[index] ??= inflate(DATA.notes[index]).json());

async function noteOf(test, position) {
  const index = test.notes[position] - 1;
  if (index < 0) return {};
  return (await noteBlock(Math.floor(index / DATA.notesPerBlock)))[index % DATA.notesPerBlock];
}

const allNotes = async () => (await Promise.all(DATA.notes.map((_, i) => noteBlock(i)))).flat();

const hostOf = (test, position) => DATA.hosts[test.hosts[position]];

/** The least and the most that a figure may be. NaN is no bound. */
const boundsOf = (test, series, sample) =>
  hostOf(test, series.positions[sample]).judged
    ? [series.lows[sample], series.highs[sample]]
    : [NaN, NaN];

function tallyOf(selection) {
  const tally = OUTCOMES.map(() => 0);
  for (const { test, positions } of selection) {
    for (const position of positions) tally[test.outcomes[position]]++;
  }
  return tally;
}

const sizeOf = (selection) => sum(selection.map(({ positions }) => positions.length));

const outcomeWord = (outcome, cases) =>
  OUTCOMES[outcome] + (OUTCOMES[outcome] === "error" && cases !== 1 ? "s" : "");

const describeTally = (tally) =>
  tally
    .flatMap((cases, outcome) => (cases ? `${number(cases)} ${outcomeWord(outcome, cases)}` : []))
    .join(", ");

function* worstFirst(selection) {
  for (const outcome of OUTCOMES.keys()) {
    for (const { test, positions } of selection) {
      for (const position of positions) {
        if (test.outcomes[position] === outcome) yield [test, position];
      }
    }
  }
}
