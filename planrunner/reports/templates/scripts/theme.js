// The switch between light and dark. This runs before the page is drawn, so nothing flashes.

const root = document.documentElement;

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A sandboxed page has none, and then the choice lasts until a reload.
  }
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem("planrunner-theme", root.dataset.theme));
}

withStorage((storage) => (root.dataset.theme = storage.getItem("planrunner-theme") ?? ""));
addEventListener("DOMContentLoaded", () => {
  Object.assign(document.getElementById("theme"), { hidden: false, onclick: switchTheme });
});
