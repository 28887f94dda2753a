// Set-up on a real frame: dragging fills in the form's fields, and typing in them moves the boxes.
const board = document.querySelector(".board svg");
if (board) {
  const fields = board.closest("form").elements;
  const boxes = { roi: board.querySelector(".roi"), card: board.querySelector(".card-box") };
  const { width, height } = board.viewBox.baseVal;
  let corner = null;
  let points = [];

  const place = (shape, names, values) => names.forEach((name, index) => shape.setAttribute(name, values[index] || 0));
  const fill = (name, value) => {
    fields[name].value = value;
    fields[name].dispatchEvent(new Event("input", { bubbles: true }));
  };
  const pixelAt = (event) => {
    const shown = board.getBoundingClientRect();
    const within = (share, side) => Math.min(Math.max(share, 0), 1) * side;
    return [within((event.clientX - shown.x) / shown.width, width), within((event.clientY - shown.y) / shown.height, height)];
  };
  const setScale = () => {
    const apart = Number(fields.apart.value.replace(",", "."));
    const pixels = points.length === 2 && Math.hypot(points[1][0] - points[0][0], points[1][1] - points[0][1]);
    if (apart > 0 && pixels) fill("mm_per_px", Number((apart / pixels).toPrecision(4)));
  };

  for (const [name, box] of Object.entries(boxes)) {
    const draw = () => place(box, ["x", "y", "width", "height"], fields[name].value.split(",").map(Number));
    fields[name].addEventListener("input", draw);
    draw();
  }
  fields.apart.addEventListener("input", setScale);
  board.addEventListener("pointerdown", (event) => {
    if (fields.tool.value !== "scale") {
      corner = pixelAt(event).map(Math.round);
      return board.setPointerCapture(event.pointerId);
    }
    points = [...(points.length === 1 ? points : []), pixelAt(event)];
    place(board.querySelector("line"), ["x1", "y1", "x2", "y2"], [...points[0], ...points.at(-1)]);
    setScale();
  });
  board.addEventListener("pointermove", (event) => {
    if (!corner) return;
    const [x, y] = pixelAt(event).map(Math.round);
    const box = [Math.min(x, corner[0]), Math.min(y, corner[1]), Math.abs(x - corner[0]), Math.abs(y - corner[1])];
    if (Math.min(box[2], box[3]) >= 4) fill(fields.tool.value, box.join(","));
  });
  board.addEventListener("lostpointercapture", () => (corner = null));
}
