// Search and filters over all the cases.

/** `gpu=3` asks for exactly that label. Any other word may be anywhere in a name or a message. */
function matcher(test, word, notesWithWord) {
  if (test.id.toLowerCase().includes(word)) return () => true;
  const exact = test.axes.find((axis) => word.startsWith(`${axis.name.toLowerCase()}=`));
  const hits = (exact ? [exact] : test.axes).map((axis) => {
    const accepted = axis.labels.map((label) => {
      const text = label === null ? "" : `${axis.name}=${label}`.toLowerCase();
      return exact ? text === word : text.includes(word);
    });
    return (position) => accepted[axis.codes[position]];
  });
  if (!exact) hits.push((position) => notesWithWord[test.notes[position] - 1]);
  return (position) => hits.some((hit) => hit(position));
}

async function search(tests, query, outcomes) {
  // Parting words at an id's punctuation lets a pasted id find its case.
  const words = query
    .toLowerCase()
    .split(/:\s|[\s,[\]]/)
    .filter(Boolean);
  const notes = words.length ? await allNotes() : [];
  const texts = notes.map((note) => `${note.id ?? ""} ${note.message}`.toLowerCase());
  const notesWith = words.map((word) => texts.map((text) => text.includes(word)));
  return tests.map((test) => {
    const matchers = words.map((word, index) => matcher(test, word, notesWith[index]));
    if (outcomes.size) matchers.unshift((position) => outcomes.has(test.outcomes[position]));
    return { test, positions: matchers.reduce((left, matches) => left.filter(matches), test.all) };
  });
}

async function caseBrowser(tests) {
  const outcomes = new Set();
  const results = h("div");
  let chosenTests = tests;
  let latest = 0;

  async function refresh() {
    const request = ++latest;
    const list = await caseList(await search(chosenTests, box.value, outcomes), openCase, 15);
    if (request === latest) results.replaceChildren(list);
  }

  function filter(outcome) {
    const toggle = button(
      outcomeTag(OUTCOMES[outcome]),
      () => {
        if (!outcomes.delete(outcome)) outcomes.add(outcome);
        toggle.ariaPressed = outcomes.has(outcome);
        refresh();
      },
      { class: OUTCOMES[outcome], "aria-pressed": "false" },
    );
    return toggle;
  }

  const box = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search names and messages, or gpu=3",
    "aria-label": "Search cases",
    "aria-keyshortcuts": "/",
    oninput: refresh,
  });
  const testMenu = choice("Test", ["all", ...tests.map((test) => test.id)], 0, (index) => {
    chosenTests = index ? [tests[index - 1]] : tests;
    refresh();
  });
  const tally = tallyOf(tests.map((test) => ({ test, positions: test.all })));
  const filters = h(
    "div",
    { class: "filters" },
    tally.map((cases, o) => cases > 0 && filter(o)),
  );
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box || drawer.open) return;
    event.preventDefault();
    box.focus();
  });
  await refresh();
  return h(
    "div",
    { class: "card" },
    h("div", { class: "controls" }, box, testMenu, filters),
    results,
  );
}
