import { get } from "./api.js";
import { needs, outagesOf } from "./board.js";
import { h } from "./dom.js";
import { formsInUse } from "./drafts.js";
import { words } from "./format.js";
import { actionButton, actionForm, field, replyBox, replyKey } from "./forms.js";
import { lossOf, undelivered } from "./inbox.js";
import { needsSection } from "./needs.js";
import { ago, empty, facts, heading, notFound, pill, section } from "./parts.js";
import { linkTo, linkToRef } from "./route.js";
import { conversation, loadTranscript } from "./transcript.js";

/** @param {Board} board @param {Route} route */
function find({ standing }, { subject, query }) {
  const instance = query.get("instance");
  return standing.find(
    (session) => session.name === subject && (!instance || session.instance === instance),
  );
}

/** @typedef {{ transcript: Transcript | null, inbox: InboxRow[] }} Data */

/** @type {View<Data | null>} */
export const standing = {
  watches: ({ subject }) => subject && `standing:${subject}`,

  async load(route, board) {
    const session = find(board, route);
    if (!session) return null;
    const [transcript, inbox] = await Promise.all([
      loadTranscript(session.ref, session.instance),
      get("/inbox", { workItem: session.ref, instance: session.instance }),
    ]);
    return { transcript, inbox };
  },

  view(board, route, data) {
    const session = find(board, route);
    if (session) return one(board, session, data);
    if (route.subject) return notFound(`There is no standing session ${route.subject}`, "standing");
    return h(
      "div.screen",
      {},
      heading("Standing sessions", "Agents that belong to no work item and stay running"),
      h(
        "div.card",
        {},
        board.standing.length
          ? h("ul.rows", {}, board.standing.map(row))
          : empty(
              outagesOf(board).length ? "None that can be seen from here" : "No standing session",
              "Create one below, or declare it under ",
              h("code", {}, "standingSessions"),
              " in the config.",
            ),
      ),
      section("New session", null, creation()),
    );
  },
};

/** @param {Standing} session */
function stateOf({ running, died, agentState }) {
  return pill(running || died ? (agentState ?? "running") : "stopped");
}

/** @param {Standing} session */
function row(session) {
  const { name, ref, instance, description, harness, running, startedAt } = session;
  const about = [session.agentDetail ?? description, harness, instance && `on ${instance}`]
    .filter(Boolean)
    .join(" · ");
  return h(
    "li",
    { "data-key": `${instance} ${name}` },
    h(
      "a.item",
      { href: linkToRef(ref, instance) },
      stateOf(session),
      h("div.name", {}, h("strong", {}, name), h("span", {}, about)),
      running && ago(startedAt),
    ),
  );
}

/** @param {Board} board @param {Standing} session @param {Data | null | undefined} data */
function one(board, session, data) {
  const { name, ref, instance, description, harness, cwd, running, died, agentDetail } = session;
  const details = facts([
    ["Instance", instance],
    ["Agent", harness],
    ["Started", running && ago(session.startedAt)],
    ["Defined", session.declared ? "in the config" : "by hand"],
    ["Auto-start", session.autoStart ? "on" : "off"],
    ["Folder", h("code", {}, cwd)],
  ]);
  const [hasAgent, inbox] = [running || died, data?.inbox ?? []];
  const asked = needs(board).filter((it) => it.workItem === ref && it.instance === instance);
  const talk = section(
    "Conversation",
    null,
    hasAgent
      ? conversation(data?.transcript)
      : empty("Not running", "Starting it resumes its conversation."),
    (hasAgent || formsInUse().includes(replyKey(ref, instance))) && replyBox(ref, instance),
  );
  const note = [stateOf(session), h("span", {}, agentDetail ?? description)];
  return h(
    "div.screen",
    {},
    heading(name, note, controls(session, lossOf(inbox))),
    h(
      "div.columns",
      {},
      h("div.stack", {}, needsSection(asked), undelivered(inbox, instance), talk),
      section("Details", null, details),
    ),
  );
}

/** @param {Standing} session @param {string} loss */
function controls({ name, instance, running, died, declared }, loss) {
  /** @param {string} verb @param {string} done @param {string} [warning] */
  const button = (verb, done, warning) =>
    actionButton(
      words(verb),
      { path: "/standing-sessions/control", body: { name, verb, instance }, done },
      { warning },
    );
  const deletion = {
    path: "/standing-sessions/delete",
    body: { name, instance },
    done: "Deleted.",
    next: linkTo("standing"),
  };
  return [
    running ? button("restart", "Restarted.") : button("start", "Started."),
    (running || died) && button("stop", "Stopped.", loss && `Stop ${name}?${loss}`),
    !declared && actionButton("Delete", deletion, { warning: `Stop and delete ${name}?${loss}` }),
  ];
}

function creation() {
  const action = { path: "/standing-sessions/create", done: "Created.", label: "Create" };
  return actionForm(
    { key: "create standing", ...action },
    (fields) => ({ ...fields, start: "start" in fields, autoStart: "autoStart" in fields }),
    field("Name", { name: "name", required: true, placeholder: "triage" }),
    field("Folder", { name: "cwd", placeholder: "optional, such as ~/work" }),
    field("Agent", { name: "harness", placeholder: "the default" }),
    field("First prompt", { name: "prompt", placeholder: "optional" }),
    h(
      "div.ticks",
      {},
      field("Start it now", { name: "start", type: "checkbox", checked: true }),
      field("Start it with the-loop", { name: "autoStart", type: "checkbox", checked: true }),
    ),
  );
}
