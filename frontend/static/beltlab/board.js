// Set-up on a real frame: marking fills in the form's fields, and typing in them moves the marks.
// The board is an SVG over the frame, whose coordinates are the frame's pixels.

import { pathOf, withPoint, withSizes, withoutLastPoint } from "./board_marks.js";
import { enablePointing, pixelAt } from "./board_pointing.js";

// Anything smaller was a click, not a drag.
const SMALLEST_BOX_PX = 4;
const SCALE_DIGITS = 4;
const RING_SHARE = 0.006;
const BOXES = ["roi", "card"];
const FIELD_OF_TOOL = {
  polygon: "polygon",
  rectangle: "rectangle",
  ball: "known_objects",
  ruler: "known_objects",
};
// The fields that each takes the place of.
const DISPLACED = {
  roi: ["polygon"],
  polygon: ["roi"],
  mm_per_px: ["rectangle", "known_objects"],
  rectangle: ["mm_per_px", "mm_per_px_along", "known_objects"],
  known_objects: ["mm_per_px", "mm_per_px_along", "rectangle"],
};

const board = document.querySelector(".board");
const svg = board.querySelector("svg");
const form = board.closest("form");
const fields = form.elements;
const ringPx = RING_SHARE * svg.viewBox.baseVal.width;

function setAttributes(shape, values) {
  for (const [name, value] of Object.entries(values)) {
    shape.setAttribute(name, value || 0);
  }
}

// Set a field as if it had been typed, so that the marks and the trial follow.
function fillIn(name, value) {
  if (!fields[name] || fields[name].value === value) return;
  fields[name].value = value;
  fields[name].dispatchEvent(new Event("input", { bubbles: true }));
  if (value) DISPLACED[name]?.forEach((other) => fillIn(other, ""));
}

function keepDrawn(name, draw) {
  if (!fields[name]) return;
  fields[name].addEventListener("input", () => draw(fields[name].value));
  draw(fields[name].value);
}

function drawBox(rectangle, text) {
  const [x, y, width, height] = text.split(",").map(Number);
  setAttributes(rectangle, { x, y, width, height });
}

// The chosen tool's value is the name of the field that a drag fills in.
function enableDragging() {
  let start = null;
  const followTool = () => board.classList.toggle("drags", BOXES.includes(fields.tool.value));
  form.addEventListener("change", followTool);
  followTool();
  board.addEventListener("pointerdown", (event) => {
    if (!BOXES.includes(fields.tool.value)) return;
    start = pixelAt(svg, event);
    board.setPointerCapture(event.pointerId);
  });
  board.addEventListener("pointermove", (event) => {
    if (!start) return;
    const end = pixelAt(svg, event);
    const width = Math.abs(end.x - start.x);
    const height = Math.abs(end.y - start.y);
    if (Math.min(width, height) < SMALLEST_BOX_PX) return;
    const box = [Math.min(start.x, end.x), Math.min(start.y, end.y), width, height];
    fillIn(fields.tool.value, box.join(","));
  });
  board.addEventListener("lostpointercapture", () => {
    start = null;
  });
}

const typedMm = (field) => field.value.trim().replace(",", ".");

// Two clicked points, and how far they are apart, give the scale.
const SCALE_TOOLS = ["scale", "along"];
let scalePoints = [];
function setScale() {
  const text = scalePoints.map(({ x, y }) => `${x},${y}`).join(" ");
  svg.querySelector(".scale").setAttribute("d", pathOf(text, ringPx));
  const apartMm = Number(typedMm(fields.apart));
  if (scalePoints.length < 2 || !(apartMm > 0)) return;
  const acrossPx = Math.abs(scalePoints[1].x - scalePoints[0].x);
  const downPx = Math.abs(scalePoints[1].y - scalePoints[0].y);
  const across = Number(typedMm(fields.mm_per_px));
  const along = Number(typedMm(fields.mm_per_px_along));
  // A line camera has a scale for each direction, and the points set only the one they lie in.
  const restOf = (otherMm) => Math.sqrt(apartMm ** 2 - otherMm ** 2);
  if (fields.tool.value === "along" || (along && downPx > acrossPx)) {
    fillInScale("mm_per_px_along", restOf(acrossPx * across) / downPx);
  } else if (along) {
    fillInScale("mm_per_px", restOf(downPx * along) / acrossPx);
  } else {
    fillInScale("mm_per_px", apartMm / Math.hypot(acrossPx, downPx));
  }
}

function fillInScale(name, mmPerPx) {
  if (Number.isFinite(mmPerPx)) fillIn(name, String(Number(mmPerPx.toPrecision(SCALE_DIGITS))));
}

function sizesFor(tool) {
  if (tool === "polygon") return [];
  return (tool === "rectangle" ? [fields.apart, fields.apart_next] : [fields.apart]).map(typedMm);
}

// Change what the chosen tool has marked: the two points of the scale, or the text of its field.
function change(ofScale, ofText) {
  const tool = fields.tool.value;
  const name = FIELD_OF_TOOL[tool];
  if (name) fillIn(name, ofText(fields[name].value, tool));
  if (!SCALE_TOOLS.includes(tool)) return;
  scalePoints = ofScale(scalePoints);
  setScale();
}

keepDrawn("roi", (text) => drawBox(svg.querySelector(".roi"), text));
keepDrawn("card", (text) => drawBox(svg.querySelector(".card-box"), text));
for (const name of new Set(Object.values(FIELD_OF_TOOL))) {
  keepDrawn(name, (text) => svg.querySelector(`.${name}`).setAttribute("d", pathOf(text, ringPx)));
}
// Points that were set for one direction must not give the other its scale.
form.addEventListener("change", (event) => {
  if (event.target.name !== "tool") return;
  scalePoints = [];
  setScale();
});
enableDragging();
enablePointing(board, fields, {
  place: (point) => change(
    // A third click starts anew.
    (points) => (points.length === 1 ? [...points, point] : [point]),
    (text, tool) => withPoint(text, tool, point, sizesFor(tool)),
  ),
  takeBack: () => change((points) => points.slice(0, -1), withoutLastPoint),
});
for (const field of [fields.apart, fields.apart_next]) {
  // Enter says that the size is typed. It must not save the form.
  field?.addEventListener("keydown", (event) => {
    if (event.key === "Enter") event.preventDefault();
  });
  field?.addEventListener("input", () => {
    // A size that is typed after the polygon is still the objects'.
    if (fields.tool.value === "polygon") {
      fillIn("known_objects", withSizes(fields.known_objects.value, sizesFor("ball")));
    }
    change((points) => points, (text, tool) => withSizes(text, sizesFor(tool)));
  });
}
