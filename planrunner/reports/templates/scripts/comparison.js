// The search in a comparison. It narrows every list of changes, and the lines that follow one.

/** Quoted phrases and words must all be there. A number stays with the word before it. */
function patternsOf(query) {
  const terms = withPlainQuotes(query).match(/"[^"]*"?|[^\s"]+(?: \d+\b)*/g) ?? [];
  return terms.map((term) => phrasePattern(term.replace(/^["']|["']$/g, "")));
}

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
    const patterns = patternsOf(query);
    // The label gpu=6 is also "GPU 6".
    const has = (text, pattern) => pattern.test(text) || pattern.test(text.replaceAll("=", " "));
    const matches = (text) => patterns.every((pattern) => has(text, pattern));
    const found = sum(narrowers.map((narrow) => narrow(matches, patterns.length > 0)));
    status.textContent = patterns.length ? `${counted(found, "change")} found` : "";
  }
  follow(["q"], show, changes);
}

if (document.querySelector("[data-change]")) startSearch(document.getElementById("changes"));
scrollToPlaceOf(currentAddress());
document.body.dataset.ready = "true";
