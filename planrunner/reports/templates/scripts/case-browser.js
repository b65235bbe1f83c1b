// "All cases": the search box, the filters beside it, and the cases that they leave.

function outcomeFilters() {
  const tally = tallyOf(TESTS.map((test) => ({ test, positions: test.all })));
  const present = OUTCOMES.filter((_, outcome) => tally[outcome]);
  let chosen;
  const flip = (flipped) => {
    const names = present.filter((name) => chosen.includes(name) !== (name === flipped));
    navigate({ outcome: names.join(",") });
  };
  const toggles = present.map((name) =>
    button(outcomeTag(name), () => flip(name), { class: name }),
  );
  follow(["outcome"], (names) => {
    chosen = names.split(",");
    toggles.forEach((toggle, index) => (toggle.ariaPressed = chosen.includes(present[index])));
  });
  return h("div", { class: "filters" }, toggles);
}

function testFilter() {
  const options = [["", "all"], ...TESTS.map(({ id }) => [id, id])];
  const menu = choice("Test", options, (test) => navigate({ test }));
  follow(["test"], (id) => (menu.control.value = id));
  return menu;
}

function filtered(selection, testId, outcomes) {
  const isWanted = OUTCOMES.map((name) => !outcomes || outcomes.split(",").includes(name));
  return selection
    .filter(({ test }) => !testId || test.id === testId)
    .map(({ test, positions }) => ({
      test,
      positions: positions.filter((at) => isWanted[test.outcomes[at]]),
    }));
}

async function caseBrowser(section) {
  const box = searchBox('Try gpu=3, failed, "a phrase" or a case’s id');
  const controls = h("div", { class: "controls" }, box, testFilter(), outcomeFilters());
  const results = h("div");
  let latest = 0;

  async function show(query, testId, outcomes) {
    const request = ++latest;
    const { selection, ...found } = await search(query);
    const list = await caseList(filtered(selection, testId, outcomes), { firstPage: 15, ...found });
    if (request === latest) results.replaceChildren(list);
  }

  await follow(["q", "test", "outcome"], show, section);
  return h("div", { class: "card" }, controls, results);
}
