// The keyboard on a stage: the arrows move a cross, and Enter clicks where it is.

const STEP_PX = 8;
const LONG_STEP_PX = 48;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0 };

// Gives the letter of a key that is meant for the picture, wherever the focus is.
export function shortcutOf(event) {
  const isTyping = event.target.matches("input:not([type=radio]), textarea, select");
  const isCommand = (event.ctrlKey || event.metaKey) && event.key !== "z";
  return isTyping || isCommand || event.altKey ? "" : event.key.toLowerCase();
}

export function listenToKeys(stage, cross, tool) {
  // In shares of the window, so that it stays put when that changes its size.
  let across = 0.5;
  let down = 0.5;

  function move([right, lower], stepPx) {
    const { clientWidth, clientHeight } = stage.window;
    const x = across * clientWidth + right * stepPx;
    const y = down * clientHeight + lower * stepPx;
    const insideX = Math.min(Math.max(x, 1), clientWidth - 1);
    const insideY = Math.min(Math.max(y, 1), clientHeight - 1);
    // At the window's edge, the picture moves instead.
    stage.panBy(insideX - x, insideY - y);
    across = insideX / clientWidth;
    down = insideY / clientHeight;
    cross.style.left = `${100 * across}%`;
    cross.style.top = `${100 * down}%`;
  }

  function place() {
    const box = stage.window.getBoundingClientRect();
    return { x: box.left + across * box.width, y: box.top + down * box.height };
  }

  stage.window.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) move(ARROWS[event.key], event.shiftKey ? LONG_STEP_PX : STEP_PX);
    else if (event.key in ZOOMS) stage.zoomAt(place(), ZOOMS[event.key]);
    else if (event.key === "Enter" || event.key === " ") tool().click(place());
    else return;
    cross.hidden = false;
    cross.scrollIntoView({ block: "nearest" });
    event.preventDefault();
  });
  stage.window.addEventListener("pointerdown", () => (cross.hidden = true));
}
