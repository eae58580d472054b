// The pieces that several screens share.

import { TONES } from "./board.js";
import { h } from "./dom.js";
import { age, webLink } from "./format.js";
import { icon } from "./icons.js";
import { act, state, toast } from "./store.js";

/** @typedef {import("./dom.js").Child} Child */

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

export function loading() {
  return h("div.empty", {}, "Loading…");
}

/** @param {string} name @param {import("./board.js").Tone} [tone] */
export function pill(name, tone = TONES[name] ?? "quiet") {
  return h(`span.pill.${tone}`, {}, name);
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
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied.");
    } catch {
      toast("This browser does not let the page copy. Select the text instead.", true);
    }
  };
  const button = h(
    "button.plain",
    { type: "button", "aria-label": `Copy ${text}`, onclick: copy },
    icon("copy"),
  );
  return h("div.command", {}, h("code", {}, text), button);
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

/**
 * @param {string} label
 * @param {Omit<import("./store.js").Action, "key">} action
 * @param {string} [warning] asked first, for an action that cannot be taken back
 */
export function actionButton(label, action, warning) {
  const key = JSON.stringify([action.path, action.body]);
  const onclick = () => (!warning || confirm(warning)) && act({ ...action, key });
  const props = {
    type: "button",
    "data-key": label,
    "aria-busy": String(state.busy.has(key)),
    onclick,
  };
  return h(warning ? "button.button.danger" : "button.button", props, label);
}

/**
 * A form that keeps what was typed until the service has accepted it.
 * @param {{ key: string, path: string, done: string, label: string, look?: string }} action
 * @param {(fields: Record<string, string>) => object} toBody
 * @param {...Child} fields
 */
export function actionForm({ label, look = "fields", ...action }, toBody, ...fields) {
  const onsubmit = async (
    /** @type {SubmitEvent & { currentTarget: HTMLFormElement }} */ event,
  ) => {
    event.preventDefault();
    const form = event.currentTarget;
    if (await act({ ...action, body: toBody(valuesOf(form)) })) form.reset();
  };
  const busy = String(state.busy.has(action.key));
  const submit = h("button.button.primary", { "aria-busy": busy }, label);
  return h(`form.${look}`, { "data-key": action.key, onsubmit }, ...fields, submit);
}

/** @param {HTMLFormElement} form */
export function valuesOf(form) {
  return Object.fromEntries(
    [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]),
  );
}

/** @param {string} label @param {import("./dom.js").Props} props */
export function field(label, props) {
  return h(
    "label.field",
    {},
    label,
    h("input", { autocomplete: "off", spellcheck: "false", ...props }),
  );
}

/** Sends text to the agent of a work item or a standing session. @param {string} ref @param {string} [instance] */
export function replyBox(ref, instance, placeholder = "Message the agent") {
  const name = ref.match(/^standing:(.*)/)?.[1];
  const path = name ? "/standing-sessions/say" : "/sessions/reply";
  const onkeydown = (
    /** @type {KeyboardEvent & { currentTarget: HTMLTextAreaElement }} */ event,
  ) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
      event.currentTarget.form?.requestSubmit();
  };
  const props = {
    name: "text",
    rows: 1,
    required: true,
    placeholder,
    "aria-label": placeholder,
    onkeydown,
  };
  return actionForm(
    { key: `reply ${instance} ${ref}`, path, done: "Sent.", label: "Send", look: "reply" },
    ({ text }) => ({ ...(name ? { name } : { ref }), text, instance }),
    h("textarea", { ...props, title: "Ctrl+Enter sends" }),
  );
}
