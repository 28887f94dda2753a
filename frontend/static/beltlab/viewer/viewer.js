// <frame-viewer>: a frame under its overlay, with a legend, a scale bar, zoom and a flip to the photo.

import { listenToKeys, shortcutOf } from "./keys.js";
import { listenToPointers } from "./pointers.js";
import { Stage } from "./stage.js";

class FrameViewer extends HTMLElement {
  // The size of the region in pixels and its scale, once the overlay has come.
  #region = null;
  // An editor puts its own in.
  tool = { click: (screen) => this.#lookAt(screen) };

  connectedCallback() {
    this.stage = new Stage(this.part("window"), this.part("picture"), () => this.#drawScaleBar());
    listenToPointers(this.stage, () => this.tool);
    listenToKeys(this.stage, this.part("cross"), () => this.tool);
    for (const button of this.querySelectorAll("[data-zoom]")) {
      const factor = Number(button.dataset.zoom);
      button.addEventListener("click", () => this.stage.zoomAt(this.stage.middle, factor));
    }
    this.part("flip").addEventListener("click", () => this.#flip());
    document.addEventListener("keydown", this.#flipOnKey);
    new ResizeObserver(() => this.stage.panBy(0, 0)).observe(this.stage.window);
    if (this.dataset.overlay) this.#load();
  }

  disconnectedCallback() {
    document.removeEventListener("keydown", this.#flipOnKey);
  }

  part(name) {
    return this.querySelector(`[data-part=${name}]`);
  }

  say(words) {
    this.part("words").textContent = words;
  }

  // Gives a point of the screen in pixels of the region.
  pointAt(screen) {
    const [across, down] = this.stage.shareAt(screen);
    return [across * this.#region.width, down * this.#region.height].map((px) => +px.toFixed(1));
  }

  screenPxBetween([x, y], [otherX, otherY]) {
    const shownPx = this.stage.window.clientWidth * this.stage.zoom;
    return (Math.hypot(x - otherX, y - otherY) * shownPx) / this.#region.width;
  }

  get isReady() {
    return this.#region !== null;
  }

  show({ width, height, mmPerPx, scaleUnit, legend, overlay }) {
    this.#region = { width, height, mmPerPx, scaleUnit };
    this.stage.window.style.setProperty("--aspect", width / height);
    this.part("overlay").src = overlay;
    this.part("overlay").hidden = false;
    this.part("marks").setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.part("legend").replaceChildren(...legend.map(legendItem));
    this.#drawScaleBar();
  }

  // Draws a line through points of the region, with a dot on the last.
  mark(points) {
    const line = points.length ? `M${points.join("L")}` : "";
    const [path, dots] = this.part("marks").children;
    path.setAttribute("d", line);
    dots.setAttribute("d", points.length ? `M${points[0]}h0M${points.at(-1)}h0` : "");
  }

  async #load() {
    const overlay = await this.#ask({});
    if (!overlay) return;
    this.show(overlay);
    this.say("");
  }

  async #lookAt(screen) {
    if (!this.isReady) return;
    const [x, y] = this.pointAt(screen);
    this.mark([[x, y]]);
    const found = await this.#ask({ x, y });
    if (found) this.say(found.words);
  }

  async #ask(query) {
    const address = new URL(this.dataset.overlay, location.href);
    for (const [name, value] of Object.entries(query)) address.searchParams.set(name, value);
    const response = await fetch(address, { redirect: "error" }).catch(() => null);
    if (response?.ok) return response.json();
    this.say(this.dataset.failed);
    return null;
  }

  #flipOnKey = (event) => {
    if (shortcutOf(event) === "b" && !event.repeat) this.#flip();
  };

  #flip() {
    const isBare = this.classList.toggle("bare");
    this.part("flip").setAttribute("aria-pressed", isBare);
  }

  #drawScaleBar() {
    const bar = this.part("scale");
    const shownPx = this.stage.window.clientWidth * this.stage.zoom;
    bar.hidden = !this.#region?.mmPerPx || !shownPx;
    if (bar.hidden) return;
    const mmPerScreenPx = (this.#region.mmPerPx * this.#region.width) / shownPx;
    const mostMm = (mmPerScreenPx * this.stage.window.clientWidth) / 3;
    const decadeMm = 10 ** Math.floor(Math.log10(mostMm));
    const lengthMm = [5, 2, 1].map((step) => step * decadeMm).find((mm) => mm <= mostMm);
    bar.style.width = `${lengthMm / mmPerScreenPx}px`;
    bar.textContent = `${+lengthMm.toPrecision(1)} ${this.#region.scaleUnit}`;
  }
}

function legendItem({ name, colour, striped }) {
  const swatch = document.createElement("i");
  swatch.style.backgroundColor = colour;
  swatch.classList.toggle("striped", striped);
  const item = document.createElement("li");
  item.append(swatch, name);
  return item;
}

customElements.define("frame-viewer", FrameViewer);
