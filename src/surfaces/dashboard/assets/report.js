// The overview's sections: where each work item stands, and what it wants of you.

import { isActive, items, needs, placeOf } from "./board.js";
import { h } from "./dom.js";
import { formsInUse } from "./drafts.js";
import { shortRef } from "./format.js";
import { replyBox, replyKey } from "./forms.js";
import { markdown } from "./markdown.js";
import { needRow } from "./needs.js";
import { ago, commandsIn, outLink, pill, section } from "./parts.js";
import { pullLine } from "./pulls.js";
import { railBar } from "./rail.js";
import { linkTo, linkToRef } from "./route.js";
import { itemRows } from "./rows.js";

/** @typedef {import("./board.js").Item} Item */

const AGES = { "12h": "12 hours", "1d": "A day", "7d": "A week" };
/** Of the lists that want nothing of you, Work has the rest. */
const MOST_SHOWN = 12;

/** How far back merges are reported. @param {Route} route */
export function sinceOf({ screen, query }) {
  const asked = screen === "overview" && query.get("since");
  return Object.keys(AGES).find((age) => age === asked) ?? "12h";
}

/** @param {Board} board @param {Route} route */
export function report(board, route) {
  const all = items(board);
  /** @param {ReportRow["section"]} name */
  const rowsIn = (name) =>
    all
      .flatMap((item) => (item.row?.section === name ? [item] : []))
      .sort((a, b) => a.rank - b.rank)
      .flatMap(rowsOf);
  const unreported = all.filter((item) => !item.row);
  // A standing session is in no report, and nor is the work of a member on an earlier release.
  const reported = new Set(all.filter(({ row }) => row).flatMap((item) => item.needs));
  const loose = needs(board).filter((need) => !reported.has(need));
  const itemOf = (/** @type {Need} */ need) => unreported.find((it) => it.needs.includes(need));
  const others = unreported.filter((item) => isActive(item) && !item.needs.length);
  const unstarted = all.filter(({ state, labelled }) => state === "not started" && labelled);
  return [
    list("Ready for review", rowsIn("ready")),
    list("Needs you", [
      ...rowsIn("needs-you"),
      ...loose.map((it) => needRow(it, itemOf(it), false)),
    ]),
    unsent(needs(board)),
    list("Working", rowsIn("working")),
    list("Queued", rowsIn("queued"), MOST_SHOWN),
    brief("Also in progress", others, "In progress"),
    all.some(({ record }) => record) && merged(rowsIn("merged"), sinceOf(route)),
    brief("Labelled, not started", unstarted, "Not started"),
    ...listingFailures(board),
  ];
}

/** Why labelled issues may be missing. @param {Board} board */
export function listingFailures({ labelled: { value = [], error } }) {
  if (error) return [h("p.note", {}, `Labelled issues cannot be listed: ${error}`)];
  return value
    .filter((row) => "error" in row)
    .map(({ repository, instance, error }) => {
      const where = instance ? `${repository} on ${instance}` : repository;
      return h("p.note", {}, `Labelled issues of ${where} cannot be listed: ${error}`);
    });
}

/** @param {string} title @param {Element[]} rows */
function list(title, rows, most = Infinity) {
  return (
    rows.length > 0 &&
    section(
      title,
      null,
      h("ul.rows", {}, rows.slice(0, most)),
      more(rows.length - most, "In progress"),
    )
  );
}

/** @param {string} title @param {Item[]} all @param {string} show the group on Work that has them */
function brief(title, all, show) {
  const rows = itemRows(all.slice(0, MOST_SHOWN));
  return all.length > 0 && section(title, null, rows, more(all.length - MOST_SHOWN, show));
}

/** @param {number} left @param {string} show */
function more(left, show) {
  return left > 0 && h("a.more", { href: linkTo("work", { show }) }, `${left} more`);
}

/** @param {Element[]} rows @param {string} chosen */
function merged(rows, chosen) {
  const ages = Object.entries(AGES).map(([since, label]) =>
    h(
      "a",
      { href: linkTo("overview", { since }), "aria-current": since === chosen && "true" },
      label,
    ),
  );
  return section(
    "Merged",
    h("nav.ages", { "aria-label": "Since" }, ages),
    rows.length ? h("ul.rows", {}, rows) : h("p.note.padded", {}, "Nothing in this time."),
  );
}

/** What can be answered here stands in for the report's sentence about it. @param {Item} item */
function rowsOf(item) {
  const { ref, instance, title, state, activeAt, record, row } = item;
  if (!row) return [];
  const pulls = row.pullRequests.map(pullLine);
  const asked = item.needs.map((need) => needRow(need, item, false));
  asked.at(-1)?.append(...pulls);
  if (asked.length) return asked;
  const place = row.queuePosition ? pill(`number ${row.queuePosition}`) : pill(state);
  const name = h("a", { href: linkToRef(ref, instance) }, title || shortRef(ref));
  const isUnderWay = row.section !== "ready" && row.section !== "merged";
  // The pill, or the pull request, says all that its sentence would.
  const isPlain = (state === "working" && row.section === "working") || !isUnderWay;
  return [
    h(
      `li.need.${row.section}`,
      { "data-key": `${instance} ${ref}` },
      h(
        "div.line",
        {},
        isUnderWay && place,
        name,
        h("span.note", {}, title && shortRef(ref), placeOf(item) && ` on ${placeOf(item)}`),
        ago(record?.ended?.at ?? activeAt),
      ),
      !isPlain && standingOf(row),
      row.section === "working" && railBar(record?.graph),
      pulls,
    ),
  ];
}

/** Its blockers, or else its sentence and what to do. @param {ReportRow} row */
export function standingOf({ section, summary, action, blockedBy, blockerUrls }) {
  // A blocker need not be a work item, so it leads to its ticket.
  const blockers = blockedBy.map(
    (ref, nth) => outLink(blockerUrls?.[nth], shortRef(ref)) ?? shortRef(ref),
  );
  if (section === "queued" && blockers.length) return [h("p.blockers", {}, "Blocked by", blockers)];
  const words = markdown([summary, action].filter(Boolean).join(" "));
  return [h("div.summary", {}, words), ...commandsIn(action ?? "")];
}

/** A question may be answered elsewhere while its answer is typed here. @param {Need[]} asked */
function unsent(asked) {
  const questions = asked.filter(({ kind }) => kind === "awaiting-input");
  const shown = questions.map(({ workItem, instance }) => replyKey(workItem, instance));
  const left = formsInUse().filter((key) => key.startsWith("reply ") && !shown.includes(key));
  const rows = left.map((key) => {
    const [, ref, instance] = key.split(" ");
    const name = h("a", { href: linkToRef(ref, instance) }, shortRef(ref));
    return h(
      "li.need",
      { "data-key": key },
      h("div.line", {}, name),
      replyBox(ref, instance || undefined),
    );
  });
  return rows.length > 0 && section("Your drafts", null, h("ul.rows", {}, rows));
}
