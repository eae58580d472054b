// What was accepted for an agent and is held up.

import { h } from "./dom.js";
import { count, words } from "./format.js";
import { actionButton } from "./forms.js";
import { ago, pill, section } from "./parts.js";

/** The states of a row that last. A bad one waits for a person. @type {Record<string, import("./board.js").Tone>} */
const HELD_UP = {
  queued: "quiet",
  waiting: "quiet",
  held: "quiet",
  unconfirmed: "bad",
  parked: "bad",
};
/** Too brief to list. A row that is held up is "sending" at each try. */
const PASSING = ["new", "sending"];

/** @param {InboxRow[]} inbox */
function heldUp(inbox) {
  return inbox.filter(({ state }) => state in HELD_UP);
}

/** What an ending would lose, as a sentence, or "". @param {InboxRow[]} inbox */
export function lossOf(inbox) {
  const isOwed = (/** @type {string} */ state) => state in HELD_UP || PASSING.includes(state);
  const { length } = inbox.filter(({ state, excerpt }) => excerpt && isOwed(state));
  return length ? ` It drops ${count(length, "undelivered message")}.` : "";
}

/** @param {InboxRow[]} inbox @param {string} [instance] */
export function undelivered(inbox, instance) {
  const rows = heldUp(inbox).map((row) => inboxRow(row, instance));
  return rows.length > 0 && section("Not delivered yet", null, h("ul.rows", {}, rows));
}

/** @param {InboxRow} row @param {string} [instance] */
function inboxRow({ id, state, kind, actor, excerpt, note, acceptedAt }, instance) {
  const body = { id, instance };
  const retry = actionButton("Retry", { path: "/inbox/retry", body, done: "Trying again." });
  const drop = actionButton(
    "Drop",
    { path: "/inbox/drop", body, done: "Dropped." },
    { warning: "The agent will never get this. Drop it?" },
  );
  return h(
    "li.need",
    { "data-key": id },
    h(
      "div.line",
      {},
      pill(state, HELD_UP[state]),
      h("strong", {}, actor ?? words(kind)),
      h("span.note", {}, note),
      ago(acceptedAt),
    ),
    excerpt && h("p.prose", {}, excerpt),
    h("div.tools", {}, HELD_UP[state] === "bad" && retry, drop),
  );
}
