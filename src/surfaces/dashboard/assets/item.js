import { get } from "./api.js";
import { TONES, items } from "./board.js";
import { changeSection } from "./diff.js";
import { h } from "./dom.js";
import { formsInUse } from "./drafts.js";
import { cost, duration, shortRef, words } from "./format.js";
import { actionButton, replyBox, replyKey } from "./forms.js";
import { lossOf, undelivered } from "./inbox.js";
import { lazy } from "./lazy.js";
import { markdown } from "./markdown.js";
import { needsSection } from "./needs.js";
import {
  ago,
  command,
  empty,
  facts,
  fix,
  heading,
  loading,
  notFound,
  outLink,
  pill,
  section,
} from "./parts.js";
import { pullLine, receiptSection } from "./pulls.js";
import { rail } from "./rail.js";
import { standingOf } from "./report.js";
import { linkTo } from "./route.js";
import { eventRows, startButton } from "./rows.js";
import { conversation, loadTranscript } from "./transcript.js";

/** @typedef {import("./board.js").Item} Item */
/** @typedef {Details & { transcript: Transcript | null, events: LogRecord[], inbox: InboxRow[] }} Data */

const DAY_MS = 86_400_000;

/** @param {Board} board @param {Route} route */
function find(board, { subject, query }) {
  const instance = query.get("instance");
  return items(board).find(
    (item) =>
      item.ref.toLowerCase() === subject.toLowerCase() &&
      // In a cluster an event names its member, and the item may have moved since.
      (!instance || item.instance === instance || (item.owner && !item.instance)),
  );
}

/** @type {View<Data | undefined>} */
export const item = {
  watches: ({ subject }) => subject,

  async load(route, board) {
    const found = find(board, route);
    if (!found) return undefined;
    const { ref, instance } = found;
    const isAway = isOutOfReach(board, found);
    const [transcript, events, inbox, details] = await Promise.all([
      found.session && !isAway ? loadTranscript(ref, instance) : null,
      get("/events", { workItem: ref, level: "info", limit: 8 }),
      get("/inbox", { workItem: ref, instance }),
      // A member on an earlier release has no such route.
      !isAway &&
        get("/work-items/details", { ref, instance }).catch((error) => {
          if (error.status !== 404) throw error;
        }),
    ]);
    return { ...details, transcript, events, inbox };
  },

  view(board, route, data) {
    const found = find(board, route);
    if (found) return one(found, data, isOutOfReach(board, found));
    if (!board.labelled.value && !board.labelled.error) return loading();
    const where = board.unlisted ? "among the items listed" : "known here";
    return notFound(`${shortRef(route.subject)} is not ${where}`, "work");
  },
};

/** Whether it is on a member of the cluster that can't be asked now. @param {Board} board @param {Item} item */
function isOutOfReach({ health, fleet }, { owner, session }) {
  const isHeard = health.cluster?.current && !session?.stranded;
  return Boolean(health.cluster) && Boolean(session) && owner !== fleet.name && !isHeard;
}

/** @param {Item} item @param {Data | undefined} data @param {boolean} isAway */
function one(item, data, isAway) {
  const { ref, instance, owner, title, url, state, needs, session } = item;
  const { inbox = [], kept = [], refusedHosts = [], description } = data ?? {};
  const row = item.row ?? earlierRow(item);
  const note = [
    pill(state),
    outLink(url, shortRef(ref)),
    TONES[state] === "bad" && needs.length === 0 && h("span", {}, session?.agent?.detail),
  ];
  const hasBox =
    (session && session.status !== "closed") || formsInUse().includes(replyKey(ref, instance));
  return h(
    "div.screen",
    {},
    heading(title || shortRef(ref), note, controls(item, lossOf(inbox), kept.length > 0)),
    h(
      "div.columns",
      {},
      h(
        "div.stack",
        {},
        needsSection(needs, item),
        row && situation(row, needs.length > 0),
        kept.length > 0 &&
          section("Kept, so that no work is lost", null, h("ul.rows", {}, kept.map(keptRow))),
        undelivered(inbox, instance ?? owner),
        !isAway && changeSection(item),
        section(
          "Conversation",
          null,
          isAway
            ? empty("Out of reach", "The member that has it cannot be asked now.")
            : conversation(data?.transcript),
          hasBox && replyBox(ref, instance),
        ),
        description &&
          section("Ticket", h("span.note", {}, "as it was approved"), markdown(description)),
      ),
      h(
        "div.stack",
        {},
        receiptSection(row),
        refused(refusedHosts),
        process(item),
        details(item),
        trail(ref, data?.events),
      ),
    ),
  );
}

