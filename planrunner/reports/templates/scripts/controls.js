// What every page has: the switch between light and dark, and buttons that copy commands.

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
}

function addCopyButton(command) {
  const code = command.querySelector("code");
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      copy.textContent = "Copied";
    } catch {
      // Pages served over plain HTTP have no clipboard.
      getSelection().selectAllChildren(code);
      copy.textContent = "Selected";
    }
    setTimeout(() => (copy.textContent = "Copy"), 2000);
  });
  command.append(copy);
  return command;
}

document.getElementById("theme").hidden = false;
document.getElementById("theme").addEventListener("click", switchTheme);
document.querySelectorAll(".command").forEach(addCopyButton);
