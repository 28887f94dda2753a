// The editor's tools. Each takes a click or a drag on the viewer, and makes an edit of it.

import { Edits } from "./edits.js";
import { shortcutOf } from "./keys.js";

const MOST_POINTS = 500;
const CLOSES_WITHIN_PX = 12;

await customElements.whenDefined("frame-viewer");
const form = document.querySelector("#editor");
const viewer = form.querySelector("frame-viewer");
const curve = form.querySelector("#curve");
const edits = new Edits(form, { onOutcome: showOutcome, onError: showError });
// The points of a tool that needs several clicks, in pixels of the region.
let clicked = [];
const hasSam = "sam" in form.dataset;
let isSaved = false;

function showOutcome(outcome) {
  viewer.show(outcome);
  viewer.say("");
  setClicked(clicked);
  curve.innerHTML = outcome.curve;
  drawCharts(curve);
  form.elements.save.disabled = !edits.list.length && form.dataset.withdrawn === "0";
}

function showError(words) {
  viewer.say(words);
  viewer.part("words").scrollIntoView({ block: "nearest" });
  viewer.mark(clicked);
}

function setClicked(points) {
  clicked = points;
  viewer.mark(points);
  form.elements.finish.disabled = points.length < 3;
  form.elements.undo.disabled = !points.length && !edits.list.length;
}

function finish() {
  const points = clicked;
  setClicked([]);
  edits.add(form.elements.tool.value.replace("draw", "add"), points);
}

async function click(screen) {
  if (!viewer.isReady) return;
  const tool = form.elements.tool.value;
  const point = viewer.pointAt(screen);
  if (tool === "look") {
    viewer.mark([point]);
    const found = await edits.lookAt(point);
    if (found) viewer.say(found.words);
  } else if (tool === "add" && hasSam) {
    viewer.mark([point]);
    viewer.say(form.dataset.samWorks);
    edits.addStoneAt(point);
  } else if (tool === "add" || tool === "draw") {
    addCorner(point);
  } else {
    setClicked([...clicked, point]);
    const needsTwo = tool === "split" || tool === "join";
    if (!needsTwo || clicked.length === 2) finish();
  }
}

function addCorner(point) {
  if (clicked.length >= 3 && viewer.screenPxBetween(point, clicked[0]) < CLOSES_WITHIN_PX) finish();
  else setClicked([...clicked, point]);
}

function pointsOf(path) {
  const step = Math.ceil(path.length / MOST_POINTS);
  const kept = path.filter((_, index) => index % step === 0 || index === path.length - 1);
  return viewer.isReady ? kept.map((screen) => viewer.pointAt(screen)) : [];
}

function stroke(path) {
  clicked = pointsOf(path);
  if (clicked.length) finish();
}

function chooseTool() {
  setClicked([]);
  const isLooking = form.elements.tool.value === "look";
  viewer.tool = isLooking ? { click } : { click, stroke, trace: (path) => viewer.mark(pointsOf(path)) };
  form.querySelector("#hint").textContent = form.querySelector("[name=tool]:checked").dataset.hint;
}

function undo() {
  if (clicked.length) setClicked(clicked.slice(0, -1));
  else edits.undo();
}

function onKey(event) {
  const key = shortcutOf(event);
  const tool = form.querySelector(`[name=tool][data-key="${CSS.escape(key)}"]`);
  if (key === "z") undo();
  else if (key === "escape") setClicked([]);
  else if (key === "c" && clicked.length >= 3) finish();
  else if (tool) takeTool(tool);
  else if (key === "enter" && event.target.name === "tool") takeTool(event.target);
  else return;
  event.preventDefault();
}

// The picture gets the focus, so that the arrows and Enter work it at once.
function takeTool(tool) {
  tool.click();
  viewer.part("window").focus();
}

// The server has said that it lacks SAM's weights, so Draw takes the place of Add.
function doWithoutSam() {
  const add = form.querySelector("[name=tool][value=add]");
  if (add.checked) form.querySelector("[name=tool][value=draw]").click();
  add.closest("label").remove();
  viewer.say(form.dataset.samLacks);
}

async function save(event) {
  event.preventDefault();
  const saved = await edits.save();
  if (!saved) return;
  isSaved = true;
  location.assign(saved.next);
}

form.addEventListener("change", chooseTool);
form.addEventListener("submit", save);
form.elements.undo.addEventListener("click", undo);
form.elements.finish.addEventListener("click", finish);
document.addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => edits.list.length && !isSaved && event.preventDefault());
chooseTool();
await edits.load();
if (hasSam && !(await edits.prepareSam())) doWithoutSam();
form.toggleAttribute("data-ready", true);
