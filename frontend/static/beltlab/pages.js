// What the pages need beyond links and forms. Each part looks for its own data- attribute.
const each = (selector, act, root = document) => root.querySelectorAll(selector).forEach(act);

const DRAWING = { actions: false, renderer: "svg", ast: true, defaultStyle: false, tooltip: { disableDefaultStyle: true } };
const drawn = new Map();

function drawCharts(root) {
  for (const [chart, result] of drawn) {
    if (!chart.isConnected) result.then(({ finalize }) => finalize(), () => {}), drawn.delete(chart);
  }
  each(".plot", (chart) => {
    if (drawn.has(chart)) return;
    const spec = JSON.parse(chart.querySelector("script").textContent);
    drawn.set(chart, vegaEmbed(chart.querySelector("div"), spec, DRAWING));
  }, root);
  return Promise.allSettled(drawn.values());
}

// The next state is drawn out of sight, and shown once it is whole, so that nothing flickers.
async function keepsLive(box) {
  const lost = box.parentElement.querySelector("[data-lost]");
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 500));
    if (document.hidden || document.querySelector("[data-pause]:checked")) continue;
    try {
      const shown = box.firstElementChild;
      const answer = await fetch(`${location.pathname}?after=${shown.dataset.state}`, { redirect: "error", signal: AbortSignal.timeout(10000) });
      lost.hidden = answer.ok;
      if (answer.status !== 200) continue;
      box.insertAdjacentHTML("beforeend", await answer.text());
      const next = box.lastElementChild;
      await Promise.allSettled([drawCharts(next), ...[...next.querySelectorAll("img")].map((image) => image.decode())]);
      shown.remove();
    } catch {
      lost.hidden = false;
    }
  }
}

// On the document, so that it holds from the first keystroke, while the page is still loading.
document.addEventListener("keydown", (event) => {
  const form = event.target.closest("[data-enter-moves-on]");
  if (!form || event.key !== "Enter" || !event.target.matches("input, select")) return;
  const stops = [...form.querySelectorAll("input:not([type=hidden]), select, button")];
  const isSpare = (field) => field.closest("tr")?.querySelector("input").value === "";
  const later = stops.slice(stops.indexOf(event.target) + 1);
  const next = later.find((field) => !field.closest("[data-passed-over]") && !isSpare(field));
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.select?.();
});

function readsAgain(form) {
  form.addEventListener("change", ({ target }) => {
    const pointing = ["cell", "role"].includes(target.name);
    const complete = form.elements.cell?.value && form.elements.role.value;
    // Arrow keys move through the cells, so only the choice of a role may send the form.
    if (pointing ? target.name === "role" && complete : !("quiet" in target.dataset)) form.requestSubmit(form.querySelector("#again"));
  });
}

document.addEventListener("DOMContentLoaded", () => {
  drawCharts(document);
  document.addEventListener("htmx:afterSettle", () => drawCharts(document));
  each("[data-send-at-once]", (field) => field.addEventListener("change", () => field.form.requestSubmit()));
  each("[data-live]", keepsLive);
  each("[data-copy]", (button) => button.addEventListener("click", () => {
    const text = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(text);
    navigator.clipboard?.writeText(text.textContent);
  }));
  each("[data-read-again]", readsAgain);
  each("[data-print]", (button) => button.addEventListener("click", () => print()));
  each("[data-print-at-once]", () => addEventListener("load", () => print()));
  each("[data-guess-zone]", (zones) => {
    const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if (zones.value === "UTC" && [...zones.options].some((option) => option.value === here)) zones.value = here;
  });
});
