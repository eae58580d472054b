// The pieces that several screens share.

import { TONES } from "./board.js";
import { h } from "./dom.js";
import { age, webLink, words } from "./format.js";
import { icon } from "./icons.js";
import { toast } from "./store.js";

/** @typedef {import("./dom.js").Child} Child */

const COMMAND = /^(the-loop\S*|systemctl|loginctl|journalctl|sudo|chmod|rm|git|gh|tmux) /;

/** @param {string} title @param {Child} [note] @param {...Child} tools */
export function heading(title, note, ...tools) {
  return h(
    "header.heading",
    {},
    h("div", {}, h("h1", {}, title), h("p.note", {}, note)),
    h("div.tools", {}, ...tools),
  );
}

/** @param {string} title @param {Child} aside @param {...Child} body */
export function section(title, aside, ...body) {
  return h(
    "section.section",
    { "data-key": title, "aria-label": title },
    h("header", {}, h("h2", {}, title), aside),
    h("div.card", {}, ...body),
  );
}

/** @param {string} title @param {...Child} hint */
export function empty(title, ...hint) {
  return h("div.empty", {}, h("strong", {}, title), h("p", {}, ...hint));
}

/** @param {string} what @param {string} screen where to go instead */
export function notFound(what, screen) {
  const back = h("a", { href: `#/${screen}` }, `Go to ${words(screen)}`);
  return h("div.screen", {}, heading("Not found"), h("div.card", {}, empty(what, back)));
}

export function loading() {
  return h("div.empty", {}, "Loading…");
}

/** @param {string} name @param {import("./board.js").Tone} [tone] */
export function pill(name, tone = TONES[name] ?? "quiet") {
  return h(`span.pill.${tone}`, {}, name);
}

/** @param {string | number} value @param {string} label */
export function figure(value, label) {
  return h("div", {}, h("strong", {}, value), label);
}

/** @param {string | null | undefined} time */
export function ago(time) {
  return time
    ? h("time", { datetime: time, title: new Date(time).toLocaleString() }, age(time))
    : null;
}

/** @param {string | undefined} url @param {string} label @param {string} [look] */
export function outLink(url, label, look = "") {
  const href = webLink(url);
  return (
    href && h(`a.out${look}`, { href, target: "_blank", rel: "noreferrer" }, label, icon("out"))
  );
}

/** Sets what stands between backticks as code. @param {string} text */
export function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** Text to take to a terminal. @param {string} text */
export function command(text) {
  return copyable("div.command", h("code", {}, text), text);
}

/** @param {string} selector @param {Element} shown @param {string} text */
function copyable(selector, shown, text) {
  const onclick = async (/** @type {{ currentTarget: Element }} */ event) => {
    const code = /** @type {Node} */ (event.currentTarget.previousSibling);
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      // Over plain HTTP, a page can copy only its selection.
      getSelection()?.selectAllChildren(code);
      if (!document.execCommand("copy"))
        return toast({ text: "This browser does not let the page copy.", tone: "bad" });
    }
    toast({ text: "Copied.", tone: "good" });
  };
  const props = { type: "button", "aria-label": `Copy ${text}`, onclick };
  return h(selector, {}, shown, h("button.plain", props, icon("copy")));
}

/** Those between its backticks, each to be copied. @param {string} text */
export function commandsIn(text) {
  return text
    .split("`")
    .filter((part, index) => index % 2 && COMMAND.test(part))
    .map(command);
}

/** Advice, with a way to copy each command in it or, if it has none, itself. @param {string} text */
export function fix(text) {
  const words = h("p.prose.fix", {}, withCode(text));
  const quoted = commandsIn(text);
  if (quoted.length) return [words, ...quoted];
  if (COMMAND.test(text)) return [command(text)];
  const colon = text.lastIndexOf(": ");
  return colon > 0 && COMMAND.test(text.slice(colon + 2))
    ? [h("p.prose.fix", {}, text.slice(0, colon + 1)), command(text.slice(colon + 2))]
    : [copyable("div.advice", words, text.replaceAll("`", ""))];
}

/** @param {[string, Child][]} rows Those without a value are left out. */
export function facts(rows) {
  const known = rows.filter(([, value]) => value);
  return h(
    "dl.facts",
    {},
    known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}
