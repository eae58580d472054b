import { get } from "./api.js";
import { h } from "./dom.js";
import { empty, field, heading, loading, valuesOf } from "./parts.js";
import { setQuery } from "./route.js";
import { eventRows } from "./rows.js";

const PAGE = 100;
const LEVELS = {
  "": "Info and above",
  debug: "Everything",
  warning: "Warnings and errors",
  error: "Errors",
};
const AGES = {
  "": "Any time",
  "15m": "Last 15 minutes",
  "1h": "Last hour",
  "1d": "Last day",
  "7d": "Last week",
};

/** What each type means. @type {Record<string, string> | undefined} */
let meanings;

/** @param {URLSearchParams} query */
function limitOf(query) {
  return Number(query.get("limit")) || PAGE;
}

/** @type {View<LogRecord[]>} */
export const events = {
  async load({ query }) {
    meanings ??= await get("/events/types");
    const [type, workItem] = [query.get("type"), query.get("workItem")];
    return get("/events", {
      type: type && (type.includes("*") ? type : `*${type}*`),
      workItem: workItem && (workItem.includes(":") ? workItem : `github:${workItem}`),
      level: query.get("level") || "info",
      since: query.get("since"),
      limit: limitOf(query),
    });
  },

  view(_board, { query }, records) {
    const more = () => setQuery({ limit: String(limitOf(query) + PAGE) });
    const rows =
      records &&
      (records.length
        ? eventRows(records, { meanings })
        : empty("No event matches", "New ones appear here as they happen."));
    return h(
      "div.screen",
      {},
      heading("Events", "What every part of the-loop did, newest first"),
      filters(query),
      h(
        "div.card",
        {},
        rows ?? loading(),
        records?.length === limitOf(query) &&
          h("button.more", { type: "button", onclick: more }, "Show older events"),
      ),
    );
  },
};

/** @param {URLSearchParams} query */
function filters(query) {
  const apply = (/** @type {Event & { currentTarget: HTMLFormElement }} */ event) => {
    event.preventDefault();
    setQuery(valuesOf(event.currentTarget));
  };
  /** @param {string} label @param {string} name @param {Record<string, string>} choices */
  const choice = (label, name, choices) => {
    const options = Object.entries(choices).map(([value, text]) =>
      h("option", { value, selected: value === (query.get(name) ?? "") }, text),
    );
    return h("label.field", {}, label, h("select", { name }, options));
  };
  return h(
    "form.fields",
    { role: "search", onchange: apply, onsubmit: apply },
    field("Type", {
      type: "search",
      name: "type",
      value: query.get("type"),
      list: "types",
      placeholder: "session.*",
    }),
    h(
      "datalist",
      { id: "types" },
      Object.keys(meanings ?? {}).map((value) => h("option", { value })),
    ),
    field("Work item", {
      name: "workItem",
      value: query.get("workItem"),
      placeholder: "owner/name#1",
    }),
    choice("Level", "level", LEVELS),
    choice("Since", "since", AGES),
  );
}
