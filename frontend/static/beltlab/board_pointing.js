// Pointing at the frame's pixels on the board, by mouse, touch or keyboard, and zooming it.

const KEY_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEPS_ACROSS = 60;
const CROSS_SHARE = 0.04;

const clamp = (value, most) => Math.min(Math.max(value, 0), most);

// Give the frame's pixel under the pointer, or the nearest one if the pointer is outside.
export function pixelAt(svg, event) {
  const onScreen = svg.getBoundingClientRect();
  const frame = svg.viewBox.baseVal;
  return {
    x: Math.round(clamp((event.clientX - onScreen.x) / onScreen.width, 1) * frame.width),
    y: Math.round(clamp((event.clientY - onScreen.y) / onScreen.height, 1) * frame.height),
  };
}

// Call `place` with each point that is clicked, tapped or entered, and `takeBack` for the last.
export function enablePointing(board, fields, { place, takeBack }) {
  const svg = board.querySelector("svg");
  const frame = svg.viewBox.baseVal;
  const view = board.parentElement;
  let cross = { x: Math.round(frame.width / 2), y: Math.round(frame.height / 2) };

  function moveCross(point) {
    cross = point;
    const arm = CROSS_SHARE * frame.width;
    const shape = `M${cross.x - arm},${cross.y}h${2 * arm}M${cross.x},${cross.y - arm}v${2 * arm}`;
    svg.querySelector(".crosshair").setAttribute("d", shape);
    fields.board_place.value = `${cross.x},${cross.y}`;
  }
  function scrollToCross() {
    view.scrollLeft = (cross.x / frame.width) * board.offsetWidth - view.clientWidth / 2;
    view.scrollTop = (cross.y / frame.height) * board.offsetHeight - view.clientHeight / 2;
  }

  // A finger that scrolls a zoomed photo makes no click.
  board.addEventListener("click", (event) => {
    moveCross(pixelAt(svg, event));
    place(cross);
  });
  board.addEventListener("keydown", (event) => {
    if (event.key in KEY_STEPS) {
      const [right, down] = KEY_STEPS[event.key];
      const stepPx = event.shiftKey ? 1 : Math.ceil(frame.width / STEPS_ACROSS);
      const x = clamp(cross.x + right * stepPx, frame.width);
      moveCross({ x, y: clamp(cross.y + down * stepPx, frame.height) });
      scrollToCross();
    } else if (event.key === "Enter" || event.key === " ") {
      place(cross);
    } else if (event.key === "Backspace") {
      takeBack();
    } else {
      return;
    }
    event.preventDefault();
  });
  fields.take_back.addEventListener("click", takeBack);
  fields.board_zoom.addEventListener("change", () => {
    board.style.width = `${100 * fields.board_zoom.value}%`;
    scrollToCross();
  });
  // Unzoomed, all of the photo is in sight. The window is 80vh high at most.
  view.style.maxWidth = `max(20rem, ${(79 * frame.width) / frame.height}vh)`;
  moveCross(cross);
}
