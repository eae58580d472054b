// Markdown as elements. The service parses it; until its tree has come, the source is shown.

import { post } from "./api.js";
import { h } from "./dom.js";
import { webLink } from "./format.js";
import { signal } from "./store.js";

/** In characters: one request, which must also fit a proxy's usual limit of 1 MB. */
const BATCH = 150_000;
const MOST_KEPT = 2000;
const RETRY_MS = 10_000;

/** @type {Record<string, string>} */
const TAGS = {
  paragraph: "p",
  quotation: "blockquote",
  "code-block": "pre",
  item: "li",
  table: "table",
  "head-row": "tr.head",
  row: "tr",
  cell: "td",
  rule: "hr",
  break: "br",
  emphasis: "em",
  strong: "strong",
  struck: "s",
  code: "code",
};

/** By source; null while it is being asked for. @type {Map<string, MarkdownNode | null>} */
const trees = new Map();
/** @type {string[]} */
const wanted = [];

/** @param {string} source */
export function markdown(source) {
  if (!trees.has(source) && source.length <= BATCH) {
    if (trees.size > MOST_KEPT) trees.delete([...trees.keys()][0]);
    trees.set(source, null);
    if (wanted.push(source) === 1) queueMicrotask(askForTrees);
  }
  const tree = trees.get(source);
  return tree ? h("div.markdown", {}, tree.children?.map(draw)) : h("p.prose", {}, source);
}

function askForTrees() {
  while (wanted.length) {
    let size = 0;
    const over = wanted.findIndex((text) => (size += text.length) > BATCH);
    const texts = wanted.splice(0, over < 0 ? wanted.length : over);
    // Half of a surrogate pair is no JSON string to the service.
    post("/markdown", {
      texts: texts.map((text) => text.replace(/\p{Surrogate}/gu, "\ufffd")),
    }).then(
      (answer) => {
        texts.forEach((text, index) => trees.set(text, answer.trees[index]));
        signal("change");
      },
      () => setTimeout(() => texts.forEach((text) => trees.delete(text)), RETRY_MS),
    );
  }
}

/** @param {MarkdownNode} node @returns {Element | string} */
function draw({ kind, text = "", url, number, children = [] }) {
  const inner = children.map(draw);
  const link = { href: webLink(url), title: url, target: "_blank", rel: "noreferrer" };
  if (kind in TAGS) return h(TAGS[kind], {}, text, inner);
  if (kind === "heading") return h(`h${Math.min(6, 2 + (number ?? 1))}`, {}, inner);
  if (kind === "list") return h(number === undefined ? "ul" : "ol", { start: number }, inner);
  if (kind === "link") return h(link.href ? "a" : "span", link.href ? link : {}, inner);
  // Loading an image would tell its host who reads the ticket, and when.
  if (kind === "image") return h(link.href ? "a" : "span", link.href ? link : {}, "Image: ", inner);
  if (kind === "ticked" || kind === "unticked") return kind === "ticked" ? "☑ " : "☐ ";
  return text;
}
