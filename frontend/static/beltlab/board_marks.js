// Polygons, rectangles, balls and rulers. Their fields hold all the state, as the commands' text:
// an optional kind, points as "X,Y", then sizes in mm, with a semicolon between two marks.

const CORNERS = 4;
const ENDS = 2;
const MOST_OBJECTS = 2;

function read(text) {
  return text.split(";").filter((part) => part.trim()).map((part) => {
    const words = part.trim().split(/\s+/);
    return {
      kind: words.find((word) => /^[a-z]+$/.test(word)),
      points: words.filter((word) => /^[\d.]+,[\d.]+$/.test(word)),
      sizes: words.filter((word) => /^[\d.]+$/.test(word)),
    };
  });
}

function write(marks) {
  const texts = marks.filter(({ points }) => points.length).map(({ kind, points, sizes }) => {
    return [kind, ...points, ...sizes].filter(Boolean).join(" ");
  });
  return texts.join("; ");
}

// Each of these gives a field's new text.

export function withPoint(text, tool, { x, y }, sizes) {
  let marks = read(text);
  const kind = tool === "ball" || tool === "ruler" ? tool : undefined;
  // A point beyond what is needed starts anew.
  if (tool === "rectangle" && marks[0]?.points.length >= CORNERS) marks = [];
  if (kind && marks[MOST_OBJECTS - 1]?.points.length >= ENDS) marks = [];
  if (!marks.length || (kind && marks.at(-1).points.length >= ENDS)) marks.push({ points: [] });
  const last = marks.at(-1);
  Object.assign(last, { kind, sizes, points: [...last.points, `${x},${y}`] });
  return write(marks);
}

export function withoutLastPoint(text) {
  const marks = read(text);
  marks.at(-1)?.points.pop();
  return write(marks);
}

// Earlier marks follow the last one, unless they have another size.
export function withSizes(text, sizes) {
  const marks = read(text);
  const before = String(marks.at(-1)?.sizes);
  for (const mark of marks) {
    if (String(mark.sizes) === before) mark.sizes = sizes;
  }
  return write(marks);
}

// Give the SVG path of a field's marks, with a small ring of that radius round each point.
export function pathOf(text, ringPx) {
  const circle = (x, y, r) => `M${x - r},${y}a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`;
  let path = "";
  for (const { kind, points } of read(text)) {
    if (!points.length) continue;
    const places = points.map((point) => point.split(",").map(Number));
    path += `M${points.join(" ")}Z`;
    for (const [x, y] of places) path += circle(x, y, ringPx);
    if (kind === "ball" && places.length === ENDS) {
      const [[x1, y1], [x2, y2]] = places;
      path += circle((x1 + x2) / 2, (y1 + y2) / 2, Math.hypot(x2 - x1, y2 - y1) / 2);
    }
  }
  return path;
}
