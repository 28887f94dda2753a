// Zooms a chart over time: by a drag across it, or by its buttons. See charts/zooming.py.

const PARAMETER = "zoomed";
const LEAST_DRAG_PX = 12;
const SHORTEST_MS = 10 * 60 * 1000;

class Zoom {
  constructor(chart, view) {
    this.chart = chart;
    this.view = view;
    this.tools = chart.querySelector(".zoom");
    this.whole = this.shown;
    this.tools.hidden = false;
    this.tools.addEventListener("click", (event) => this.press(event.target.dataset.zoom));
    chart.querySelector("div").addEventListener("pointerdown", (event) => this.drag(event));
    this.showTools(false);
  }

  // The two ends of the time axis. They are the plant's wall clock, passed off as UTC.
  get shown() {
    return this.view.scale("x").domain().map(Number);
  }

  press(action) {
    const [start, end] = this.shown;
    const half = (end - start) / 2;
    if (action === "all") this.show(...this.whole);
    if (action === "in") this.show(start + half, end);
    if (action === "out") this.show(start - half, end + half);
    if (action === "earlier") this.show(start - half, end - half);
    if (action === "later") this.show(start + half, end + half);
  }

  // Shows that time, or as much time from as near to it as the chart has.
  async show(start, end) {
    const [first, last] = this.whole;
    const length = Math.max(end - start, SHORTEST_MS);
    const isZoomed = length < last - first - 1;
    const from = Math.min(Math.max(start, first), last - length);
    await this.view.signal(PARAMETER, isZoomed ? [from, from + length] : null).runAsync();
    this.showTools(isZoomed);
  }

  showTools(isZoomed) {
    this.tools.querySelector("[data-while=whole]").hidden = isZoomed;
    this.tools.querySelector("[data-while=zoomed]").hidden = !isZoomed;
    for (const action of ["earlier", "later", "out"]) {
      this.tools.querySelector(`[data-zoom=${action}]`).ariaDisabled = !isZoomed;
    }
    const link = this.tools.querySelector("[data-these-days]");
    if (!link) return;
    const [since, until] = this.shown.map((time) => new Date(time).toISOString().slice(0, 10));
    link.search = new URLSearchParams({ since, until });
  }

  drag(down) {
    if (down.button !== 0) return;
    const brush = document.createElement("span");
    brush.className = "zoom-brush";
    const dragging = new AbortController();
    const { signal } = dragging;
    const stop = () => {
      dragging.abort();
      brush.remove();
    };
    const isDrag = (event) => Math.abs(event.clientX - down.clientX) >= LEAST_DRAG_PX;
    const move = (event) => {
      if (isDrag(event)) this.placeBrush(brush, down.clientX, event.clientX);
    };
    const release = (event) => {
      stop();
      if (!isDrag(event)) return;
      swallowClick();
      const times = [this.timeAt(down.clientX), this.timeAt(event.clientX)];
      this.show(Math.min(...times), Math.max(...times));
    };
    addEventListener("pointermove", move, { signal });
    addEventListener("pointerup", release, { signal });
    addEventListener("pointercancel", stop, { signal });
  }

  // Where in the window the area between the axes lies.
  get area() {
    const { left, top } = this.chart.querySelector("svg").getBoundingClientRect();
    const [x, y] = this.view.origin();
    const padding = this.view.padding();
    const width = this.view.width();
    return new DOMRect(left + padding.left + x, top + padding.top + y, width, this.view.height());
  }

  withinArea(x) {
    const { left, right } = this.area;
    return Math.min(Math.max(x, left), right);
  }

  timeAt(x) {
    return Number(this.view.scale("x").invert(this.withinArea(x) - this.area.left));
  }

  placeBrush(brush, fromX, toX) {
    const figure = this.chart.getBoundingClientRect();
    const ends = [this.withinArea(fromX), this.withinArea(toX)];
    brush.style.left = `${Math.min(...ends) - figure.left}px`;
    brush.style.width = `${Math.abs(ends[1] - ends[0])}px`;
    brush.style.top = `${this.area.top - figure.top}px`;
    brush.style.height = `${this.area.height}px`;
    this.chart.append(brush);
  }
}

// A drag ends with a click, which would open the point under it.
function swallowClick() {
  const swallow = (event) => event.stopPropagation();
  addEventListener("click", swallow, { capture: true });
  setTimeout(() => removeEventListener("click", swallow, { capture: true }));
}

document.addEventListener("drawing", async ({ target, detail }) => {
  if (!target.querySelector(".zoom")) return;
  const { view } = await detail;
  new Zoom(target, view);
});

// A chart that was drawn in a closed fold has yet to learn its width.
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (target.open && target.querySelector(".plot")) dispatchEvent(new Event("resize"));
  },
  { capture: true },
);
