// A case's steps as the plan wrote them, and which of them ran.

/** By `StepMark`, in core/records/cases.py. */
const STEP_STATES = {
  r: { sign: "●", words: "ran" },
  n: { sign: "●", words: "ran as compiled code" },
  i: { sign: "○", words: "not run: the condition was false", isIdle: true },
  "-": { sign: "○", words: "not reached", isIdle: true },
};
const IN_COMPILED_CODE = { sign: "?", words: "not recorded" };

/** A state for each step. There are none for a pass, or from an older journal. */
function stepStates(steps, marks = "") {
  if (marks.length !== steps.length) return [];
  let nativeDepth = Infinity;
  return steps.map(({ name, depth }, index) => {
    if (depth > nativeDepth) return IN_COMPILED_CODE;
    nativeDepth = marks[index] === "n" ? depth : Infinity;
    // `else` is only a heading, which is reached when its first step is.
    if (name === "else") return STEP_STATES[marks[index + 1] === "-" ? "-" : "r"];
    return STEP_STATES[marks[index]];
  });
}

/** The steps at which the case failed, crashed, hung or was skipped. */
function lastSteps(steps, states, { failure, threads = [] }) {
  if (failure?.step != null) return [failure.step];
  if (failure || threads.length)
    return threads.flatMap((t) => (t.state === "running" ? t.step : []));
  return steps.flatMap(({ name }, at) =>
    name === "skip" && states[at] === STEP_STATES.r ? at : [],
  );
}

function stepList({ file, steps }, note) {
  const states = stepStates(steps, note.steps_run);
  const last = new Set(lastSteps(steps, states, note));
  const items = steps.map((step, index) => {
    const isLast = last.has(index);
    const { sign, words, isIdle } = isLast ? { sign: "▶", words: "here" } : (states[index] ?? {});
    return h(
      "li",
      { class: isLast ? "here" : isIdle && "idle", "aria-current": isLast && "step" },
      h("span", { "aria-hidden": true }, sign),
      h("code", { class: "line" }, step.line),
      stepAsWritten(step, step.file !== steps[index - 1]?.file),
      h("span", { class: "state" }, words),
    );
  });
  return [h("code", { class: "aside" }, file), h("ol", { class: "steps" }, items)];
}

function stepAsWritten({ name, text, options, depth, file }, isInAnotherFile) {
  const entry = (key, value) => [h("b", {}, `${key}:`), h("span", { class: "aside" }, ` ${value}`)];
  return h(
    "code",
    { class: "step", style: `--depth: ${depth}` },
    entry(name, text),
    file && isInAnotherFile && h("i", { class: "aside" }, ` (in ${file})`),
    Object.entries(options).map((option) => h("span", { class: "option" }, entry(...option))),
  );
}

function threadList({ steps }, threads) {
  return fields(
    threads.map(({ name, step: index, state }) => {
      const step = steps[index];
      const place = step?.file ? `${step.file}:` : "line ";
      const text = step ? `${state} at ${place}${step.line}, ${step.name}` : state;
      return [name, state === "failed" || state === "running" ? h("b", {}, text) : text];
    }),
  );
}
