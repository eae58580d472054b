// What the page knows, and the actions that change it.

import { Refusal, post } from "./api.js";

const TOAST_MS = 4000;

export const state = {
  /** @type {"connecting" | "connected" | "lost" | "locked"} */
  link: "connecting",
  isLive: false,
  /** When the service last answered, as an ISO time. */
  heardAt: "",
  /** Why the service refused the last refresh, or "". */
  refusal: "",
  /** @type {Board | null} */
  board: null,
  /** @type {{ key: string, data: unknown } | null} */
  screen: null,
  /** The keys of the actions under way. @type {Set<string>} */
  busy: new Set(),
  /** @type {{ text: string, failed: boolean } | null} */
  toast: null,
};

/** Fires `change` when the page should be drawn again, and `stale` when it should refresh. */
export const signals = new EventTarget();

/** @param {"change" | "stale"} name */
export function signal(name) {
  signals.dispatchEvent(new Event(name));
}

/** A failure stays until it is dismissed. @param {string} text */
export function toast(text, failed = false) {
  const shown = { text, failed };
  state.toast = shown;
  signal("change");
  if (!failed) setTimeout(() => state.toast === shown && dismissToast(), TOAST_MS);
}

export function dismissToast() {
  state.toast = null;
  signal("change");
}

/**
 * @typedef {object} Action
 * @property {string} key tells this action from others under way
 * @property {string} path
 * @property {object} body
 * @property {string} done what to say when it worked
 */

/** @param {Action} action @returns {Promise<boolean>} whether it worked */
export async function act({ key, path, body, done }) {
  if (state.busy.has(key)) return false;
  state.busy.add(key);
  signal("change");
  try {
    toast((await post(path, body)) ?? done);
    return true;
  } catch (error) {
    const unknown = "The service did not answer, so this may or may not have happened.";
    toast(error instanceof Refusal ? error.message : unknown, true);
    return false;
  } finally {
    state.busy.delete(key);
    signal("change");
    signal("stale");
  }
}
