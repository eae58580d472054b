// What the page knows, and the actions that change it.

import { Refusal, post } from "./api.js";
import { sentence } from "./format.js";
import { outcomeOf } from "./outcome.js";

const TOAST_MS = 4000;
const SETTLE_MS = 700;

export const state = {
  /** @type {"connecting" | "connected" | "lost" | "locked"} */
  link: "connecting",
  isLive: false,
  /** When the service last answered, as an ISO time. */
  heardAt: "",
  /** Why the service refused the last refresh. @type {Refusal | null} */
  refusal: null,
  /** @type {Board | null} */
  board: null,
  /** @type {{ key: string, data: unknown } | null} */
  screen: null,
  /** The keys of the actions under way. @type {Set<string>} */
  busy: new Set(),
  /** While this timer runs, no action's button takes a click. */
  settling: 0,
  /** @type {import("./outcome.js").Told | null} */
  toast: null,
};

/** Fires `change` when the page should be drawn again, `stale` when it should refresh, and `acted`. */
export const signals = new EventTarget();

/** @param {"change" | "stale" | "acted"} name */
export function signal(name) {
  signals.dispatchEvent(new Event(name));
}

/** Only good news goes by itself. @param {import("./outcome.js").Told} told */
export function toast(told) {
  state.toast = told;
  signal("change");
  if (told.tone === "good") setTimeout(() => state.toast === told && dismissToast(), TOAST_MS);
}

export function dismissToast() {
  state.toast = null;
  signal("change");
}

/** Buttons change after an action, and a second click must not land on one that nobody has read. */
export function settle() {
  clearTimeout(state.settling);
  state.settling = setTimeout(() => {
    state.settling = 0;
    signal("change");
  }, SETTLE_MS);
  queueMicrotask(() => signal("change"));
}

/**
 * @typedef {object} Action
 * @property {string} key tells this action from others under way
 * @property {string} path
 * @property {object} body
 * @property {string} done what to say when it simply worked
 * @property {string} [next] the address to go to then
 */

/** @param {Action} action @returns {Promise<"taken" | "refused" | "unknown">} */
export async function act({ key, path, body, done, next }) {
  if (state.busy.has(key)) return "unknown";
  state.busy.add(key);
  settle();
  dismissToast();
  const unknown = "The service did not answer, so this may or may not have happened.";
  let isKnown = true;
  /** @type {import("./outcome.js").Told} */
  const told = await post(path, body).then(
    (answer) => outcomeOf(answer, done),
    (error) => {
      isKnown = error instanceof Refusal && error.status < 500;
      return { text: error instanceof Refusal ? sentence(error.message) : unknown, tone: "bad" };
    },
  );
  state.busy.delete(key);
  settle();
  toast(told);
  if (next && told.tone !== "bad") location.hash = next;
  signal("acted");
  return !isKnown ? "unknown" : told.tone === "bad" ? "refused" : "taken";
}
