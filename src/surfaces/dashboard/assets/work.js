import { isActive, items, outagesOf } from "./board.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { empty, heading } from "./parts.js";
import { listingFailures } from "./report.js";
import { linkTo, setQuery } from "./route.js";
import { itemRows } from "./rows.js";
import { matches } from "./search.js";

const PAGE = 50;

/** @type {Record<string, (item: import("./board.js").Item) => boolean>} */
const GROUPS = {
  All: () => true,
  "In progress": isActive,
  "Not started": ({ state }) => state === "not started",
  Finished: ({ state }) => ["ended", "stopped", "cleaned up"].includes(state),
};

/** @type {View<never>} */
export const work = {
  view(board, { query }) {
    const [search, chosen] = [query.get("q") ?? "", query.get("show") ?? "All"];
    const limit = Number(query.get("limit")) || PAGE;
    const all = items(board);
    const found = all.filter((item) => matches(item, search));
    const shown = found.filter(GROUPS[chosen] ?? GROUPS.All);
    const tabs = Object.entries(GROUPS).map(([name, belongs]) =>
      h(
        "a",
        {
          href: linkTo("work", { q: search, show: name }),
          "aria-current": name === chosen && "true",
        },
        name,
        h("span", {}, found.filter(belongs).length),
      ),
    );
    const oninput = (/** @type {{ currentTarget: HTMLInputElement }} */ event) =>
      setQuery({ q: event.currentTarget.value });
    const more = () => setQuery({ limit: String(limit + PAGE) });
    return h(
      "div.screen",
      {},
      heading("Work", [
        `${count(all.length, "work item")}, the most urgent first`,
        board.unlisted > 0 && unlisted(board.unlisted),
      ]),
      listingFailures(board),
      h(
        "div.filters",
        {},
        h("nav.tabs", { "aria-label": "Groups" }, tabs),
        h("input", {
          type: "search",
          value: search,
          placeholder: "Search",
          "aria-label": "Search",
          oninput,
        }),
      ),
      h(
        "div.card",
        {},
        shown.length ? itemRows(shown.slice(0, limit)) : nothing(board),
        shown.length > limit &&
          h("button.more", { type: "button", onclick: more }, `Show more of ${shown.length}`),
      ),
    );
  },
};

/** @param {Board} board */
function nothing(board) {
  if (items(board).length) return empty("Nothing matches");
  if (outagesOf(board).length) return empty("No work that can be seen from here");
  return empty(
    "No work yet",
    "Started work appears here, as do the labelled issues of the repositories that the config lists.",
  );
}

/** @param {number} number */
function unlisted(number) {
  return h(
    "span",
    {},
    `· ${number.toLocaleString()} more, none in progress, are left to `,
    h("code", {}, "the-loop sessions list"),
  );
}
