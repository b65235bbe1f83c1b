// A list of cases, worst first, that draws only as many as are asked for.

async function caseList(selection, onOpen, firstPage) {
  const tally = tallyOf(selection);
  const pending = worstFirst(selection);
  const rows = h("ul");
  const more = button("Show more", async () => (await extend(100))?.focus(), { class: "more" });

  async function extend(size) {
    const page = [];
    for (let next; page.length < size && !(next = pending.next()).done;) page.push(next.value);
    const added = await Promise.all(page.map(([test, at]) => caseRow(test, at, onOpen)));
    rows.append(...added.map((row) => h("li", {}, row)));
    more.hidden = rows.children.length === sum(tally);
    return added[0];
  }

  await extend(firstPage);
  const total = sum(tally)
    ? `${counted(sum(tally), "case")}: ${describeTally(tally)}`
    : "No case matches.";
  return h(
    "div",
    { class: "case-list" },
    h("p", { class: "aside", role: "status" }, total),
    rows,
    more,
  );
}

async function caseRow(test, position, onOpen) {
  const note = await noteOf(test, position);
  const gist = (note.message || note.attempts?.[0].message || "").trim().split("\n")[0];
  const content = [
    outcomeTag(OUTCOMES[test.outcomes[position]]),
    h(
      "span",
      {},
      h("code", {}, nameOf(test, position, note)),
      gist && h("span", { class: "gist" }, gist.slice(0, 240)),
    ),
    h("span", { class: "aside" }, duration(test.durations[position])),
  ];
  return button(content, () => onOpen(test, position), { class: "case-row" });
}
