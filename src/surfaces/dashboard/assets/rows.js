// Lists of work items and events.

import { placeOf } from "./board.js";
import { h } from "./dom.js";
import { clock, shortRef, words } from "./format.js";
import { actionButton } from "./forms.js";
import { ago, pill } from "./parts.js";
import { railBar } from "./rail.js";
import { linkToRef } from "./route.js";

/** @typedef {import("./board.js").Item} Item */

const STAMPS = ["ts", "source", "event", "level", "pid", "work_item", "work_items", "instance"];
/** The fields that say most, in the order that a short line shows them. */
const TELLING = [
  "error",
  "question",
  "reason",
  "detail",
  "command",
  "actor",
  "node",
  "loop",
  "ingress",
  "member",
  "check",
  "harness",
];

/** @param {Item[]} items */
export function itemRows(items) {
  return h("ul.rows", {}, items.map(itemRow));
}

/** @param {Item} item */
function itemRow(item) {
  const { ref, instance, title, state, activeAt, record, session } = item;
  const place = placeOf(item);
  const about = [title && shortRef(ref), session?.harness, place && `on ${place}`].filter(Boolean);
  return h(
    "li.entry",
    { "data-key": `${instance} ${ref}` },
    h(
      "a.item",
      { href: linkToRef(ref, instance) },
      pill(state),
      h("div.name", {}, h("strong", {}, title || shortRef(ref)), h("span", {}, about.join(" · "))),
      railBar(record?.graph),
      ago(activeAt),
    ),
    state === "not started" && item.labelled && startButton(item),
  );
}

/** A start approves the ticket's text, so an outsider's is asked about first. @param {Item} item */
export function startButton({ ref, instance, labelled }) {
  const action = { path: "/sessions/control", body: { ref, verb: "start", instance } };
  const warning =
    labelled && !labelled.trusted
      ? `${labelled.author ?? "Its author"} is not an authorized user. Have you read ${shortRef(ref)}, and is an agent to work on it?`
      : undefined;
  return actionButton("Start", { ...action, done: "Started." }, { warning, look: "" });
}

/** @param {unknown} value */
function plain(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** @param {LogRecord} record */
function gistOf(record) {
  return TELLING.filter((name) => name in record)
    .map((name) => plain(record[name]))
    .join(" · ");
}

/** @param {LogRecord} record */
function detailOf(record) {
  const names = new Set([...TELLING, ...Object.keys(record)]);
  const shown = [...names].filter((name) => name in record && !STAMPS.includes(name));
  return shown.map((name) => h("span.pair", {}, h("i", {}, name), ` ${plain(record[name])} `));
}

/**
 * @param {LogRecord[]} records oldest first, as the API gives them; shown newest first
 * @param {{ brief?: boolean, meanings?: Record<string, string> }} [options]
 */
export function eventRows(records, { brief = false, meanings = {} } = {}) {
  const alike = Map.groupBy(records, ({ ts, event, pid }) => `${ts} ${event} ${pid}`);
  const rows = [...alike].flatMap(([key, group]) =>
    group.map((record) => eventRow(key, record, brief, meanings)),
  );
  return h("ul.rows", {}, rows.reverse());
}

/** @param {string} key @param {LogRecord} record @param {boolean} brief @param {Record<string, string>} meanings */
function eventRow(key, record, brief, meanings) {
  const ref = record.work_item ?? record.work_items?.[0];
  return h(
    "li",
    { "data-key": key },
    h(
      "details",
      {},
      h(
        `summary.event.${record.level}`,
        {},
        h("time", { datetime: record.ts }, clock(record.ts)),
        h("span.type", { title: record.level }, brief ? words(record.event) : record.event),
        h("span.ref", {}, record.instance && h("b", {}, record.instance), ref && shortRef(ref)),
        h("span.detail", {}, brief ? gistOf(record) : detailOf(record)),
      ),
      h(
        "div.opened",
        {},
        h(
          "p.note",
          {},
          meanings[record.event],
          " ",
          ref && h("a", { href: linkToRef(ref, record.instance) }, `Open ${shortRef(ref)}`),
        ),
        h("pre", {}, JSON.stringify(record, null, 2)),
      ),
    ),
  );
}
