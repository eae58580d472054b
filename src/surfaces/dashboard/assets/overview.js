import { get } from "./api.js";
import { INGRESSES, isActive, items, problems, verdict } from "./board.js";
import { h } from "./dom.js";
import { shortRef } from "./format.js";
import { icon } from "./icons.js";
import { report } from "./report.js";
import { ago, empty, fix, loading, section, withCode } from "./parts.js";
import { linkTo, linkToRef } from "./route.js";
import { eventRows } from "./rows.js";
import { state } from "./store.js";

const EVENTS_SHOWN = 11;
/** What happened to work and to services, without the poller's pulse. */
const NEWS = [
  "session",
  "control",
  "graph",
  "work_item",
  "agent",
  "pr",
  "ci",
  "ingress",
  "standing",
  "instance",
  "cluster",
  "config",
];

/** @type {View<LogRecord[]>} */
export const overview = {
  load: () =>
    get(
      `/events?${NEWS.map((prefix) => `type=${prefix}.*`).join("&")}&level=info&limit=${EVENTS_SHOWN}`,
    ),

  view(board, route, events) {
    const active = items(board).filter(isActive);
    const wrong = problems(board);
    return h(
      "div.screen",
      {},
      hero(board, active),
      h(
        "div.columns",
        {},
        h(
          "div.stack",
          {},
          wrong.length > 0 && section("Problems", null, h("ul.rows", {}, wrong.map(problemRow))),
          active.length === 0 && h("div.card", {}, nothingInProgress()),
          report(board, route),
        ),
        section("Latest", h("a", { href: linkTo("events") }, "All events"), latest(events)),
      ),
    );
  },
};

/** @param {Board} board @param {import("./board.js").Item[]} active */
function hero(board, active) {
  const lost = { tone: "quiet", headline: "Disconnected" };
  const { tone, headline } = state.link === "lost" ? lost : verdict(board);
  const working = active.filter(({ state }) => state === "working" || state === "starting").length;
  const ready = board.report.filter(({ section }) => section === "ready").length;
  const standing = board.standing.filter(({ running }) => running).length;
  const summary = [
    active.length ? `${active.length} in progress` : "Nothing in progress",
    ready > 0 && `${ready} ready for review`,
    working > 0 && `${working} working`,
    standing > 0 && `${standing} standing`,
  ];
  return h(
    `header.hero.${tone}`,
    {},
    h("div.badge", {}, icon(tone === "good" || tone === "ask" ? tone : "bad")),
    h(
      "div.words",
      {},
      h("h1", {}, headline),
      h(
        "p",
        {},
        summary.map((part) => part && h("span", {}, part)),
      ),
    ),
    h(
      "ul.services",
      { "aria-label": "Services" },
      board.health.ingresses.map((ingress) => service(board, ingress)),
    ),
  );
}

/** @param {Board} board @param {Health["ingresses"][number]} ingress */
function service({ daemons, health: { cluster } }, { name, enabled, state }) {
  const isUp = state !== "down";
  const pollers = (name === "poller" && cluster?.polledBy) || [];
  const standby = pollers.length > 0 && `left to ${pollers.join(", ")}`;
  const cycle = isUp && !standby && ago(daemons.find(({ daemon }) => daemon === name)?.lastCycleAt);
  const up = name === "cluster" && !cluster?.ok ? ["bad", "cut off"] : ["good", standby || state];
  const [tone, word] = isUp ? up : enabled ? ["bad", "down"] : ["quiet", "off"];
  return h(
    `li.service.${tone}`,
    {},
    h("strong", {}, INGRESSES[name] ?? name),
    h("span", {}, cycle ? ["polled ", cycle] : word),
  );
}

/** @param {import("./board.js").Problem} problem */
function problemRow({ kind, subject, detail, fix: advice, tone }) {
  const isRef = /^(github|gitea|gitlab|jira|linear|standing):\S+$/.test(subject);
  return h(
    `li.problem.${tone}`,
    { "data-key": `${kind} ${subject}` },
    h(
      "div.line",
      {},
      h("strong", {}, kind),
      isRef
        ? h("a.note", { href: linkToRef(subject) }, shortRef(subject))
        : h("span.note", {}, subject),
    ),
    h("p.prose", {}, withCode(detail)),
    advice && fix(advice),
  );
}

function nothingInProgress() {
  return empty(
    "No agent has work",
    "Start an issue with the label or the comment that your config asks for.",
  );
}

/** @param {LogRecord[] | undefined} events */
function latest(events) {
  if (!events) return loading();
  return events.length ? eventRows(events, { brief: true }) : empty("Nothing has happened yet");
}
