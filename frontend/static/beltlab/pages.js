// What the pages need beyond links and forms. Each part looks for its own data- attribute.

// Charts

const CHART_OPTIONS = {
  actions: false,
  renderer: "svg",
  // The content security policy bars both `eval` and the library's own styles.
  ast: true,
  defaultStyle: false,
  tooltip: { disableDefaultStyle: true },
};
// Each chart's element, with the promise of its drawing.
const chartDrawings = new Map();

function drawCharts(root) {
  forgetRemovedCharts();
  for (const chart of root.querySelectorAll(".plot")) {
    if (chartDrawings.has(chart)) continue;
    const spec = JSON.parse(chart.querySelector("script").textContent);
    chartDrawings.set(chart, vegaEmbed(chart.querySelector("div"), spec, CHART_OPTIONS));
  }
  return Promise.allSettled(chartDrawings.values());
}

// Without this, a live page would keep every chart that it ever drew in memory.
function forgetRemovedCharts() {
  for (const [chart, drawing] of chartDrawings) {
    if (chart.isConnected) continue;
    // A drawing that failed has nothing to release.
    drawing.then(({ finalize }) => finalize(), () => {});
    chartDrawings.delete(chart);
  }
}

// The live page

const LIVE_POLL_MS = 500;
const LIVE_TIMEOUT_MS = 10000;

async function keepLive(box) {
  const lostNotice = box.parentElement.querySelector("[data-lost]");
  while (true) {
    await new Promise((resume) => setTimeout(resume, LIVE_POLL_MS));
    if (document.hidden || document.querySelector("[data-pause]:checked")) continue;
    try {
      const shown = box.firstElementChild;
      const response = await fetch(`${location.pathname}?after=${shown.dataset.state}`, {
        redirect: "error",
        signal: AbortSignal.timeout(LIVE_TIMEOUT_MS),
      });
      lostNotice.hidden = response.ok;
      // 204 says that nothing has changed.
      if (response.status === 200) await replaceWhenDrawn(shown, await response.text());
    } catch {
      lostNotice.hidden = false;
    }
  }
}

// The next state is drawn out of sight, and shown once it is whole, so that nothing flickers.
async function replaceWhenDrawn(shown, html) {
  const box = shown.parentElement;
  box.insertAdjacentHTML("beforeend", html);
  const next = box.lastElementChild;
  const charts = drawCharts(next);
  const images = Array.from(next.querySelectorAll("img"), (image) => image.decode());
  await Promise.allSettled([charts, ...images]);
  shown.remove();
}

// Pages that reload once a worker is done

// A reload would close the form that someone has opened, and lose what they have typed.
function holdReloadUnderOpenForm(event) {
  if (!event.target.matches("[data-waiting]")) return;
  if (document.querySelector("main details[open] form")) event.preventDefault();
}

// Typing lab results

function moveOnWithEnter(event) {
  const form = event.target.closest("[data-enter-moves-on]");
  if (!form || event.key !== "Enter" || !event.target.matches("input, select")) return;
  const fields = [...form.querySelectorAll("input:not([type=hidden]), select, button")];
  const later = fields.slice(fields.indexOf(event.target) + 1);
  const next = later.find((field) => !isPassedOver(field));
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.select?.();
}

function isPassedOver(field) {
  if (field.closest("[data-passed-over]")) return true;
  // A worksheet's row without a sieve is a spare one.
  const row = field.closest("tr");
  return row !== null && row.querySelector("input").value === "";
}

// The preview of a lab file

function readAgainOnChange(form) {
  form.addEventListener("change", (event) => {
    if (changesReading(form, event.target)) form.requestSubmit(form.querySelector("#again"));
  });
}

function changesReading(form, field) {
  // Arrow keys move through the cells, so only the choice of a role may send the form.
  if (field.name === "cell") return false;
  if (field.name === "role") return Boolean(form.elements.cell?.value && field.value);
  return !("quiet" in field.dataset);
}

// Small conveniences

function copyOnClick(button) {
  button.addEventListener("click", () => {
    const text = document.getElementById(button.dataset.copy);
    // Without HTTPS there is no clipboard, so the text is selected as well.
    getSelection().selectAllChildren(text);
    navigator.clipboard?.writeText(text.textContent);
  });
}

function sendOnChange(field) {
  field.addEventListener("change", () => field.form.requestSubmit());
}

function printOnClick(button) {
  button.addEventListener("click", () => print());
}

function printOnLoad() {
  addEventListener("load", () => print());
}

function guessTimeZone(select) {
  const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const isOffered = [...select.options].some((option) => option.value === browserZone);
  if (select.value === "UTC" && isOffered) select.value = browserZone;
}

// On the document, so that it holds from the first keystroke, while the page is still loading.
document.addEventListener("keydown", moveOnWithEnter);
document.addEventListener("htmx:beforeOnLoad", holdReloadUnderOpenForm);

document.addEventListener("DOMContentLoaded", () => {
  drawCharts(document);
  document.addEventListener("htmx:afterSettle", () => drawCharts(document));
  document.querySelectorAll("[data-send-at-once]").forEach(sendOnChange);
  document.querySelectorAll("[data-live]").forEach(keepLive);
  document.querySelectorAll("[data-copy]").forEach(copyOnClick);
  document.querySelectorAll("[data-read-again]").forEach(readAgainOnChange);
  document.querySelectorAll("[data-print]").forEach(printOnClick);
  document.querySelectorAll("[data-print-at-once]").forEach(printOnLoad);
  document.querySelectorAll("[data-guess-zone]").forEach(guessTimeZone);
});
