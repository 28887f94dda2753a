// Mouse, pen and touch on a stage: a click, a drag, and two fingers that zoom and pan.
// `tool()` gives what is listening now. One with `stroke` takes drags; otherwise they pan.

const CLICK_WITHIN_PX = 6;
const WHEEL_ZOOM = 1 / 400;

export function listenToPointers(stage, tool) {
  const down = new Map();
  let path = [];
  let isStroke = false;

  stage.window.addEventListener("pointerdown", (event) => {
    if (event.button === 2) return;
    stage.window.setPointerCapture(event.pointerId);
    down.set(event.pointerId, placeOf(event));
    path = down.size === 1 ? [placeOf(event)] : [];
    isStroke = down.size === 1 && event.button === 0 && !event.shiftKey && Boolean(tool().stroke);
    if (down.size > 1) tool().trace?.([]);
  });

  stage.window.addEventListener("pointermove", (event) => {
    const before = down.get(event.pointerId);
    if (!before) return;
    const now = placeOf(event);
    down.set(event.pointerId, now);
    if (path.length) path.push(now);
    const other = [...down.values()].find((place) => place !== now);
    if (other) {
      stage.zoomAt(other, distance(now, other) / (distance(before, other) || 1));
      stage.panBy((now.x - before.x) / 2, (now.y - before.y) / 2);
    } else if (!isStroke) {
      stage.panBy(now.x - before.x, now.y - before.y);
    } else if (!isClick(path)) {
      tool().trace(path);
    }
  });

  stage.window.addEventListener("pointerup", (event) => {
    if (!down.delete(event.pointerId) || !path.length) return;
    if (isClick(path)) tool().click(path[0]);
    else if (isStroke) tool().stroke(path);
    path = [];
  });

  stage.window.addEventListener("pointercancel", (event) => {
    down.delete(event.pointerId);
    path = [];
    tool().trace?.([]);
  });

  // Until the picture has been clicked, the wheel goes on scrolling the page.
  stage.window.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && document.activeElement !== stage.window) return;
    event.preventDefault();
    stage.zoomAt(placeOf(event), Math.exp(-event.deltaY * WHEEL_ZOOM));
  });
}

const placeOf = (event) => ({ x: event.clientX, y: event.clientY });
const distance = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);
const isClick = (path) => path.every((place) => distance(place, path[0]) < CLICK_WITHIN_PX);
