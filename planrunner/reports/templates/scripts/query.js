// Finds the cases that a query means. A query is a list of terms, which must all hold.
// A term takes a test, and gives a check of a position in it.

const TOKEN = /"[^"]*"?|(?<!\S)'[^']*'(?!\S)|[^\s["]+\[[^\]]*\](?: #\d+)?|[^\s,[\]]+/g;
const OUTCOME_WORDS = new Map([...OUTCOMES.map((word) => [word, word]), ["errors", "error"]]);

const anyOf = (checks) => (position) => checks.some((check) => check(position));
const allOf = (checks) => (position) => checks.every((check) => check(position));
const isSame = (a, b) => a.toLowerCase() === b.toLowerCase();

/** All that a case said. */
function textOf(note) {
  const { message, failure, attempts = [], trace = [], output } = note;
  const [tries, calls] = [attempts.map((each) => each.message), trace.map(([, , call]) => call)];
  const parts = [message, ...tries, failure?.expected, failure?.actual, ...calls, output];
  return (note.text ??= parts.filter(Boolean).join("\n"));
}

/** In a name, a label, a metric's name or what a case said. The label gpu=6 is also "GPU 6". */
function phraseTerm(phrase, notes) {
  const pattern = phrasePattern(phrase);
  const inNote = notes.map((note) => pattern.test(textOf(note)) || pattern.test(note.id ?? ""));
  const term = (test) => {
    if (pattern.test(test.id)) return () => true;
    const inLabels = test.axes.map((axis) => {
      const prefixes = [`${axis.name}=`, `${axis.name} `];
      if (test.gpuAxes.includes(axis.name)) prefixes.push("GPU ");
      return labelCheck(
        axis,
        (label, code) =>
          axis.labels[code] !== null && prefixes.some((prefix) => pattern.test(prefix + label)),
      );
    });
    const series = test.series.filter(({ name }) => pattern.test(name));
    const measured = new Set(series.flatMap(({ positions }) => [...positions]));
    return anyOf([...inLabels, (at) => inNote[test.notes[at] - 1] || measured.has(at)]);
  };
  return Object.assign(term, { pattern });
}

/** A case's id, or one with only some of the axes. */
function idTerm(text, notes) {
  const [, id, repetition] = /^(.*?)(?: #(\d+))?$/s.exec(text);
  const [named, pairs] = splitId(id);
  if (!named) return null;
  return (test) => {
    if (test !== named) return () => false;
    const checks = pairs.map((pair) => hasLabel(test, pair));
    // A whole id does not mean the rows that `include` gives further axes.
    const shape = test.axisLists.findIndex((names) => `${names}` === `${pairs.map(([n]) => n)}`);
    if (pairs.length && shape >= 0) checks.push((at) => test.shapes[at] === shape);
    const hasId = anyOf([allOf(checks), (at) => notes[test.notes[at] - 1]?.id === id]);
    return (at) => hasId(at) && (!repetition || test.repetitions[at] === Number(repetition));
  };
}

/** An outcome, a host, or an exact label such as gpu=3. */
function keywordTerm(word) {
  const outcome = OUTCOMES.indexOf(OUTCOME_WORDS.get(word.toLowerCase()));
  if (outcome >= 0) return (test) => (at) => test.outcomes[at] === outcome;
  const host = DATA.hosts.findIndex(({ name }) => isSame(name, word));
  if (host >= 0 && IS_FLEET) return (test) => (at) => test.hosts[at] === host;
  const [name, wanted] = word.split(/=(.*)/s);
  const axisIn = (test) => test.axes.find((axis) => isSame(axis.name, name));
  if (!wanted || !TESTS.some(axisIn)) return null;
  return (test) => labelCheck(axisIn(test), (label) => isSame(label, wanted));
}

/** The ids in a query, its other exact terms, and the runs of plain words between them. */
function parseQuery(query, notes) {
  const [ids, exact, runs] = [[], [], [[]]];
  for (const token of withPlainQuotes(query).match(TOKEN) ?? []) {
    const quoted = (/^"([^"]*)"?$/.exec(token) ?? /^'(.*)'$/s.exec(token))?.[1];
    const text = quoted ?? token.replace(/:$/, "");
    const id = idTerm(text, notes);
    const term = id ?? (quoted === undefined ? keywordTerm(text) : phraseTerm(text, notes));
    if (term) {
      (id ? ids : exact).push(term);
      runs.push([]);
    } else runs.at(-1).push(token);
  }
  // As between the labels in "gpu=3 and node=0".
  const isFiller = (run) => /^(and|[:;.-])?$/.test(run);
  return { ids, exact, runs: runs.map((run) => run.join(" ")).filter((run) => !isFiller(run)) };
}

/** The ways to read a query, strictest first, each with what the reader should know of it. */
function* readings(query, notes) {
  const { ids, exact, runs } = parseQuery(query, notes);
  const phrases = (texts) => texts.map((text) => phraseTerm(text, notes));
  const anyId = ids.length ? [(test) => anyOf(ids.map((id) => id(test)))] : [];
  // A pasted message may hold a word such as "failed".
  if (runs.length && exact.length && !ids.length) yield [phrases([query])];
  yield [[...anyId, ...exact, ...phrases(runs)]];
  // The runner's own ids may have brackets within brackets.
  if (ids.length) yield [phrases([query])];
  if (ids.length) yield [anyId, ". Only the id matches."];
  // A number stays with the word before it, as in "GPU 6".
  const words = runs.flatMap((run) => run.split(/ (?!\d+\b)/));
  const remark = ". No case has that phrase; these have each of its words.";
  if (words.length > runs.length) yield [[...anyId, ...exact, ...phrases(words)], remark];
}

/** The first reading that finds any case. */
async function search(query) {
  const notes = query.trim() ? await allNotes() : [];
  for (const [terms, remark] of readings(query, notes)) {
    const selection = TESTS.map((test) => {
      const checks = terms.map((term) => term(test));
      return { test, positions: passing(test.all, checks) };
    });
    const patterns = terms.flatMap((term) => term.pattern ?? []);
    if (sizeOf(selection)) return { selection, remark, patterns };
  }
  return { selection: [] };
}
