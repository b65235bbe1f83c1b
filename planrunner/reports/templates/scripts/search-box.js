// The search box that both pages have, and what it means for a text to hold a phrase.

const GAP = /[\s,[\]]+/;
const withPlainQuotes = (text) => text.replace(/[“”„]/g, '"').replace(/[‘’]/g, "'");

/** Its words in order, in any case. A number is whole: `node 1` is not in "node 12". */
function phrasePattern(phrase) {
  const words = phrase.split(GAP).filter(Boolean);
  const escaped = words.map((word) => word.replace(/[$()*+.?\\^{|}]/g, "\\$&"));
  const before = /^\d/.test(words.at(0)) ? String.raw`(?<!\d|\d[.,])` : "";
  const after = /\d$/.test(words.at(-1)) ? String.raw`(?!\d|\.\d|,\d{3})` : "";
  return new RegExp(before + escaped.join(GAP.source) + after, "i");
}

/** Keeps `q` in the address. A spell of typing is one step for Back. */
function searchBox(placeholder) {
  let isTyping = false;
  const box = h("input", {
    id: "search",
    type: "search",
    placeholder,
    spellcheck: "false",
    autocapitalize: "off",
    "aria-label": "Search cases",
    "aria-keyshortcuts": "/",
    onblur: () => (isTyping = false),
    oninput: () => {
      navigate({ q: box.value }, { replace: isTyping });
      isTyping = true;
    },
  });
  follow(["q"], (query) => {
    if (box.value === query) return;
    box.value = query;
    isTyping = false;
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    box.focus();
  });
  return box;
}
