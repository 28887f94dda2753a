// The editor's tools. Each takes a click or a drag on the viewer, and makes an edit of it.

import { Edits } from "./edits.js";

const MOST_POINTS = 500;
const CLOSES_WITHIN_PX = 12;

await customElements.whenDefined("frame-viewer");
const form = document.querySelector("#editor");
const viewer = form.querySelector("frame-viewer");
const curve = form.querySelector("#curve");
const edits = new Edits(form, { onOutcome: showOutcome, onError: showError });
// The points of a tool that needs several clicks, in pixels of the region.
let clicked = [];
let firstClick = null;
let hasSam = "sam" in form.dataset;
let isSaved = false;

function showOutcome(outcome) {
  viewer.show(outcome);
  viewer.say("");
  viewer.mark(clicked);
  curve.innerHTML = outcome.curve;
  drawCharts(curve);
  form.elements.undo.disabled = !edits.list.length;
  form.elements.save.disabled = !edits.list.length;
}

function showError(words) {
  viewer.say(words);
  viewer.mark(clicked);
}

function setClicked(points) {
  clicked = points;
  viewer.mark(points);
  form.elements.finish.hidden = points.length < 3;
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
    edits.addStoneAt(point);
  } else if (tool === "add" || tool === "draw") {
    addCorner(point, screen);
  } else {
    setClicked([...clicked, point]);
    const needsTwo = tool === "split" || tool === "join";
    if (!needsTwo || clicked.length === 2) finish();
  }
}

function addCorner(point, screen) {
  if (!clicked.length) firstClick = screen;
  const fromStartPx = Math.hypot(screen.x - firstClick.x, screen.y - firstClick.y);
  if (clicked.length >= 3 && fromStartPx < CLOSES_WITHIN_PX) finish();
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
  else if (edits.list.length) edits.undo();
}

function onKey(event) {
  if (event.target.matches("input:not([type=radio]), textarea") || event.altKey) return;
  const isCommand = event.ctrlKey || event.metaKey;
  const tool = form.querySelector(`[name=tool][data-key="${CSS.escape(event.key)}"]`);
  if (event.key === "z") undo();
  else if (isCommand) return;
  else if (event.key === "Escape") setClicked([]);
  else if (event.key === "c" && clicked.length >= 3) finish();
  else if (tool) tool.click();
  else return;
  event.preventDefault();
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
// A server without SAM's weights says so here, and outlines are then drawn.
if (hasSam) hasSam = Boolean(await edits.prepareSam());
form.toggleAttribute("data-ready", true);
