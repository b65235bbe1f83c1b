// A button beside each command, which copies it.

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

document.querySelectorAll(".command").forEach(addCopyButton);
