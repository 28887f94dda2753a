// Set-up on a real frame: dragging fills in the form's fields, and typing in them moves the boxes.
// The board is an SVG over the frame, whose coordinates are the frame's pixels.

// Anything smaller was a click, not a drag.
const SMALLEST_BOX_PX = 4;
const SCALE_DIGITS = 4;

function setAttributes(shape, values) {
  for (const [name, value] of Object.entries(values)) {
    shape.setAttribute(name, value || 0);
  }
}

// Set a field as if it had been typed, so that the boxes and the trial follow.
function fillIn(field, value) {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

// Give the frame's pixel under the pointer, or the nearest one if the pointer is outside.
function pixelAt(board, event) {
  const onScreen = board.getBoundingClientRect();
  const frame = board.viewBox.baseVal;
  const clamp = (share) => Math.min(Math.max(share, 0), 1);
  return {
    x: clamp((event.clientX - onScreen.x) / onScreen.width) * frame.width,
    y: clamp((event.clientY - onScreen.y) / onScreen.height) * frame.height,
  };
}

function wholePixelAt(board, event) {
  const { x, y } = pixelAt(board, event);
  return { x: Math.round(x), y: Math.round(y) };
}

// Keep a rectangle where its field's "X,Y,W,H" says.
function drawBoxOf(field, rectangle) {
  function draw() {
    const [x, y, width, height] = field.value.split(",").map(Number);
    setAttributes(rectangle, { x, y, width, height });
  }
  field.addEventListener("input", draw);
  draw();
}

// The chosen tool's value is the name of the field that a drag fills in.
function enableDragging(board, fields) {
  let start = null;
  board.addEventListener("pointerdown", (event) => {
    if (fields.tool.value === "scale") return;
    start = wholePixelAt(board, event);
    board.setPointerCapture(event.pointerId);
  });
  board.addEventListener("pointermove", (event) => {
    if (!start) return;
    const end = wholePixelAt(board, event);
    const width = Math.abs(end.x - start.x);
    const height = Math.abs(end.y - start.y);
    if (Math.min(width, height) < SMALLEST_BOX_PX) return;
    const box = [Math.min(start.x, end.x), Math.min(start.y, end.y), width, height];
    fillIn(fields[fields.tool.value], box.join(","));
  });
  board.addEventListener("lostpointercapture", () => {
    start = null;
  });
}

// Two clicked points, and how far they are apart, give the scale.
function enableScaling(board, fields) {
  let points = [];
  function setScale() {
    if (points.length < 2) return;
    const [first, second] = points;
    const apartPx = Math.hypot(second.x - first.x, second.y - first.y);
    const apartMm = Number(fields.apart.value.replace(",", "."));
    if (apartMm > 0 && apartPx > 0) {
      fillIn(fields.mm_per_px, Number((apartMm / apartPx).toPrecision(SCALE_DIGITS)));
    }
  }
  fields.apart.addEventListener("input", setScale);
  board.addEventListener("pointerdown", (event) => {
    if (fields.tool.value !== "scale") return;
    // A third click starts anew.
    if (points.length === 2) points = [];
    points.push(pixelAt(board, event));
    const first = points[0];
    const last = points.at(-1);
    const line = board.querySelector("line");
    setAttributes(line, { x1: first.x, y1: first.y, x2: last.x, y2: last.y });
    setScale();
  });
}

const board = document.querySelector(".board svg");
if (board) {
  const fields = board.closest("form").elements;
  drawBoxOf(fields.roi, board.querySelector(".roi"));
  drawBoxOf(fields.card, board.querySelector(".card-box"));
  enableDragging(board, fields);
  enableScaling(board, fields);
}
