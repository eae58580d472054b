// What is too slow or too costly for each refresh. It loads beside them, when a view asks for it.

import { Refusal } from "./api.js";
import { signal } from "./store.js";

/** @template T @typedef {{ value?: T, error?: string }} Loaded */

/** @type {Map<string, Loaded<any> & { dueAt: number, version: string, isLoading: boolean }>} */
const entries = new Map();
const MOST_KEPT = 20;
const RETRY_MS = 15_000;

/**
 * @template T
 * @param {string} key
 * @param {() => Promise<T>} load
 * @param {number} freshMs for how long an answer is good
 * @param {string} [version] a change of it makes the answer stale at once
 * @returns {Loaded<T>} the last answer, and why the last try failed
 */
export function lazy(key, load, freshMs, version = "") {
  const entry = entries.get(key) ?? { dueAt: 0, version, isLoading: false };
  entries.delete(key);
  entries.set(key, entry);
  if (entries.size > MOST_KEPT) entries.delete([...entries.keys()][0]);
  const isStale = entry.dueAt < Date.now() || entry.version !== version;
  if (isStale && !entry.isLoading && !document.hidden) {
    Object.assign(entry, { dueAt: Date.now() + freshMs, version, isLoading: true });
    load()
      .then(
        (value) => ({ value, error: undefined }),
        (error) => ({ error: error instanceof Refusal ? error.message : "no answer came" }),
      )
      .then((result) => {
        Object.assign(entry, result, { isLoading: false });
        if (result.error) entry.dueAt = Math.min(entry.dueAt, Date.now() + RETRY_MS);
        signal("change");
        signal("stale");
      });
  }
  return entry;
}

/** For when a person has acted, or has come to another screen. */
export function expireAll() {
  for (const entry of entries.values()) entry.dueAt = 0;
}
