// The members of a cluster, and who owns what.

import { get } from "./api.js";
import { items } from "./board.js";
import { h } from "./dom.js";
import { count, dollars, duration, sentence, shortRef } from "./format.js";
import { ago, empty, figure, heading, loading, pill, section } from "./parts.js";
import { linkTo } from "./route.js";
import { itemRows } from "./rows.js";

/** Work has the rest. */
const MOST_SHOWN = 30;

/** @type {Record<ClusterMember["state"], import("./board.js").Tone>} */
const TONES = { live: "good", draining: "ask", silent: "ask", lost: "bad" };

/** @type {View<Cluster | undefined>} */
export const cluster = {
  load: async (_, board) => board.health.cluster && get("/cluster"),

  view(board, _, data) {
    if (!board.health.cluster) return alone();
    if (!data) return loading();
    const present = data.members.filter(({ state }) => state !== "lost").length;
    return h(
      "div.screen",
      {},
      heading("Cluster", `${data.name}: ${present} of ${count(data.members.length, "member")}`),
      notes(data),
      h(
        "ul.members",
        {},
        data.members.map((member) => card(member, data)),
      ),
      holdings(board, data),
    );
  },
};

function alone() {
  const hint = ["Run ", h("code", {}, "the-loop cluster join URL"), " on each machine."];
  return h(
    "div.screen",
    {},
    heading("Cluster"),
    h("div.card", {}, empty("Several machines, one queue", ...hint)),
  );
}

/** @param {Cluster} cluster */
function notes({ member, ok, detail, current, heardAt, relay, unclaimed }) {
  /** @param {string} tone @param {string} title @param {import("./dom.js").Child} text */
  const note = (tone, title, text) =>
    h(`li.problem.${tone}`, { "data-key": title }, h("strong", {}, title), h("p.prose", {}, text));
  const rows = [
    !ok && note("bad", `${member} is out of the cluster`, sentence(detail)),
    !current &&
      heardAt &&
      note("ask", "This is not current", [
        "What is said of the others is from ",
        ago(heardAt),
        ".",
      ]),
    !current &&
      relay.pending > 0 &&
      note(
        "ask",
        "Stored only here",
        `${count(relay.pending, "activity", "activities")} to publish.`,
      ),
    unclaimed.length > 0 &&
      note(
        "ask",
        `No live worker can take ${count(unclaimed.length, "item")}`,
        unclaimed.slice(0, MOST_SHOWN).map(shortRef).join(", "),
      ),
  ].filter(Boolean);
  return rows.length > 0 && h("div.card", {}, h("ul.rows", {}, rows));
}

/** @param {ClusterMember} member @param {Cluster} cluster */
function card(member, { member: own, current }) {
  const { name, state, role, release, leaseSeconds, leaseSecondsLeft, heardAt, today } = member;
  const lease =
    leaseSecondsLeft === null
      ? [state === "lost" ? "Its lease ended " : "Last heard of ", ago(heardAt)]
      : `Lease: ${leaseSecondsLeft}s of ${leaseSeconds}s left`;
  const used = [
    count(today.tokens, "token"),
    duration(today.workingSeconds),
    today.knownCost > 0 && dollars(today.knownCost),
  ];
  const readers = Object.entries(member.standsByFor);
  return h(
    "li.card.member.peer",
    { "data-key": name },
    h(
      "div.line",
      {},
      h("h2", {}, name),
      pill(state, current || name === own ? TONES[state] : "quiet"),
    ),
    h("p.note", {}, [role, release, name === own && "this member"].filter(Boolean).join(" · ")),
    role === "worker" &&
      h(
        "div.figures",
        {},
        figure(member.owned, "owned"),
        figure(member.active, "active"),
        figure(member.queued, "queued"),
        figure(member.cap ?? "none", "cap"),
      ),
    h("p.note", {}, lease),
    role === "worker" && h("p.note", {}, `Today: ${used.filter(Boolean).join(", ")}`),
    member.reads.length > 0 && h("p.note", {}, `Reads ${member.reads.map(shortRef).join(", ")}`),
    readers.length > 0 &&
      h(
        "p.note",
        {},
        `Stands by for ${readers.map(([source, by]) => `${shortRef(source)} (${by})`).join(", ")}`,
      ),
  );
}

/** A list for each owner. @param {Board} board @param {Cluster} cluster */
function holdings(board, cluster) {
  const known = new Map(items(board).map((item) => [item.ref.toLowerCase(), item]));
  const groups = Map.groupBy(cluster.items, ({ owner }) => owner ?? "");
  return [...groups.keys()].sort().map((owner) => {
    const all = (groups.get(owner) ?? []).flatMap(({ ref }) => known.get(ref.toLowerCase()) ?? []);
    const left = all.length - MOST_SHOWN;
    return (
      all.length > 0 &&
      section(
        owner ? `On ${owner}` : "Waiting for a worker",
        null,
        itemRows(all.slice(0, MOST_SHOWN)),
        left > 0 && h("a.more", { href: linkTo("work", { q: owner }) }, `${left} more`),
      )
    );
  });
}
