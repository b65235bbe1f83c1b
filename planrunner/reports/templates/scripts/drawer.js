// The panel that shows a case, or a list of them. A modal dialog keeps and returns the focus.

const drawer = document.getElementById("drawer");
drawer.addEventListener("click", (event) => event.target === drawer && closeIfOutside(event));

function closeIfOutside(event) {
  if (event.clientX < drawer.getBoundingClientRect().left) drawer.close();
}

function showInDrawer(title, content, onBack) {
  const heading = h("h2", { id: "drawer-title", tabindex: -1 }, title);
  const back = onBack && button("Back", onBack);
  drawer.replaceChildren(
    h(
      "header",
      {},
      back,
      heading,
      button("Close", () => drawer.close()),
    ),
    content,
  );
  if (!drawer.open) drawer.showModal();
  drawer.scrollTop = 0;
  heading.focus();
}

async function openCase(test, position, onBack) {
  const note = await noteOf(test, position);
  showInDrawer(note.id ?? test.id, caseView(test, position, note), onBack);
}

async function openCases(title, selection) {
  if (sum(selection.map(({ positions }) => positions.length)) === 1) {
    return openCase(...worstFirst(selection).next().value);
  }
  const list = await caseList(
    selection,
    (test, position) => {
      const row = document.activeElement;
      openCase(test, position, () => {
        showInDrawer(title, list);
        row.focus();
      });
    },
    100,
  );
  showInDrawer(title, list);
}
