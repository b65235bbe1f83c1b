// A list of cases, worst first, that draws only as many as are asked for.

const LONGEST_GIST = 240;

/** `patterns` are those that were searched for, and `remark` says how the search was read. */
async function caseList(selection, { firstPage, patterns = [], remark = "" }) {
  const tally = tallyOf(selection);
  const pending = worstFirst(selection);
  const rows = h("ul");
  const more = button("Show more", async () => (await extend(100))?.focus(), { class: "more" });

  async function extend(size) {
    const page = [];
    for (let next; page.length < size && !(next = pending.next()).done;) page.push(next.value);
    const added = await Promise.all(page.map(([test, at]) => caseRow(test, at, patterns)));
    rows.append(...added.map((row) => h("li", {}, row)));
    more.hidden = rows.children.length === sum(tally);
    return added[0];
  }

  await extend(firstPage);
  const total = sum(tally)
    ? `${counted(sum(tally), "case")}: ${describeTally(tally)}${remark}`
    : "No case matches.";
  return h(
    "div",
    { class: "case-list" },
    h("p", { class: "aside", role: "status" }, total),
    rows,
    more,
  );
}

/** The line that a search found, or else the first of the message. */
function gistOf(note, patterns) {
  const isFound = (line) => patterns.some((pattern) => pattern.test(line));
  const message = note.message || note.attempts?.[0].message || "";
  const line = textOf(note).split("\n").find(isFound) ?? message.trim().split("\n")[0];
  return line.length > LONGEST_GIST ? `${line.slice(0, LONGEST_GIST)}…` : line;
}

async function caseRow(test, position, patterns) {
  const note = await noteOf(test, position);
  const gist = gistOf(note, patterns);
  const content = [
    outcomeTag(OUTCOMES[test.outcomes[position]]),
    h(
      "span",
      {},
      h("code", {}, breakable(nameOf(test, position, note))),
      gist && h("span", { class: "gist" }, gist),
    ),
    h("span", { class: "aside" }, duration(test.durations[position])),
  ];
  return button(content, () => openCase(test, position), { class: "case-row" });
}
