// The only module that talks to the service.

const TOKEN_KEY = "the-loop:token";
const DEADLINE_MS = 15_000;

/** The service answered, and said no. Any other error means that it did not answer. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message @param {"missing" | "wrong" | "unset"} [token] */
  constructor(status, message, token) {
    super(message);
    this.status = status;
    this.token = token;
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
  if (!response.ok) throw await failureOf(response);
  return response;
}

/** The service always says why. An answer that doesn't is a proxy's. @param {Response} response */
async function failureOf(response) {
  const { detail, token } = await response.json().catch(() => ({}));
  if (!detail && response.status >= 500) return new Error(`A proxy answered ${response.status}.`);
  const reason = Array.isArray(detail) ? detail.map((problem) => problem.msg).join("; ") : detail;
  return new Refusal(response.status, reason ?? `A proxy answered ${response.status}.`, token);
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

/** Has no deadline: an operation may take as long as a clone. @param {string} path @param {object} body @returns {Promise<any>} */
export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}
