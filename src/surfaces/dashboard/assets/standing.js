import { h } from "./dom.js";
import { words } from "./format.js";
import {
  actionButton,
  actionForm,
  ago,
  empty,
  facts,
  field,
  heading,
  pill,
  replyBox,
  section,
} from "./parts.js";
import { linkToRef } from "./route.js";
import { conversation, loadTranscript } from "./transcript.js";

/** @param {Board} board @param {Route} route */
function find({ standing }, { subject, query }) {
  const instance = query.get("instance");
  return standing.find(
    (session) => session.name === subject && (!instance || session.instance === instance),
  );
}

/** @type {View<Transcript | null>} */
export const standing = {
  watches: ({ subject }) => subject && `standing:${subject}`,

  async load(route, board) {
    const session = find(board, route);
    return session?.running ? loadTranscript(session.ref, session.instance) : null;
  },

  view(board, route, transcript) {
    const session = find(board, route);
    if (session) return one(session, transcript);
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
              "No standing session",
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
function stateOf({ running, agentState }) {
  return pill(running ? (agentState ?? "running") : "stopped");
}

/** @param {Standing} session */
function row(session) {
  const { name, ref, instance, description, harness, running, startedAt } = session;
  const about = [description, harness, instance && `on ${instance}`].filter(Boolean).join(" · ");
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

/** @param {Standing} session @param {Transcript | null | undefined} transcript */
function one(session, transcript) {
  const { name, ref, instance, description, harness, cwd, running, declared, startedAt } = session;
  const details = facts([
    ["Instance", instance],
    ["Agent", harness],
    ["Started", running && ago(startedAt)],
    ["Defined", declared ? "in the config" : "by hand"],
    ["Folder", h("code", {}, cwd)],
  ]);
  const talk = running
    ? [conversation(transcript), replyBox(ref, instance)]
    : empty("Not running", "Starting it resumes its conversation.");
  return h(
    "div.screen",
    {},
    heading(name, [stateOf(session), h("span", {}, description)], controls(session)),
    h("div.columns", {}, section("Conversation", null, talk), section("Details", null, details)),
  );
}

/** @param {Standing} session */
function controls({ name, instance, running, declared }) {
  /** @param {string} verb @param {string} done */
  const button = (verb, done) =>
    actionButton(words(verb), {
      path: "/standing-sessions/control",
      body: { name, verb, instance },
      done,
    });
  const deletion = {
    path: "/standing-sessions/delete",
    body: { name, instance },
    done: "Deleted.",
  };
  return [
    ...(running
      ? [button("restart", "Restarted."), button("stop", "Stopped.")]
      : [button("start", "Started.")]),
    !declared && actionButton("Delete", deletion, `Stop and delete ${name}?`),
  ];
}

function creation() {
  return actionForm(
    {
      key: "create standing",
      path: "/standing-sessions/create",
      done: "Created.",
      label: "Create and start",
    },
    (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value)),
    field("Name", { name: "name", required: true, placeholder: "triage" }),
    field("Folder", { name: "cwd", placeholder: "optional" }),
    field("First prompt", { name: "prompt", placeholder: "optional" }),
  );
}
