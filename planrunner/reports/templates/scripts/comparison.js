// The search in a comparison. It narrows every list of changes, and the lines that follow one.

/** The ways to read a query, strictest first: patterns that must all hold, and a remark. */
function readings(query) {
  const patterns = (pieces) =>
    pieces.map((piece) => phrasePattern(piece.trim().replace(/^["']|["']$/g, "")));
  const text = withPlainQuotes(query);
  return [
    // All of it, so that a test's id does not find a longer one.
    [[new RegExp(`${phrasePattern(text).source}(?![\\w-])`, "i")]],
    [patterns(text.split(/("[^"]*"?|\S+=\S+)/))],
    // A number stays with the word before it, as in "GPU 6".
    [patterns(text.match(/"[^"]*"?|[^\s"]+(?: \d+\b)*/g) ?? []), ", word by word"],
  ];
}

/** The label gpu=6 is also "GPU 6". */
const matcher = (patterns) => (text) =>
  patterns.every((pattern) => pattern.test(text) || pattern.test(text.replaceAll("=", " ")));

/** Gives a function that leaves only the changes that match, and counts them. */
function narrower(section) {
  const rows = [...section.querySelectorAll("[data-change]")];
  const rest = section.querySelector(".rest");
  const lines = rest?.lastElementChild.textContent.trim().split("\n") ?? [];
  return (matches, isSearching) => {
    for (const row of rows) row.hidden = !matches(row.dataset.change);
    const [shown, left] = [rows.filter((row) => !row.hidden), lines.filter(matches)];
    if (rest) {
      rest.lastElementChild.textContent = left.join("\n");
      rest.firstElementChild.textContent = `${number(left.length)} more, on one line each`;
      Object.assign(rest, { hidden: left.length === 0, open: isSearching });
    }
    section.querySelector(".card").hidden = shown.length === 0;
    section.hidden = shown.length + left.length === 0;
    return shown.length + left.length;
  };
}

function startSearch(changes) {
  const narrowers = [...changes.querySelectorAll("section:has([data-change])")].map(narrower);
  const status = h("p", { class: "aside", role: "status" });
  const box = searchBox('Try gpu=3, "a phrase" or a case’s id');
  changes.prepend(h("div", { class: "controls" }, box, status));

  function show(query) {
    for (const [patterns, remark = ""] of query ? readings(query) : [[[]]]) {
      const found = sum(narrowers.map((narrow) => narrow(matcher(patterns), query !== "")));
      status.textContent = query && `${counted(found, "change")} found${found ? remark : ""}`;
      if (found) break;
    }
  }
  follow(["q"], show, changes);
}

if (document.querySelector("[data-change]")) startSearch(document.getElementById("changes"));
scrollToPlaceOf(currentAddress());
document.body.dataset.ready = "true";
