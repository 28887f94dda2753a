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
    chart.dispatchEvent(new CustomEvent("drawing", { bubbles: true, detail: chartDrawings.get(chart) }));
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

// The mapping of a lab file

const TYPING_PAUSE_MS = 400;
const CSRF_FIELD = "csrfmiddlewaretoken";
const HAND_POLL_MS = 50;
let latestReading;
let typingTimer;

// Reads the file again under those choices, and puts the new form in the old one's place.
async function readAgain(form, choices = new FormData(form)) {
  clearTimeout(typingTimer);
  latestReading?.abort();
  latestReading = new AbortController();
  const { signal } = latestReading;
  form.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(form.action, {
      method: "POST",
      body: choices,
      redirect: "error",
      signal,
    });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    while (isUnderHand(form)) await new Promise((resume) => setTimeout(resume, HAND_POLL_MS));
    signal.throwIfAborted();
    const next = page.getElementById(form.id);
    replaceKeepingPlace(form, next);
    keepChoices(next);
  } catch (error) {
    // The whole page then says what is wrong.
    if (error.name !== "AbortError") form.submit();
  }
}

// A new form would close the list that is open, or swallow the click that has begun.
function isUnderHand(form) {
  return form.querySelector(":is(select:open, button:active, input:active)") !== null;
}

function replaceKeepingPlace(form, next) {
  const { scrollLeft, scrollTop } = form.querySelector(".sheet");
  const focused = document.activeElement;
  next.querySelector("#more").open = form.querySelector("#more").open;
  const same = counterpartIn(next, focused);
  // What has been typed stays, with its cursor.
  for (const field of form.querySelectorAll("input:not([type])")) {
    if (field.value === field.defaultValue && field !== focused) continue;
    counterpartIn(next, field)?.replaceWith(field);
  }
  form.replaceWith(next);
  next.querySelector(".sheet").scrollTo(scrollLeft, scrollTop);
  const toFocus = focused.isConnected ? focused : same;
  toFocus?.focus({ preventScroll: true });
  drawCharts(next);
}

function counterpartIn(form, control) {
  return [...form.elements].find((other) => {
    if (control.id) return other.id === control.id;
    return other.name === control.name && other.value === control.value;
  });
}

// In the browser's history, where they outlast a reload and a visit to another page.
function keepChoices(form) {
  const choices = new FormData(form);
  choices.delete(CSRF_FIELD);
  history.replaceState({ choices: [...choices] }, "");
}

function restoreChoices(form) {
  if (!history.state?.choices || "posted" in form.dataset) return;
  const choices = new FormData();
  choices.append(CSRF_FIELD, form.elements[CSRF_FIELD].value);
  for (const [name, value] of history.state.choices) choices.append(name, value);
  readAgain(form, choices);
}

function readAgainOnChoice(event) {
  const form = event.target.closest("[data-read-again]");
  if (!form || "quiet" in event.target.dataset) return;
  if (event.target.type !== "text") {
    readAgain(form);
    return;
  }
  latestReading?.abort();
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => readAgain(form), TYPING_PAUSE_MS);
}

function readAgainOnButton(event) {
  if (!event.target.matches("[data-read-again]")) return;
  if (event.submitter?.name === "confirm") {
    clearTimeout(typingTimer);
    latestReading?.abort();
    return;
  }
  event.preventDefault();
  readAgain(event.target, new FormData(event.target, event.submitter));
}

// In a spectrograph's wide sheet, the copper may be far to the right.
function showFirstValue(sheet) {
  const value = sheet.querySelector(".value-cell");
  if (!value) return;
  const beyond = value.getBoundingClientRect().right - sheet.getBoundingClientRect().right;
  // Nearer than that, the codes or sizes before it are worth more.
  if (beyond > value.offsetWidth) sheet.scrollLeft = beyond + sheet.clientWidth / 3;
}

// The menu of a phone, and forms that fold out of a page's head

function toggleOnClick(button) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") !== "true");
  });
}

function openFoldInAddress() {
  const fold = document.getElementById(location.hash.slice(1))?.closest("details");
  if (fold) fold.open = true;
}

function closeFoldOnEscape(event) {
  const fold = document.querySelector(".fold[open]");
  if (event.key !== "Escape" || !fold) return;
  fold.open = false;
  fold.querySelector("summary").focus();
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
document.addEventListener("keydown", closeFoldOnEscape);
addEventListener("hashchange", openFoldInAddress);
document.addEventListener("input", readAgainOnChoice);
document.addEventListener("submit", readAgainOnButton);
document.addEventListener("htmx:beforeOnLoad", holdReloadUnderOpenForm);

document.addEventListener("DOMContentLoaded", () => {
  drawCharts(document);
  document.addEventListener("htmx:afterSettle", () => drawCharts(document));
  document.querySelectorAll("[data-send-at-once]").forEach(sendOnChange);
  document.querySelectorAll("[data-menu]").forEach(toggleOnClick);
  openFoldInAddress();
  document.querySelectorAll("[data-copy]").forEach(copyOnClick);
  document.querySelectorAll("[data-read-again]").forEach(restoreChoices);
  document.querySelectorAll(".sheet").forEach(showFirstValue);
  document.querySelectorAll("[data-print]").forEach(printOnClick);
  document.querySelectorAll("[data-print-at-once]").forEach(printOnLoad);
  document.querySelectorAll("[data-guess-zone]").forEach(guessTimeZone);
});
