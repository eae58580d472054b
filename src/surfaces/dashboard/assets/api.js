// The only module that talks to the service.

const TOKEN_KEY = "the-loop:token";
const DEADLINE_MS = 15_000;
const NOT_DONE = ["skipped", "failed", "stale"];

/** The service answered, and said no. Any other error means that it did not answer. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Kept for this tab only. @param {string} token */
export function useToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
}

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** @param {Query} query Empty values are left out. */
export function searchOf(query) {
  const given = Object.entries(query).filter(([, value]) => value);
  const search = String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
  return search && `?${search}`;
}

/**
 * @param {string} path
 * @param {RequestInit} init
 */
export async function request(path, init) {
  const headers = new Headers(init.headers);
  const token = sessionStorage.getItem(TOKEN_KEY);
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(`api/v1${path}`, { ...init, headers, cache: "no-store" });
  if (!response.ok) throw new Refusal(response.status, await reasonOf(response));
  return response;
}

/** @param {Response} response */
async function reasonOf(response) {
  const { detail } = await response.json().catch(() => ({}));
  if (Array.isArray(detail)) return detail.map((problem) => problem.msg).join("; ");
  return detail ?? `The service answered ${response.status}.`;
}

/** @param {string} path @param {Query} query */
function read(path, query) {
  return request(path + searchOf(query), { signal: AbortSignal.timeout(DEADLINE_MS) });
}

/** @param {string} path @param {Query} [query] @returns {Promise<any>} */
export async function get(path, query = {}) {
  return (await read(path, query)).json();
}

/** @param {string} path @param {Query} query @returns {Promise<{ rows: any[], total: number }>} */
export async function getPage(path, query) {
  const response = await read(path, query);
  return { rows: await response.json(), total: Number(response.headers.get("X-Total-Count")) };
}

/**
 * Has no deadline: an operation may take as long as a clone. Some failures come as a 200.
 * @param {string} path
 * @param {object} body
 * @returns {Promise<string | undefined>} why a message that was accepted has not been delivered yet
 */
export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(path, { method: "POST", headers, body: JSON.stringify(body) });
  /** @type {Outcome} */
  const outcome = await response.json();
  const lines =
    outcome.messages?.map(({ text }) => text) ?? outcome.sessions?.map(({ detail }) => detail);
  const said = lines?.join(" ");
  const wasLeft = outcome.sessions?.some((session) => NOT_DONE.includes(session.outcome));
  if (outcome.exitCode || outcome.ok === false || wasLeft)
    throw new Refusal(response.status, said || "That did not work.");
  return outcome.delivered === false ? said : undefined;
}
