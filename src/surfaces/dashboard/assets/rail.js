// Where a work item stands in its process graph. It is drawn from the item's record, which
// outlives the checkout.

import { h } from "./dom.js";
import { words } from "./format.js";

/** @param {Rail | null | undefined} graph */
function stepsOf(graph) {
  return (graph?.nodes ?? [])
    .filter(({ status }) => status !== "skipped")
    .map(({ node, status, human }) => ({
      name: words(node),
      isCurrent: status === "current",
      look: [status, human && "human", status === "current" && graph?.parked && "parked"]
        .filter(Boolean)
        .join("."),
    }));
}

/** One segment a step, for a list. @param {Rail | null | undefined} graph */
export function railBar(graph) {
  const steps = stepsOf(graph);
  if (!graph || !steps.length) return null;
  const place = steps.findIndex(({ isCurrent }) => isCurrent) + 1;
  return h(
    "div.railbar",
    {},
    h(
      "div.segments",
      { "aria-hidden": "true" },
      steps.map(({ name, look }) => h(`i.step.${look}`, { title: name })),
    ),
    h("span", {}, words(graph.currentNode), place > 0 && ` · ${place} of ${steps.length}`),
  );
}

/** Every step by name. @param {Rail | null | undefined} graph */
export function rail(graph) {
  const steps = stepsOf(graph).map(({ name, look, isCurrent }) =>
    h(`li.step.${look}`, { "aria-current": isCurrent && "step" }, name),
  );
  return steps.length ? h("ol.rail", {}, steps) : null;
}
