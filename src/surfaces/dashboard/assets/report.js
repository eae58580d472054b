import { items, needs } from "./board.js";
import { h } from "./dom.js";
import { formsInUse } from "./drafts.js";
import { shortRef } from "./format.js";
import { replyBox, replyKey } from "./forms.js";
import { needRow } from "./needs.js";
import { section } from "./parts.js";
import { linkToRef } from "./route.js";

/** @param {Board} board */
export function report(board) {
  const asked = needs(board);
  const itemOf = (/** @type {Need} */ { workItem, instance }) =>
    items(board).find((item) => item.ref === workItem && item.instance === instance);
  const rows = asked.map((need) => needRow(need, itemOf(need), false));
  return [rows.length > 0 && section("Needs you", null, h("ul.rows", {}, rows)), unsent(asked)];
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
