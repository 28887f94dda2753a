// What the pages need beyond links and forms. Each part looks for its own data- attribute.
const each = (selector, act, root = document) => root.querySelectorAll(selector).forEach(act);

function drawCharts(root) {
  each(".chart:not([data-drawn])", (chart) => {
    chart.dataset.drawn = "";
    const spec = JSON.parse(chart.querySelector("script").textContent);
    vegaEmbed(chart.querySelector("div"), spec, { actions: false, renderer: "svg", ast: true });
  }, root);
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
  each("[data-read-again]", readsAgain);
  each("[data-print]", (button) => button.addEventListener("click", () => print()));
  each("[data-print-at-once]", () => addEventListener("load", () => print()));
  each("[data-guess-zone]", (zones) => {
    const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if (zones.value === "UTC" && [...zones.options].some((option) => option.value === here)) zones.value = here;
  });
});
