// The list of edits, kept in step with the server. One request is under way at a time.

// From the cookie, which is renewed when someone signs in again on another tab.
const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];

export class Edits {
  list = [];
  #queue = Promise.resolve();

  constructor(form, { onOutcome, onError }) {
    this.form = form;
    this.onOutcome = onOutcome;
    this.onError = onError;
  }

  load() {
    return this.#change(() => ({ edits: this.list }));
  }

  add(tool, points) {
    return this.#change(() => ({ edits: [...this.list, { tool, points }] }));
  }

  addStoneAt(point) {
    return this.#change(() => ({ edits: this.list, stone_at: point }));
  }

  undo() {
    return this.#change(() => ({ edits: this.list.slice(0, -1) }));
  }

  lookAt(point) {
    return this.#inTurn(() => this.#post(this.form.dataset.try, { edits: this.list, look_at: point }));
  }

  save() {
    return this.#inTurn(() => this.#post(this.form.action, { edits: this.list }));
  }

  // Beside the queue, so that the other tools need not wait for it.
  prepareSam() {
    return this.#post(this.form.dataset.try, { prepare: true });
  }

  // An edit that the server refuses never joins the list.
  #change(request) {
    return this.#inTurn(async () => {
      const outcome = await this.#post(this.form.dataset.try, request());
      if (!outcome) return;
      this.list = outcome.edits;
      this.onOutcome(outcome);
    });
  }

  #inTurn(step) {
    this.form.setAttribute("aria-busy", "true");
    const turn = this.#queue.then(step).finally(() => {
      if (this.#queue === turn) this.form.removeAttribute("aria-busy");
    });
    this.#queue = turn;
    return turn;
  }

  async #post(address, fields) {
    const { base, withdrawn, setup, gone, failed } = this.form.dataset;
    const start = { base: Number(base), withdrawn: Number(withdrawn), setup: Number(setup) };
    try {
      const response = await fetch(address, {
        method: "POST",
        headers: { "Content-Type": "application/json", "X-CSRFToken": csrfToken() },
        body: JSON.stringify({ ...start, ...fields }),
        redirect: "error",
      });
      const answer = response.status === 404 ? { error: gone } : await response.json();
      if (!answer.error) return answer;
      this.onError(answer.error);
    } catch {
      this.onError(failed);
    }
    return null;
  }
}
