// What has been typed and not sent. It outlives its box, its screen and a reload of the tab.

const STORE_KEY = "the-loop:drafts";

/** By form, then by field. @type {Record<string, Record<string, string>>} */
const drafts = JSON.parse(sessionStorage.getItem(STORE_KEY) ?? "{}");

/** @param {string} form @param {string} field */
export function draftOf(form, field) {
  return drafts[form]?.[field] ?? "";
}

/** @param {string} form @param {string} field @param {string} text */
export function keepDraft(form, field, text) {
  const kept = Object.entries({ ...drafts[form], [field]: text }).filter(([, value]) => value);
  if (kept.length) drafts[form] = Object.fromEntries(kept);
  else delete drafts[form];
  try {
    sessionStorage.setItem(STORE_KEY, JSON.stringify(drafts));
  } catch {
    // Past the browser's quota, a draft lasts only until a reload.
  }
}

/** Takes out what was sent, and leaves what has been typed since. @param {string} form @param {Record<string, string>} sent */
export function clearDraft(form, sent) {
  for (const [field, text] of Object.entries(sent)) {
    const now = draftOf(form, field);
    if (now.startsWith(text)) keepDraft(form, field, now.slice(text.length).trimStart());
  }
}

/** The forms whose text box must stay on the page: it holds a draft, or the cursor. */
export function formsInUse() {
  const focused = document.activeElement?.closest("textarea")?.form?.dataset.key;
  const written = Object.keys(drafts).filter((form) => draftOf(form, "text"));
  return [...new Set(focused ? [...written, focused] : written)];
}
