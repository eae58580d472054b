// Buttons and forms that ask the service to do something.

import { h } from "./dom.js";
import { clearDraft, draftOf, keepDraft } from "./drafts.js";
import { act, signal, state } from "./store.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {Omit<import("./store.js").Action, "key">} Action */

const TYPED = "textarea, input:not([type=checkbox])";

/**
 * @param {string} label
 * @param {Action} action
 * @param {{ warning?: string, look?: string }} [options] a warning is asked first
 */
export function actionButton(label, action, { warning, look = warning && "danger" } = {}) {
  const key = JSON.stringify([action.path, action.body]);
  const props = {
    type: "button",
    "data-key": label,
    "aria-busy": String(state.busy.has(key)),
    "aria-disabled": String(state.settling > 0),
    onclick: () => !state.settling && (!warning || confirm(warning)) && act({ ...action, key }),
  };
  return h(look ? `button.button.${look}` : "button.button", props, label);
}

/**
 * A form that keeps what was typed until the service has accepted it.
 * @param {{ key: string, path: string, done: string, label: string, look?: string, disabled?: boolean }} action
 * @param {(fields: Record<string, string>) => object} toBody
 * @param {...Child} fields
 */
export function actionForm(
  { label, look = "fields", disabled = false, ...action },
  toBody,
  ...fields
) {
  const { key } = action;
  const onsubmit = async (/** @type {Event & { currentTarget: HTMLFormElement }} */ event) => {
    event.preventDefault();
    // Ctrl+Enter submits without the button.
    if (disabled) return;
    const values = valuesOf(event.currentTarget);
    const sent = Object.keys(values).map((name) => [name, draftOf(key, name)]);
    const fate = await act({ ...action, body: toBody(values) });
    if (fate === "taken") clearDraft(key, Object.fromEntries(sent));
    if (fate !== "unknown") keepDraft(key, "attempt", "");
    signal("change");
  };
  const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) =>
    target.matches(TYPED) && keepDraft(key, target.name, target.value);
  const submit = h(
    "button.button.primary",
    { "aria-busy": String(state.busy.has(key)), disabled },
    label,
  );
  const form = h(`form.${look}`, { "data-key": key, onsubmit, oninput }, ...fields, submit);
  for (const box of form.querySelectorAll(TYPED)) {
    const name = box.getAttribute("name") ?? "";
    box.setAttribute("data-draft", `${key} ${name}`);
    Reflect.set(box, "value", draftOf(key, name));
  }
  return form;
}

/** @param {HTMLFormElement} form */
export function valuesOf(form) {
  return Object.fromEntries(
    [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]),
  );
}

/** @param {string} label @param {import("./dom.js").Props} props */
export function field(label, props) {
  const input = h("input", { autocomplete: "off", spellcheck: "false", ...props });
  return props.type === "checkbox"
    ? h("label.tick", {}, input, label)
    : h("label.field", {}, label, input);
}

/** @param {string} placeholder @param {boolean} [required] */
export function textBox(placeholder, required = true) {
  const onkeydown = (
    /** @type {KeyboardEvent & { currentTarget: HTMLTextAreaElement }} */ event,
  ) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
      event.currentTarget.form?.requestSubmit();
  };
  const words = { placeholder, "aria-label": placeholder, title: "Ctrl+Enter sends" };
  return h("textarea", { name: "text", rows: 1, required, onkeydown, ...words });
}

/** @param {string} ref @param {string} [instance] */
export function replyKey(ref, instance = "") {
  return `reply ${ref} ${instance}`;
}

/** Words for the agent of a work item or a standing session. @param {string} ref @param {string | undefined} instance @param {string} text */
export function message(ref, instance, text) {
  const name = ref.match(/^standing:(.*)/)?.[1];
  const path = name ? "/standing-sessions/say" : "/sessions/reply";
  return { path, done: "Sent.", body: { ...(name ? { name } : { ref }), text, instance } };
}

/** @param {string} ref @param {string} [instance] */
export function replyBox(ref, instance, placeholder = "Message the agent") {
  const key = replyKey(ref, instance);
  const { path, done } = message(ref, instance, "");
  const toBody = (/** @type {Record<string, string>} */ { text }) => {
    // It stays until the service has answered, so that a send after a lost answer is no second one.
    const idempotencyKey = draftOf(key, "attempt") || `${Date.now()}-${Math.random()}`;
    keepDraft(key, "attempt", idempotencyKey);
    return { ...message(ref, instance, text).body, idempotencyKey };
  };
  const disabled = isPaused(ref, instance);
  const action = { key, path, done, label: "Send", look: "reply", disabled };
  const why = "It is paused: resume it to send. Comments on its ticket are held until then.";
  return [
    actionForm(action, toBody, textBox(placeholder)),
    disabled && h("p.note.padded", {}, why),
  ];
}

/** The service refuses a message to a paused work item. @param {string} ref @param {string} [instance] */
export function isPaused(ref, instance) {
  return state.board?.sessions.some(
    (it) => it.status === "paused" && it.ref === ref && it.instance === instance,
  );
}
