// The panel that shows a case, or a list of them. A modal dialog keeps and returns the focus.

const drawer = document.getElementById("drawer");
const CLOSED = { case: "", cell: "", host: "", finding: "" };

async function openCase(test, position) {
  navigate({ case: nameOf(test, position, await noteOf(test, position)) });
}

function openCell(test, pairs, positions) {
  if (positions.length === 1) openCase(test, positions[0]);
  else navigate({ cell: joinId(test, pairs) });
}

/** The title and the selection of the list that the address names. */
function listNamed(cell, host, finding) {
  if (cell) return [cell, casesOfCell(cell)];
  if (host) return [host, casesOfHost(host)];
  const control = document.querySelector(`button[data-finding="${Number(finding) - 1}"]`);
  if (!control) return [`Finding ${finding}`, []];
  const claim = control.parentElement.querySelector(".claim").textContent;
  return [claim, casesOfFinding(DATA.findings[control.dataset.finding])];
}

/** The last list is kept, so that Back finds it as it was left. */
let lastList = {};

async function listPanel(keys) {
  if (lastList.name !== JSON.stringify(keys)) {
    const [title, selection] = listNamed(...keys);
    if (sizeOf(selection) === 1) return casePanel(...worstFirst(selection).next().value);
    const content = await caseList(selection, { firstPage: 100 });
    const list = { name: JSON.stringify(keys), title, content };
    content.addEventListener("focusin", (event) => (list.focused = event.target));
    lastList = list;
  }
  return lastList;
}

async function casePanel(test, position) {
  const note = await noteOf(test, position);
  return { title: note.id ?? test.id, content: caseView(test, position, note) };
}

async function namedCasePanel(name) {
  const found = await caseNamed(name);
  if (found) return casePanel(...found);
  return { title: name, content: h("p", { class: "empty" }, "This report has no such case.") };
}

function showPanel({ title, content, focused }, hasListBehind) {
  const heading = h("h2", { id: "drawer-title", tabindex: -1 }, breakable(title));
  const back = hasListBehind && button("Back", () => navigate({ case: "" }));
  const close = button("Close", () => drawer.close());
  drawer.replaceChildren(h("header", {}, back, heading, close), content);
  if (!drawer.open) drawer.showModal();
  drawer.scrollTop = 0;
  (focused ?? heading).focus();
}

function startDrawer() {
  let latest = 0;
  let isUntouched;
  let wasPressedOutside;
  const isOutside = (event) =>
    event.target === drawer && event.clientX < drawer.getBoundingClientRect().left;

  // The second half of a double click lands on whatever the first half has just opened.
  function ignoreSecondHalf(event) {
    if (event.detail < 2 || !isUntouched) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }
  drawer.addEventListener("mousedown", ignoreSecondHalf, { capture: true });
  drawer.addEventListener("click", ignoreSecondHalf, { capture: true });
  drawer.addEventListener("mousedown", (event) => {
    isUntouched = false;
    wasPressedOutside = isOutside(event);
  });
  // A drag that selects text, and ends outside, is a click too.
  drawer.addEventListener("click", (event) => {
    if (wasPressedOutside && isOutside(event)) drawer.close();
  });
  drawer.addEventListener("close", () => drawer.open || navigate(CLOSED));

  return follow(Object.keys(CLOSED), async (name, ...list) => {
    const [request, hasList] = [++latest, list.some(Boolean)];
    if (!name && !hasList) return drawer.close();
    const panel = await (name ? namedCasePanel(name) : listPanel(list));
    if (request !== latest) return;
    showPanel(panel, name && hasList);
    isUntouched = true;
  });
}
