// Addresses look like #/item/<ref>?instance=ci, so every view and filter can be bookmarked.

import { searchOf } from "./api.js";

/** @returns {Route} */
export function currentRoute() {
  const [path, search] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/);
  const [screen, subject = ""] = path.split(/\/(.*)/);
  return {
    screen: screen || "overview",
    subject: decode(subject),
    query: new URLSearchParams(search),
  };
}

/** @param {string} text */
function decode(text) {
  return new URLSearchParams(`text=${text}`).get("text") ?? "";
}

/** @param {string} screen @param {import("./api.js").Query} query */
export function linkTo(screen, query = {}) {
  return `#/${screen}${searchOf(query)}`;
}

/** The screen of a work item or a standing session. @param {string} ref @param {string} [instance] */
export function linkToRef(ref, instance) {
  const path = ref.startsWith("standing:")
    ? ref.replace(":", "/")
    : `item/${encodeURIComponent(ref)}`;
  return linkTo(path, { instance });
}

/** Changes the filters without adding to the browser's history. @param {Record<string, string>} changes */
export function setQuery(changes) {
  const { screen, query } = currentRoute();
  location.replace(linkTo(screen, { ...Object.fromEntries(query), ...changes }));
}
