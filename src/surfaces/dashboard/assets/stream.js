// The event stream only says when to look again, so a missed frame costs nothing. It is read with
// fetch because EventSource cannot send a token.

import { request, searchOf } from "./api.js";

export class Stream {
  /** @type {{ watched: string, abort: AbortController } | null} */
  #current = null;
  #notBefore = 0;
  isOpen = false;

  /** @param {() => void} onNews Also called when the stream opens or breaks. */
  constructor(onNews) {
    this.onNews = onNews;
  }

  /** Opens the stream unless it is open for that transcript already. @param {string} watched */
  ensure(watched) {
    if (this.#current?.watched === watched || Date.now() < this.#notBefore) return;
    this.#current?.abort.abort();
    const current = { watched, abort: new AbortController() };
    this.#current = current;
    this.#read(watched, current.abort.signal)
      .catch((error) => {
        // Switched off or full: the periodic refresh carries on alone.
        if (error.status) this.#notBefore = error.status === 404 ? Infinity : Date.now() + 30_000;
      })
      .finally(() => {
        if (this.#current !== current) return;
        this.#current = null;
        if (!this.isOpen) return;
        this.isOpen = false;
        this.onNews();
      });
  }

  /** @param {string} transcript @param {AbortSignal} signal */
  async #read(transcript, signal) {
    const { body } = await request(`/stream${searchOf({ transcript })}`, { signal });
    if (!body) return;
    this.isOpen = true;
    this.onNews();
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      if (chunk.value.includes("data:")) this.onNews();
    }
  }
}
