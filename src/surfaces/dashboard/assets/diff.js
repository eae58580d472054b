// An item's change: its files, and their diff against the base.

import { Refusal, get } from "./api.js";
import { h } from "./dom.js";
import { count, sentence } from "./format.js";
import { lazy } from "./lazy.js";
import { empty, loading, section } from "./parts.js";
import { signal } from "./store.js";

/** Files are open until their lines add up to this. */
const OPEN_LINES = 200;
const FRESH_MS = { working: 15_000, other: 120_000 };
/** @type {Record<string, string>} */
const LOOKS = { "+": "ins", "-": "del", "@": "span.hunk" };

/** The files that the reader has opened or closed. @type {Map<string, boolean>} */
const chosen = new Map();

/** @param {import("./board.js").Item} item */
export function changeSection({ ref, instance, session }) {
  const { state, since } = session?.agent ?? {};
  /** @type {import("./lazy.js").Loaded<{ diff: Diff | null }>} */
  const { value, error } = lazy(
    `diff ${instance} ${ref}`,
    async () => {
      const answer = await get("/work-items/diff", { ref, instance });
      if (answer.unreadable) throw new Refusal(200, answer.unreadable);
      return answer;
    },
    FRESH_MS[state === "working" ? state : "other"],
    `${state} ${since} ${session?.status}`,
  );
  if (error) return section("Change", null, empty("It cannot be read", sentence(error)));
  if (!value) return Boolean(session) && section("Change", null, loading());
  if (!value.diff) return null;
  const { base, files, totalFiles } = value.diff;
  let lines = 0;
  const rows = files.map((file) => {
    lines += (file.added ?? 0) + (file.removed ?? 0);
    return fileRow(file, `${ref} ${file.path}`, lines <= OPEN_LINES);
  });
  const more = totalFiles - files.length;
  return section(
    "Change",
    h("span.note", {}, `${count(totalFiles, "file")} against ${base}`),
    rows.length ? h("ul.rows", {}, rows) : h("p.note.padded", {}, "Nothing has changed yet."),
    more > 0 && h("p.more", {}, `${count(more, "more file")} not shown`),
  );
}

/** @param {ChangedFile} file @param {string} key @param {boolean} isOpenUnasked */
function fileRow({ path, renamedFrom, untracked, added, removed, patch }, key, isOpenUnasked) {
  const isOpen = chosen.get(key) ?? (isOpenUnasked && Boolean(added || removed));
  const onclick = () => {
    chosen.set(key, !isOpen);
    signal("change");
  };
  const figures =
    added === null
      ? h("span.note", {}, untracked ? "untracked" : "binary")
      : [h("span.added", {}, `+${added}`), h("span.removed", {}, `−${removed}`)];
  const name = h("code", {}, renamedFrom && `${renamedFrom} → `, path);
  const why = untracked
    ? "Its text is shown once the agent has added it to git."
    : "Only the first MiB of a change is shown. The rest is on its pull request.";
  return h(
    "li",
    { "data-key": path },
    h("button.file", { type: "button", "aria-expanded": String(isOpen), onclick }, name, figures),
    isOpen && (patch === null ? h("p.note.padded", {}, why) : patchLines(patch)),
  );
}

/** @param {string} patch */
function patchLines(patch) {
  const lines = patch.replace(/\n$/, "").split("\n");
  const first = lines.findIndex((line) => line.startsWith("@@"));
  // Before the first hunk, only a change of mode is news.
  const notes = lines.slice(0, first < 0 ? undefined : first);
  const shown = notes.filter((line) => first < 0 || /^(old mode|new mode|deleted file)/.test(line));
  const drawn = [...shown, ...(first < 0 ? [] : lines.slice(first))].map((line) =>
    h(LOOKS[line[0]] ?? "span", {}, line),
  );
  return h("pre.patch", { tabindex: 0 }, h("code", {}, drawn));
}
