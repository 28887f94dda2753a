// One step of the set-up is open at a time, and the board marks what that step asks for.

const steps = [...document.querySelectorAll(".setup-step")];
const tools = [...document.querySelectorAll(".setup-step [name=tool]")];

function takeToolOf(step) {
  if (tools.some((tool) => tool.checked && step.contains(tool))) return;
  const first = step.querySelector("[name=tool]");
  for (const tool of tools) tool.checked = tool === first;
  step.dispatchEvent(new Event("change", { bubbles: true }));
}

function open(step) {
  step.open = true;
  takeToolOf(step);
}

for (const [index, step] of steps.entries()) {
  if (step.open) takeToolOf(step);
  // At the click, since the event of the opening itself comes later than a quick hand.
  step.querySelector("summary").addEventListener("click", () => takeToolOf(step));
  step.querySelector("[data-next-step]")?.addEventListener("click", () => {
    open(steps[index + 1]);
    steps[index + 1].querySelector("summary").focus({ preventScroll: true });
  });
}

function tickIfFilledIn(step) {
  const fields = [...step.querySelectorAll("[type=text][name]")];
  step.classList.toggle("done", fields.some((field) => field.value));
}

for (const step of document.querySelectorAll(".setup-step:not(.rare)")) {
  step.addEventListener("input", () => tickIfFilledIn(step));
}

// Choosing a tool changes nothing that is worth a new trial.
for (const tool of tools) tool.addEventListener("input", (event) => event.stopPropagation());

// The browser cannot point at a wrong field in a step that is closed.
document.addEventListener("invalid", ({ target }) => {
  const step = target.closest(".setup-step");
  if (step) open(step);
}, true);
