// Finds work items by words in any order, by a number or by an address.

import { shortRef } from "./format.js";

/** @typedef {import("./board.js").Item} Item */

/** `#7`, `octo/app#7` or an issue's or a pull request's URL, as the end of a ref. @param {string} text */
function refEnd(text) {
  const key = text.match(/^https?:\/\/.*\/(?:browse|issue)(\/\w+-\d+)/)?.[1];
  const [, repo, kind, number] =
    text.match(/^https?:\/\/[^/]+\/(.+?)(?:\/-)?\/(issues|pulls?|merge_requests)\/(\d+)/) ?? [];
  const numbered = repo && `${repo}${kind === "merge_requests" ? "!" : "#"}${number}`;
  return key ?? numbered ?? (/[#!]\d+$/.test(text) ? text : undefined);
}

/** @param {string} ref @param {string} end */
export function endsIn(ref, end) {
  return ref.toLowerCase().endsWith(end.toLowerCase());
}

/** @param {Item} item @param {string} search */
export function matches({ ref, title, state, instance, owner, labelled, session }, search) {
  const refs = [ref, ...(session?.pullRequests ?? []).map(({ workItem }) => workItem.ref)];
  // The label's listing has the title as it reads now, whoever has renamed it.
  const text = [title, labelled?.title, state, instance, owner, ...refs.map(shortRef)].join(" ");
  return search.split(/\s+/).every((word) => {
    const end = refEnd(word);
    return end
      ? refs.some((it) => endsIn(it, end))
      : text.toLowerCase().includes(word.toLowerCase());
  });
}
