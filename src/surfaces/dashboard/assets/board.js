// Turns the API's lists into what a person asks: does it work, and what needs me?

import { count, words } from "./format.js";

/** @typedef {"good" | "busy" | "ask" | "bad" | "quiet"} Tone */

/**
 * @typedef {object} Item a work item with all that is known about it
 * @property {string} ref
 * @property {string} [instance]
 * @property {string} [owner] the member of a cluster
 * @property {string} title
 * @property {string} url
 * @property {string} state
 * @property {string} activeAt
 * @property {Need[]} needs
 * @property {Labelled} [labelled]
 * @property {ReportRow} [row]
 * @property {number} rank its place in the report
 * @property {WorkItem} [record]
 * @property {Session} [session]
 */

/** Every state that an item or an agent can be in, the most urgent first. @type {Record<string, Tone>} */
export const TONES = {
  blocked: "bad",
  stuck: "bad",
  dead: "bad",
  stranded: "ask",
  waiting: "ask",
  "at a gate": "ask",
  limited: "ask",
  working: "busy",
  starting: "busy",
  idle: "good",
  running: "good",
  asleep: "quiet",
  queued: "quiet",
  "no agent yet": "quiet",
  paused: "quiet",
  "not started": "quiet",
  stopped: "quiet",
  "cleaned up": "quiet",
  ended: "quiet",
};
const URGENCY = Object.keys(TONES);
const INACTIVE = ["not started", "stopped", "cleaned up", "ended"];

/** Kinds of attention: those that ask for an answer, and those that tell of trouble. */
const FOR_A_PERSON = ["awaiting-input", "gate"];
const TROUBLE = ["agent-blocked", "recent-error"];

/** @type {Record<string, string>} */
export const INGRESSES = {
  poller: "Poller",
  "gh-webhook": "Webhook receiver",
  "slack-listener": "Slack listener",
  cluster: "Cluster member",
};

/** @type {WeakMap<Board, Need[]>} */
const asked = new WeakMap();

/** @param {Board} board */
export function needs(board) {
  const all = asked.get(board) ?? gather(board);
  asked.set(board, all);
  return all;
}

/** @param {Board} board @returns {Need[]} */
function gather({ attention, permissions }) {
  const requests = permissions.map((request) => {
    const { workItem, instance, at } = request;
    return { workItem, instance, at, request, kind: "permission", detail: "" };
  });
  return [...requests, ...attention.filter(({ kind }) => FOR_A_PERSON.includes(kind))];
}

/** @param {Item} item */
export function isActive(item) {
  return !INACTIVE.includes(item.state);
}

/** The machine that has it, if there are several. @param {Item} item */
export function placeOf({ owner, instance }) {
  return owner ?? instance;
}

/** @type {WeakMap<Board, Item[]>} */
const joined = new WeakMap();

/** @param {Board} board @returns {Item[]} the most urgent first, then the most recent */
export function items(board) {
  const all = joined.get(board) ?? join(board);
  joined.set(board, all);
  return all;
}

/** @param {Board} board @returns {Item[]} */
function join(board) {
  /** @param {Stamped & ({ ref: string } | { workItem: string })} row */
  const keyOf = (row) => `${row.instance} ${"ref" in row ? row.ref : row.workItem}`.toLowerCase();
  const records = Map.groupBy(board.workItems, keyOf);
  const sessions = Map.groupBy(board.sessions, keyOf);
  const flagged = Map.groupBy(board.attention, keyOf);
  const wanted = Map.groupBy(needs(board), keyOf);
  const ranks = new Map(board.report.map((row, rank) => [keyOf(row), rank]));
  const issues = (board.labelled.value ?? []).filter((row) => "ref" in row);
  const labelled = Map.groupBy(issues, keyOf);
  // In a fleet, several instances may see the label on an issue that one of them works on.
  const taken = new Set(issues.filter(({ live }) => live).map(({ ref }) => ref));
  const untaken = issues.filter(({ ref }) => !taken.has(ref));
  const known = Map.groupBy(
    [...board.sessions, ...board.workItems, ...board.report, ...untaken],
    keyOf,
  );
  const all = [...known].map(([key, [{ ref, instance, url }]]) => {
    const record = records.get(key)?.[0];
    const session = sessions.get(key)?.[0];
    const attention = flagged.get(key) ?? [];
    const issue = labelled.get(key)?.[0];
    const rank = ranks.get(key) ?? -1;
    const row = board.report[rank];
    const times = [
      session?.agent?.since,
      session?.lastEventAt,
      session?.createdAt,
      record?.control?.requestedAt,
    ];
    const activeAt = times.filter(Boolean).sort().at(-1) ?? "";
    const state = stateOf(
      record,
      session,
      attention.map(({ kind }) => kind),
    );
    // While an agent works, its title is the approved one.
    const title =
      (!issue?.live && issue?.title) || record?.title || session?.title || row?.title || "";
    const parts = { record, session, labelled: issue, row, rank, needs: wanted.get(key) ?? [] };
    const owner = session?.owner ?? row?.owner;
    return { ref, instance, owner, url, title, state, activeAt, ...parts };
  });
  const urgency = (/** @type {Item} */ item) => URGENCY.indexOf(item.state);
  return all.sort((a, b) => urgency(a) - urgency(b) || b.activeAt.localeCompare(a.activeAt));
}

