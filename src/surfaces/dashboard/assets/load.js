// Fetches the board: all that is live, and a bounded part of the rest.

import { Refusal, get, getPage } from "./api.js";
import { lazy } from "./lazy.js";

/** How many records, and how many closed sessions, a refresh reads at most. */
const PAGE = 500;
/** Each listing of the labelled issues costs a request to the tracker. */
const LABELLED_MS = 120_000;

/** Where each list's last page began the last time. @type {Map<string, number>} */
const offsets = new Map();

/** Lists are in the order of their refs, so a repository's newest items come last. @param {string} path @param {import("./api.js").Query} [query] */
async function lastPage(path, query = {}) {
  const guess = offsets.get(path) ?? 0;
  const page = await getPage(path, { ...query, limit: PAGE, offset: guess });
  const offset = Math.max(0, page.total - PAGE);
  offsets.set(path, offset);
  return offset === guess ? page : getPage(path, { ...query, limit: PAGE, offset });
}

/** @returns {Promise<Pick<Board, "sessions" | "workItems" | "unlisted">>} */
async function loadWork() {
  const [active, paused, closed, { rows, total }] = await Promise.all([
    get("/sessions", { status: "active" }),
    get("/sessions", { status: "paused" }),
    lastPage("/sessions", { status: "closed" }),
    lastPage("/work-items"),
  ]);
  /** @type {Session[]} */
  const live = [...active, ...paused];
  const isListed = (/** @type {Session} */ { ref, instance }) =>
    rows.some((row) => row.ref === ref && row.instance === instance);
  // A session that has a command also has a record.
  const missing =
    total > PAGE ? live.filter((session) => session.control && !isListed(session)) : [];
  const records = await Promise.all(
    missing.map(({ ref, instance }) => get("/work-items/one", { ref, instance })),
  );
  const workItems = [...rows, ...records];
  return { sessions: [...live, ...closed.rows], workItems, unlisted: total - workItems.length };
}

/** A part that the service refuses keeps its last value, so that health still shows why. @param {Board | null} last @param {string} since how far back merges are reported */
export async function loadBoard(last, since) {
  /** @type {Refusal | null} */
  let refusal = null;
  /** @template T @param {Promise<T>} loading @param {T} fallback */
  const part = (loading, fallback) =>
    loading.catch((error) => {
      if (!(error instanceof Refusal) || error.status === 401) throw error;
      refusal = error;
      return fallback;
    });
  const [work, health, daemons, attention, standing, fleet, permissions, report] =
    await Promise.all([
      part(loadWork(), last ?? { sessions: [], workItems: [], unlisted: 0 }),
      get("/health"),
      part(get("/daemons"), last?.daemons ?? []),
      part(get("/attention"), last?.attention ?? []),
      part(get("/standing-sessions"), last?.standing ?? []),
      part(get("/instances"), last?.fleet ?? { role: "", name: "", instances: [] }),
      part(get("/permissions"), last?.permissions ?? []),
      part(get("/report", { since }), last?.report ?? []),
    ]);
  const labelled = { ...lazy("labelled", () => get("/work-items/labelled"), LABELLED_MS) };
  // A cluster's items are one list, so which member holds a request must not set it apart.
  const isOneList = health.cluster && fleet.role !== "manager";
  for (const request of isOneList ? permissions : []) delete request.instance;
  const lists = { daemons, attention, standing, fleet, permissions, report, labelled };
  return { board: { ...work, health, ...lists }, refusal };
}
