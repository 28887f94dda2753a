// The zoom and the position of a picture in its window.

const MOST_ZOOM = 24;

export class Stage {
  zoom = 1;
  #left = 0;
  #top = 0;

  constructor(window, picture, onChange) {
    this.window = window;
    this.picture = picture;
    this.onChange = onChange;
  }

  // What lies under the point of the screen stays under it.
  zoomAt(screen, factor) {
    const box = this.window.getBoundingClientRect();
    const zoom = Math.min(Math.max(this.zoom * factor, 1), MOST_ZOOM);
    const x = screen.x - box.left;
    const y = screen.y - box.top;
    this.#left = x - ((x - this.#left) * zoom) / this.zoom;
    this.#top = y - ((y - this.#top) * zoom) / this.zoom;
    this.zoom = zoom;
    this.panBy(0, 0);
  }

  panBy(right, down) {
    const { clientWidth, clientHeight } = this.window;
    this.#left = Math.max(Math.min(this.#left + right, 0), clientWidth * (1 - this.zoom));
    this.#top = Math.max(Math.min(this.#top + down, 0), clientHeight * (1 - this.zoom));
    this.picture.style.transform = `translate(${this.#left}px, ${this.#top}px) scale(${this.zoom})`;
    this.picture.style.setProperty("--zoom", this.zoom);
    this.onChange();
  }

  // Gives a point of the screen in shares of the picture's width and height.
  shareAt(screen) {
    const box = this.picture.getBoundingClientRect();
    return [(screen.x - box.left) / box.width, (screen.y - box.top) / box.height];
  }

  get middle() {
    const box = this.window.getBoundingClientRect();
    return { x: box.left + box.width / 2, y: box.top + box.height / 2 };
  }
}