/** @param {Item} item @param {string} loss @param {boolean} hasKept */
function controls(item, loss, hasKept) {
  const { ref, instance, state, session } = item;
  /** @param {string} verb @param {string} done @param {string} [warning] */
  const button = (verb, done, warning) =>
    actionButton(
      words(verb),
      { path: "/sessions/control", body: { ref, verb, instance }, done },
      { warning },
    );
  const name = shortRef(ref);
  const stop = button("stop", "Stopped.", `Stop the agent of ${name}?${loss}`);
  const restart = actionButton(
    "Restart",
    { path: "/sessions/restart", body: { ref, instance }, done: "Restarted." },
    { warning: state === "working" ? "It is in a turn. Restart it?" : undefined, look: "" },
  );
  if (session?.status === "paused") return [button("resume", "Resumed."), stop];
  if (session?.status === "active") {
    const pause = button("pause", "Paused. Comments are held until you resume.");
    if (session.overBudget) return [button("resume", "Allowed as much again."), stop];
    return [session.agent && restart, pause, stop];
  }
  const warning = `Remove the pane, checkout and session record of ${name}?`;
  return [
    state !== "ended" && startButton(item),
    (session || hasKept) && button("cleanup", "Cleaned up.", warning),
  ];
}

/** The board's report leaves out what was merged before today. @param {Item} item @returns {ReportRow | undefined} */
function earlierRow({ ref, instance, record }) {
  if (!record?.ended?.at) return undefined;
  const days = Math.ceil((Date.now() - Date.parse(record.ended.at)) / DAY_MS) + 1;
  /** @returns {Promise<ReportRow[]>} */
  const load = () => get("/report", { since: `${days}d`, instance });
  return lazy(`report ${instance} ${days}`, load, DAY_MS).value?.find((row) => row.ref === ref);
}

/** @param {ReportRow} row @param {boolean} isAsked whether its sentence is on the screen already */
function situation(row, isAsked) {
  const body = h("div.need", {}, !isAsked && standingOf(row), row.pullRequests.map(pullLine));
  return body.hasChildNodes() && section("Where it stands", null, body);
}

/** @param {Kept} kept */
function keptRow({ path, why }) {
  return h(
    "li.problem.ask",
    {},
    h("p.prose", {}, `Its checkout stays, because ${why}.`),
    command(path),
  );
}

/** Those that the agent's CLI asks for by itself, and works without, are left out. @param {RefusedHost[]} hosts */
function refused(hosts) {
  const rows = hosts
    .filter(({ routine }) => !routine)
    .map((it) =>
      h(
        "li.problem.ask",
        { "data-key": it.host },
        h("div.line", {}, h("strong", {}, it.host), ago(it.at)),
        h("p.note", {}, it.reason),
        fix(it.fix),
      ),
    );
  return rows.length > 0 && section("Hosts that the sandbox refused", null, h("ul.rows", {}, rows));
}

/** @param {Item} item */
function process({ record }) {
  const steps = rail(record?.graph);
  return steps && section("Process", h("span.note", {}, record?.graph?.loop), steps);
}

/** @param {Item} item */
function details({ ref, instance, owner, record, session, row }) {
  const { control, ended } = record ?? {};
  const pulls =
    session?.pullRequests?.map((pull) => outLink(pull.url, shortRef(pull.workItem.ref))) ?? [];
  const isOpen = Boolean(session?.agent);
  const known = facts([
    ["Instance", instance],
    ["Owner", owner && h("a", { href: linkTo("cluster") }, owner)],
    ["Agent", [session?.harness, session?.model].filter(Boolean).join(" · ")],
    ["Tokens", session?.tokens?.toLocaleString()],
    ["Working time", row?.usage && duration(row.usage.workingSeconds)],
    ["Cost", row?.usage && cost(row.usage)],
    ["In the queue", session?.queuePosition && `number ${session.queuePosition}`],
    ["Started", ago(session?.createdAt)],
    ["Command", control && [`${control.command} by ${control.actor}, `, ago(control.requestedAt)]],
    ["Ended", ended && [`${words(ended.reason)}, `, ago(ended.at)]],
    ["Pull requests", !row && pulls.length > 0 && pulls],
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