/** @param {WorkItem | undefined} record @param {Session | undefined} session @param {string[]} flags */
function stateOf(record, session, flags) {
  const agent = session?.agent?.state;
  if (record?.ended) return "ended";
  if (session?.status === "closed") return "stopped";
  if (session?.status === "paused") return "paused";
  if (session?.stranded) return "stranded";
  if (flags.includes("recent-error") && !agent) return "stuck";
  if (flags.includes("gate") && (!agent || agent === "idle")) return "at a gate";
  if (session?.queuePosition || session?.blockedBy) return "queued";
  if (session) return agent ?? "no agent yet";
  const command = record?.control?.command;
  return command === "stop" ? "stopped" : command === "cleanup" ? "cleaned up" : "not started";
}

/** @typedef {Observation & { tone: Tone }} Problem */

/** What is down, then what is merely wrong. @param {Board} board @returns {Problem[]} */
export function problems({ health, attention, daemons, fleet, permissions }) {
  const observed = health.observations ?? [];
  const ofMembers = daemons
    .filter(({ instance }) => fleet.instances.slice(1).some(({ name }) => name === instance))
    .map((row) => ({ ...row, name: row.daemon }));
  const down = [...health.ingresses.map((own) => ({ ...own, instance: "" })), ...ofMembers]
    .filter(({ enabled, state }) => enabled && state === "down")
    .map(({ name, detail, instance }) => ({
      kind: `${INGRESSES[name] ?? name} is down${instance ? ` on ${instance}` : ""}`,
      subject: "",
      detail,
      fix: "the-loop start",
    }));
  // Health covers this instance alone; a member's trouble comes as attention.
  const stuck = attention
    .filter(
      ({ kind, workItem }) =>
        TROUBLE.includes(kind) && !observed.some(({ subject }) => subject === workItem),
    )
    .map(({ kind, workItem, detail }) => ({ kind, subject: workItem, detail, fix: "" }));
  /** @param {Observation} seen @param {boolean} isDown @returns {Problem} */
  const problem = (seen, isDown) => ({
    ...seen,
    kind: seen.kind.startsWith("instance-")
      ? `${seen.subject} is ${seen.kind.replace("instance-", "")}`
      : seen.kind.includes(" ")
        ? seen.kind
        : words(seen.kind),
    subject: seen.kind.startsWith("instance-") ? "" : seen.subject,
    tone: isDown ? "bad" : "ask",
  });
  // A queue and a permission request each have a place of their own.
  const isFault = (/** @type {Observation} */ { kind, subject }) =>
    kind !== "sessions-queued" &&
    !(kind === "agent-blocked" && permissions.some(({ session }) => session === subject));
  const all = [
    ...down.map((seen) => problem(seen, true)),
    ...[...observed, ...stuck]
      .filter(isFault)
      .map((seen) => problem(seen, /^(instance-|cluster-unavailable)/.test(seen.kind))),
  ];
  return all.sort((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"));
}

/** @param {Board} board */
export function outagesOf(board) {
  return problems(board).filter(({ tone }) => tone === "bad");
}

/** @param {Board} board @returns {{ tone: Tone, headline: string, open: number }} */
export function verdict(board) {
  const wrong = problems(board);
  const isCounted = (/** @type {Item} */ { ref, needs }) =>
    needs.length > 0 || wrong.some(({ subject }) => subject === ref);
  const halted = items(board).filter((it) => it.row?.section === "needs-you" && !isCounted(it));
  const waiting = needs(board).length + halted.length;
  const open = wrong.length + waiting;
  const down = outagesOf(board);
  if (down.length === 1) return { tone: "bad", headline: down[0].kind, open };
  if (down.length) return { tone: "bad", headline: `${down.length} parts are down`, open };
  if (board.health.status !== "ok")
    return { tone: "bad", headline: "The service is degraded", open };
  if (wrong.length)
    return { tone: "ask", headline: `Running, with ${count(wrong.length, "problem")}`, open };
  if (waiting)
    return { tone: "ask", headline: `${count(waiting, "thing needs", "things need")} you`, open };
  return { tone: "good", headline: "Everything is working", open };
}
