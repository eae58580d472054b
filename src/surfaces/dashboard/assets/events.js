import { Refusal, get } from "./api.js";
import { items } from "./board.js";
import { h } from "./dom.js";
import { sentence, shortRef } from "./format.js";
import { field, valuesOf } from "./forms.js";
import { empty, heading, loading } from "./parts.js";
import { linkTo, setQuery } from "./route.js";
import { eventRows } from "./rows.js";
import { endsIn } from "./search.js";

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

/** A number alone means the one known item that has it. @param {Board} board @param {string} typed */
function itemsMeant(board, typed) {
  if (!/^#?\d+$/.test(typed)) return [typed];
  const refs = items(board).map(({ ref }) => ref);
  return [...new Set(refs.filter((ref) => endsIn(ref, typed.replace(/^#?/, "#"))))];
}

/** @type {View<{ records: LogRecord[], hint?: string }>} */
export const events = {
  async load({ query }, board) {
    meanings ??= await get("/events/types");
    const [type, typed] = [query.get("type"), query.get("workItem") ?? ""];
    const meant = itemsMeant(board, typed);
    if (meant.length !== 1) {
      const choices = meant.map(shortRef).join(" or ") || "owner/name#1";
      return { records: [], hint: `Name its repository too, as in ${choices}.` };
    }
    const filter = {
      type: type && (type.includes("*") ? type : `*${type}*`),
      workItem: meant[0],
      level: query.get("level") || "info",
      since: query.get("since"),
      limit: limitOf(query),
    };
    try {
      return { records: await get("/events", filter) };
    } catch (error) {
      if (!(error instanceof Refusal && [400, 422].includes(error.status))) throw error;
      return { records: [], hint: sentence(error.message) };
    }
  },

  view(_board, { query }, data) {
    const { records, hint = "New ones appear here as they happen." } = data ?? {};
    const more = () => setQuery({ limit: String(limitOf(query) + PAGE) });
    const rows =
      records &&
      (records.length ? eventRows(records, { meanings }) : empty("No event matches", hint));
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
    location.hash = linkTo("events", valuesOf(event.currentTarget));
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
