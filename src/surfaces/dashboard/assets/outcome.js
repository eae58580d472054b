// What an operation came to, in the service's own words wherever it did not simply happen.

import { count, sentence } from "./format.js";

const NOT_DONE = ["skipped", "failed", "stale"];

/** @typedef {{ text: string, tone: "good" | "ask" | "bad" }} Told */

/** Some failures come as a 200. @param {Outcome} answer @param {string} done @returns {Told} */
export function outcomeOf(answer, done) {
  const { outcome, output, kept, delivered, passed, detail = "", sessions = [] } = answer;
  const left = sessions.filter((session) => NOT_DONE.includes(session.outcome));
  const dropped = sessions[0]?.dropped;
  /** @param {string} text @returns {Told} */
  const partly = (text) => ({ text, tone: "ask" });
  if (left.length) return { text: left.map((it) => sentence(it.detail)).join(" "), tone: "bad" };
  if (outcome === "queued") return partly(`Queued. ${sentence(output ?? "")}`);
  if (kept?.length)
    return partly(`${done} ${kept.map(({ path, why }) => `Kept ${path}: ${why}.`).join(" ")}`);
  if (delivered === false) return partly(`Held in the inbox: ${detail}.`);
  if (passed === false) return partly(sentence(detail));
  if (dropped) return partly(`${done} Dropped ${count(dropped, "undelivered message")}.`);
  return { text: done, tone: "good" };
}
