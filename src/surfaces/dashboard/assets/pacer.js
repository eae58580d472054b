// Decides when to refresh: at once for a person, soon for news, and regularly anyway.

/** An agent's state and a service's health can change without an event. */
const TICK_MS = { visible: 3000, hidden: 20_000 };
/** A burst of events costs the service one refresh in this time. */
const CALM_MS = { visible: 500, hidden: 5000 };
/** The least pause after a refresh, in multiples of its duration, so that a large board stays cheap. */
const EASE = 3;

export class Pacer {
  #dueAt = Infinity;
  #calmUntil = 0;
  #timer = 0;
  #isRefreshing = false;
  #hasNews = false;

  /** @param {() => Promise<boolean>} refresh answers whether to go on refreshing unasked */
  constructor(refresh) {
    this.refresh = refresh;
  }

  now() {
    this.#refreshBy(0);
  }

  soon() {
    this.#hasNews = true;
    if (!this.#isRefreshing) this.#refreshBy(this.#calmUntil);
  }

  /** @param {number} time */
  #refreshBy(time) {
    this.#dueAt = Math.min(this.#dueAt, time);
    clearTimeout(this.#timer);
    if (this.#isRefreshing || this.#dueAt === Infinity) return;
    this.#timer = setTimeout(() => this.#run(), this.#dueAt - performance.now());
  }

  async #run() {
    const began = performance.now();
    this.#isRefreshing = true;
    this.#hasNews = false;
    this.#dueAt = Infinity;
    const goesOn = await this.refresh();
    this.#isRefreshing = false;

    const ended = performance.now();
    const eased = Math.min((ended - began) * EASE, TICK_MS.hidden);
    this.#calmUntil = ended + Math.max(CALM_MS[document.visibilityState], eased);
    const tick = this.#hasNews ? 0 : ended + TICK_MS[document.visibilityState];
    this.#refreshBy(goesOn ? Math.max(tick, this.#calmUntil) : Infinity);
  }
}
