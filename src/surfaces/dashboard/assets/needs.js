// What waits for a person's answer: a question, a gate or a permission request.

import { get } from "./api.js";
import { h } from "./dom.js";
import { shortRef, words } from "./format.js";
import { actionButton, actionForm, isPaused, message, replyBox, textBox } from "./forms.js";
import { lazy } from "./lazy.js";
import { markdown } from "./markdown.js";
import { ago, command, outLink, pill, section, withCode } from "./parts.js";
import { linkToRef } from "./route.js";

/** @typedef {import("./board.js").Item} Item */

const ANSWERING_MS = 15_000;
/** This asks for more than changes do, and must stay first. */
const REWORK = /^\s*rework:/i;

/** The line that says whose need it is. @param {string} kind @param {Need} need @param {Item} [item] */
function head(kind, { workItem, instance, at }, item) {
  return h(
    "div.line",
    {},
    pill(kind, "ask"),
    h("a", { href: linkToRef(workItem, instance) }, item?.title || shortRef(workItem)),
    item?.title && h("span.note", {}, shortRef(workItem)),
    ago(at),
  );
}

/** For the screen of one agent, which has its own box. @param {Need[]} needs @param {Item} [item] */
export function needsSection(needs, item) {
  const rows = needs.map((need) => needRow(need, item, true));
  return rows.length > 0 && section("Needs you", null, h("ul.rows", {}, rows));
}

/**
 * @param {Need} need
 * @param {Item | undefined} item
 * @param {boolean} hasOwnBox whether the screen has a box for this agent already
 */
export function needRow(need, item, hasOwnBox) {
  const { workItem, instance, kind, request } = need;
  const key = { "data-key": `${instance} ${workItem} ${request?.id ?? kind}` };
  if (request) return h("li.need", key, head("permission", need, item), permission(request, item));
  if (kind === "gate") return h("li.need.gate", key, head("gate", need, item), gate(need, item));
  const suggested = need.default &&
    !isPaused(workItem, instance) && {
      ...message(workItem, instance, need.default),
      done: "Answered.",
    };
  return h(
    "li.need",
    key,
    head("question", need, item),
    markdown(need.detail),
    suggested && h("div.tools", {}, actionButton(`Answer: ${need.default}`, suggested)),
    !hasOwnBox && replyBox(workItem, instance, "Your answer"),
  );
}

/** The controls, if the service would take an answer. @param {string | undefined} instance @param {Element[]} controls */
function ifConfined(instance, controls) {
  const ask = () => get("/answers", { instance });
  const { value, error } = lazy(`answers ${instance}`, ask, ANSWERING_MS);
  const why = error ?? value?.obstacle;
  if (why) return [h("p.note", {}, `Not answered here: ${why}.`)];
  return value ? controls : [];
}

/** A pull request's own gate is answered there. @param {Need} need @param {Item | undefined} item */
function gate({ workItem, instance, detail }, item) {
  const { gate, pullRequests } = item?.session ?? {};
  if (!gate) return [h("p.prose", {}, withCode(detail))];
  const pull = pullRequests?.find((it) => it.workItem.ref === gate.pullRequest);
  const there = `Answer on the ${pull ? "pull request" : "ticket"}`;
  const judges = gate.kind === "approval" || gate.kind === "reply";
  const { node, pullRequest } = gate;
  /** @param {string} [text] */
  const answer = (text) => ({ ref: workItem, node, pullRequest, text, instance });
  const action = { path: "/answers/gate", done: "Answered." };
  const key = `gate ${pullRequest ?? workItem} ${instance} ${node}`;
  const form = actionForm(
    { ...action, key, label: judges ? "Request changes" : "Answer", look: "reply.second" },
    ({ text }) => answer(judges && !REWORK.test(text) ? `changes requested: ${text}` : text),
    textBox(judges ? "What to change" : "Your answer"),
  );
  const label = judges ? "Approve" : "Go on with the ticked phases";
  const go = actionButton(label, { ...action, body: answer() }, { look: "primary" });
  const caveat = judges && Boolean(pullRequests) && "A merge is approved on its pull request.";
  const tools = h("div.tools", {}, go, caveat && h("span.note", {}, caveat));
  return [
    h("p.prose", {}, `${words(gate.node)}: `, withCode(gate.answer)),
    gate.refused && h("p.note", {}, withCode(`The last answer was not taken: ${gate.refused}.`)),
    ...ifConfined(instance, judges ? [tools, form] : [gate.kind === "selection" ? tools : form]),
    outLink(pull?.url ?? item?.url, there),
  ];
}

/** @param {PermissionRequest} request @param {Item | undefined} item */
function permission({ id, tool, input, whole, instance }, item) {
  const path = "/answers/permission";
  const allow = { path, body: { id, allow: true, instance }, done: "Allowed." };
  const deny = actionForm(
    { key: `deny ${id}`, path, done: "Denied.", label: "Deny", look: "reply.second" },
    ({ text }) => ({ id, allow: false, reason: text, instance }),
    textBox("Why not (optional)", false),
  );
  const tooLong = h("p.note", {}, "It is too long to allow outside its terminal.");
  const tools = h("div.tools", {}, actionButton("Allow once", allow, { look: "primary" }));
  return [
    h("p", {}, "It asks to use ", h("strong", {}, tool)),
    h("pre", {}, input),
    ...ifConfined(instance, [whole ? tools : tooLong, deny]),
    outLink(item?.url, "Answer on the ticket") ?? command(`the-loop allow ${id}`),
  ];
}
