// The event stream only says when to look again, so a missed frame costs nothing. It is read with
// fetch because EventSource cannot send a token.
//
// A browser opens six connections to a host, and a stream keeps one. So only the tab that was last
// in use holds a stream, and passes its news to the others.

import { request, searchOf } from "./api.js";

/** A tab that has not said for this long that it holds the stream has gone. */
const SILENCE_MS = 45_000;

export class Stream {
  /** @type {{ watched: string, abort: AbortController, rank: number } | null} */
  #current = null;
  #notBefore = 0;
  #isOpen = false;
  #isWanted = true;
  #heldElsewhereUntil = 0;
  #tabs = new BroadcastChannel("the-loop:stream");

  /** @param {() => void} onNews Also called when the stream opens or breaks. */
  constructor(onNews) {
    this.onNews = onNews;
    this.#tabs.onmessage = ({ data }) => this.#hear(data);
    addEventListener("pagehide", () => this.#current && this.#tabs.postMessage({ rank: 0 }));
  }

  get isLive() {
    return this.#isOpen || Date.now() < this.#heldElsewhereUntil;
  }

  /** Has this tab take the stream over at its next refresh. */
  want() {
    this.#isWanted = true;
  }

  /** Opens the stream unless it is open for that transcript already. @param {string} watched */
  ensure(watched) {
    const isLeft = !this.#isWanted && Date.now() < this.#heldElsewhereUntil;
    this.#isWanted = false;
    if (this.#current?.watched === watched) return this.#announce(false);
    if (isLeft || Date.now() < this.#notBefore) return;
    this.#current?.abort.abort();
    const current = { watched, abort: new AbortController(), rank: Date.now() + Math.random() };
    this.#current = current;
    this.#read(watched, current.abort.signal)
      .catch((error) => {
        // Switched off or full: the periodic refresh carries on alone.
        if (error.status) this.#notBefore = error.status === 404 ? Infinity : Date.now() + 30_000;
      })
      .finally(() => {
        if (this.#current !== current) return;
        this.#current = null;
        if (!this.#isOpen) return;
        this.#isOpen = false;
        this.#tabs.postMessage({ rank: 0 });
        this.onNews();
      });
  }

  /** @param {boolean} isNews */
  #announce(isNews) {
    if (this.#isOpen) this.#tabs.postMessage({ rank: this.#current?.rank, isNews });
    if (isNews) this.onNews();
  }

  /** Of two holders, the later one stays. A rank of 0 gives the stream up. @param {{ rank: number, isNews?: boolean }} word */
  #hear({ rank, isNews }) {
    if (this.#current && rank < this.#current.rank) return;
    this.#current?.abort.abort();
    this.#current = null;
    this.#isOpen = false;
    this.#heldElsewhereUntil = rank && Date.now() + SILENCE_MS;
    if (isNews || !rank) this.onNews();
  }

  /** @param {string} transcript @param {AbortSignal} signal */
  async #read(transcript, signal) {
    const { body } = await request(`/stream${searchOf({ transcript })}`, { signal });
    if (!body) return;
    this.#isOpen = true;
    this.#heldElsewhereUntil = 0;
    this.#announce(true);
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      if (chunk.value.includes("data:")) this.#announce(true);
    }
  }
}
