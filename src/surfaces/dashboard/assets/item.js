import { get } from "./api.js";
import { TONES, items } from "./board.js";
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
import { eventRows, needsSection } from "./rows.js";
import { conversation, loadTranscript } from "./transcript.js";

/** @typedef {import("./board.js").Item} Item */

/** The states of an inbox row that last. A bad one waits for a person. @type {Record<string, import("./board.js").Tone>} */
const HELD_UP = {
  queued: "quiet",
  waiting: "quiet",
  held: "quiet",
  unconfirmed: "bad",
  parked: "bad",
};

/** @param {Board} board @param {Route} route */
function find(board, { subject, query }) {
  const instance = query.get("instance");
  return items(board).find(
    (item) =>
      item.ref.toLowerCase() === subject.toLowerCase() && (!instance || item.instance === instance),
  );
}

/** @type {View<{ transcript: Transcript | null, events: LogRecord[], inbox: InboxRow[] }>} */
export const item = {
  watches: ({ subject }) => subject,

  async load(route, board) {
    const found = find(board, route);
    if (!found) return { transcript: null, events: [], inbox: [] };
    const [transcript, events, inbox] = await Promise.all([
      found.session ? loadTranscript(found.ref, found.instance) : null,
      get("/events", { workItem: found.ref, level: "info", limit: 8 }),
      get("/inbox", { workItem: found.ref, instance: found.instance }),
    ]);
    return { transcript, events, inbox };
  },

  view(board, route, data) {
    const found = find(board, route);
    if (!found) {
      const hint = h("a", { href: linkTo("work") }, "See all work");
      return h(
        "div.screen",
        {},
        heading(shortRef(route.subject)),
        h(
          "div.card",
          {},
          empty(
            board.unlisted ? "This item is not among those listed" : "This item is not known here",
            hint,
          ),
        ),
      );
    }
    const { ref, instance, title, url, state, needs, session } = found;
    const note = [
      pill(state),
      outLink(url, shortRef(ref)),
      TONES[state] === "bad" && h("span", {}, session?.agent?.detail),
    ];
    const canHear = session && session.status !== "closed";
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
          needsSection(needs, [found], { answerable: false }),
          undelivered(data?.inbox ?? [], instance),
          section(
            "Conversation",
            null,
            conversation(data?.transcript),
            canHear && replyBox(ref, instance),
          ),
          trail(ref, data?.events),
        ),
        h("div.stack", {}, process(found), details(found)),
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
  const restart = { path: "/sessions/restart", body: { ref, instance }, done: "Restarted." };
  if (session?.status === "paused") return [button("resume", "Resumed."), stop];
  if (session?.status === "active") {
    const pause = button("pause", "Paused. What arrives is held until you resume.");
    return [state === "dead" && actionButton("Restart", restart), pause, stop];
  }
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

/** What was accepted for the agent and is held up. @param {InboxRow[]} inbox @param {string} [instance] */
function undelivered(inbox, instance) {
  const rows = inbox.filter(({ state }) => state in HELD_UP).map((row) => inboxRow(row, instance));
  return rows.length > 0 && section("Not delivered yet", null, h("ul.rows", {}, rows));
}

/** @param {InboxRow} row @param {string} [instance] */
function inboxRow({ id, state, kind, actor, excerpt, note, acceptedAt }, instance) {
  const retry = actionButton("Retry", {
    path: "/inbox/retry",
    body: { id, instance },
    done: "Trying again.",
  });
  const drop = actionButton(
    "Drop",
    { path: "/inbox/drop", body: { id, instance }, done: "Dropped." },
    "The agent will never get this. Drop it?",
  );
  return h(
    "li.need",
    { "data-key": id },
    h(
      "div.line",
      {},
      pill(state, HELD_UP[state]),
      h("strong", {}, actor ?? words(kind)),
      h("span.note", {}, note),
      ago(acceptedAt),
    ),
    excerpt && h("p.prose", {}, excerpt),
    h("div.tools", {}, HELD_UP[state] === "bad" && retry, drop),
  );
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
  const isOpen = Boolean(session?.agent);
  const known = facts([
    ["Instance", instance],
    ["Agent", [session?.harness, session?.model].filter(Boolean).join(" · ")],
    ["Tokens", session?.tokens?.toLocaleString()],
    ["In the queue", session?.queuePosition && `number ${session.queuePosition}`],
    ["Blocked by", session?.blockedBy?.join(", ")],
    ["Started", ago(session?.createdAt)],
    ["Command", control && [`${control.command} by ${control.actor}, `, ago(control.requestedAt)]],
    ["Ended", ended && [`${words(ended.reason)}, `, ago(ended.at)]],
    ["Pull requests", pulls.length > 0 && pulls],
    ["Folder", session?.cwd && h("code", {}, session.cwd)],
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
