import { get } from "./api.js";
import { items } from "./board.js";
import { h } from "./dom.js";
import { shortRef, words } from "./format.js";
import {
  actionButton,
  ago,
  command,
  empty,
  facts,
  heading,
  loading,
  outLink,
  pill,
  replyBox,
  section,
} from "./parts.js";
import { rail } from "./rail.js";
import { linkTo } from "./route.js";
import { eventRows, needRow } from "./rows.js";
import { conversation, loadTranscript } from "./transcript.js";

/** @typedef {import("./board.js").Item} Item */

/** @param {Board} board @param {Route} route */
function find(board, { subject, query }) {
  const instance = query.get("instance");
  return items(board).find(
    (item) =>
      item.ref.toLowerCase() === subject.toLowerCase() && (!instance || item.instance === instance),
  );
}

/** @type {View<{ transcript: Transcript | null, events: LogRecord[] }>} */
export const item = {
  watches: ({ subject }) => subject,

  async load(route, board) {
    const found = find(board, route);
    if (!found) return { transcript: null, events: [] };
    const [transcript, events] = await Promise.all([
      found.session ? loadTranscript(found.ref, found.instance) : null,
      get("/events", { workItem: found.ref, level: "info", limit: 15 }),
    ]);
    return { transcript, events };
  },

  view(board, route, data) {
    const found = find(board, route);
    if (!found) {
      const hint = h("a", { href: linkTo("work") }, "See all work");
      return h(
        "div.screen",
        {},
        heading(shortRef(route.subject)),
        h("div.card", {}, empty("This item is not known here", hint)),
      );
    }
    const { ref, instance, title, url, state, needs, session } = found;
    const note = [pill(state), outLink(url, shortRef(ref)), h("span", {}, session?.agent?.detail)];
    const canHear =
      session?.status === "active" && !needs.some(({ kind }) => kind === "awaiting-input");
    return h(
      "div.screen",
      {},
      heading(title || shortRef(ref), note, controls(found)),
      h(
        "div.columns",
        {},
        h(
          "div.stack",
          {},
          needs.length > 0 &&
            section(
              "Needs you",
              null,
              h(
                "ul.rows",
                {},
                needs.map((need) => needRow(need, found)),
              ),
            ),
          section(
            "Conversation",
            null,
            conversation(data?.transcript),
            canHear && replyBox(ref, instance),
          ),
        ),
        h("div.stack", {}, process(found), details(found), trail(ref, data?.events)),
      ),
    );
  },
};

/** @param {Item} item */
function controls({ ref, instance, state, session }) {
  /** @param {string} verb @param {string} done @param {string} [warning] */
  const button = (verb, done, warning) =>
    actionButton(
      words(verb),
      { path: "/sessions/control", body: { ref, verb, instance }, done },
      warning,
    );
  const stop = button(
    "stop",
    "Stopped.",
    `Stop the agent of ${shortRef(ref)} and remove its checkout?`,
  );
  if (session?.status === "active")
    return [button("pause", "Paused. What arrives is held until you resume."), stop];
  if (session?.status === "paused") return [button("resume", "Resumed."), stop];
  if (state === "at a gate" || state === "queued") return [stop];
  return [
    state !== "ended" && button("start", "Started."),
    session &&
      button(
        "cleanup",
        "Cleaned up.",
        `Remove the pane, checkout and session record of ${shortRef(ref)}?`,
      ),
  ];
}

/** @param {Item} item */
function process({ record }) {
  const steps = rail(record?.graph);
  return steps && section("Process", h("span.note", {}, record?.graph?.loop), steps);
}

/** @param {Item} item */
function details({ ref, instance, record, session }) {
  const { control, ended } = record ?? {};
  const pulls =
    session?.pullRequests?.map((pull) => outLink(pull.url, shortRef(pull.workItem.ref))) ?? [];
  const isOpen = session && session.status !== "closed";
  const known = facts([
    ["Instance", instance],
    ["Agent", [session?.harness, session?.model].filter(Boolean).join(" · ")],
    ["Started", ago(session?.createdAt)],
    ["Command", control && [`${control.command} by ${control.actor}, `, ago(control.requestedAt)]],
    ["Ended", ended && [`${words(ended.reason)}, `, ago(ended.at)]],
    ["Pull requests", pulls.length > 0 && pulls],
    ["Folder", session && h("code", {}, session.cwd)],
  ]);
  return (
    known.hasChildNodes() &&
    section(
      "Details",
      null,
      known,
      isOpen && command(`the-loop sessions attach --work-item '${ref}'`),
    )
  );
}

/** @param {string} ref @param {LogRecord[] | undefined} events */
function trail(ref, events) {
  const rows = events && (events.length ? eventRows(events, { brief: true }) : empty("No events"));
  return section(
    "Trail",
    h("a", { href: linkTo("events", { workItem: ref }) }, "All"),
    rows ?? loading(),
  );
}
