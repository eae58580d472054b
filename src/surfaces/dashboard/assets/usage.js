// What agents have used: a chart of the days, and the same by work item, model and pull request.

import { get } from "./api.js";
import { h } from "./dom.js";
import { cost, dollars, duration, shortRef } from "./format.js";
import { lazy } from "./lazy.js";
import { empty, figure, heading, loading, section } from "./parts.js";
import { linkTo, linkToRef } from "./route.js";

const SPANS = { 7: "A week", 30: "30 days", 90: "90 days" };
const FRESH_MS = 10_000;
const MOST_ROWS = 20;
const compact = new Intl.NumberFormat([], { notation: "compact", maximumSignificantDigits: 3 });

/** @typedef {{ label: string, of: (used: Usage) => number, show: (value: number) => string }} Measure */
/** @type {Record<string, Measure>} */
const MEASURES = {
  tokens: { label: "Tokens", of: (used) => used.tokens, show: (value) => compact.format(value) },
  cost: { label: "Cost", of: (used) => used.knownCost, show: dollars },
  time: { label: "Working time", of: (used) => used.workingSeconds, show: duration },
};

/** @type {View<never>} */
export const usage = {
  view(_board, { query }) {
    const days = Object.keys(SPANS).find((it) => it === query.get("days")) ?? "30";
    const show = Object.keys(MEASURES).find((it) => it === query.get("show")) ?? "tokens";
    const dates = lastDates(Number(days));
    const { value, error } = lazy(`usage ${days}`, () => load(dates[0]), FRESH_MS);
    const spans = tabs("Period", SPANS, days, (days) => ({ days, show }));
    const labels = Object.entries(MEASURES).map(([name, { label }]) => [name, label]);
    const measures = tabs("Measure", Object.fromEntries(labels), show, (show) => ({ days, show }));
    return h(
      "div.screen",
      {},
      heading("Usage", "Tokens are counted without input read from the cache", spans),
      error && h("p.refused", { role: "alert" }, `Usage cannot be read: ${error}`),
      value ? content(value, dates, MEASURES[show], measures) : !error && loading(),
    );
  },
};

/** @param {Date} first @returns {Promise<UsageRow[][]>} */
function load(first) {
  const since = first.toISOString();
  return Promise.all(["day", "item", "model", "pr"].map((by) => get("/usage", { since, by })));
}

/** Local midnights, up to today's. @param {number} count */
function lastDates(count) {
  const now = new Date();
  const date = (/** @type {number} */ back) =>
    new Date(now.getFullYear(), now.getMonth(), now.getDate() - back);
  return Array.from({ length: count }, (_, index) => date(count - 1 - index));
}

/**
 * @param {string} name @param {Record<string, string>} choices @param {string} chosen
 * @param {(choice: string) => Record<string, string>} queryOf
 */
function tabs(name, choices, chosen, queryOf) {
  const links = Object.entries(choices).map(([choice, label]) =>
    h(
      "a",
      { href: linkTo("usage", queryOf(choice)), "aria-current": choice === chosen && "true" },
      label,
    ),
  );
  return h("nav.tabs", { "aria-label": name }, links);
}

/** @param {UsageRow[][]} lists @param {Date[]} dates @param {Measure} measure @param {Element} measures */
function content([days, items, models, pulls], dates, measure, measures) {
  if (!days.length)
    return h("div.card", {}, empty("Nothing is recorded", "An agent's turns will show here."));
  const total = sum(days);
  const figures = h(
    "div.figures",
    {},
    figure(compact.format(total.tokens), "tokens"),
    figure(cost(total), "cost"),
    figure(duration(total.workingSeconds), "working time"),
  );
  /** @param {UsageRow[]} rows */
  const ranked = (rows) => rows.toSorted((a, b) => measure.of(b) - measure.of(a));
  // Each instance of a fleet has a row of its own.
  const byModel = [...Map.groupBy(models, ({ key }) => key)].map(([key, rows]) => ({
    ...sum(rows),
    key,
    title: "",
  }));
  /** @param {UsageRow} row */
  const named = ({ key, title }) => [title, h("span.note", {}, shortRef(key))];
  /** @param {UsageRow} row */
  const linked = ({ key, title, instance }) => [
    h("a", { href: linkToRef(key, instance) }, title || shortRef(key)),
    title && h("span.note", {}, shortRef(key)),
  ];
  return [
    h(
      "section.card.usage",
      { "aria-label": "By day" },
      h("header", {}, figures, measures),
      chart(days, dates, measure),
      total.cost === null &&
        h(
          "p.note",
          {},
          "Cost is known only where an agent reports it, or its model is under ",
          h("code", {}, "routing.prices"),
          ".",
        ),
    ),
    table("Merged pull requests", pulls, named),
    table("Work items", ranked(items), linked),
    table("Models", ranked(byModel), ({ key }) => key),
  ];
}

/** @param {Usage[]} rows @returns {Usage} */
function sum(rows) {
  const add = (/** @type {(used: Usage) => number} */ of) =>
    rows.reduce((total, row) => total + of(row), 0);
  const knownCost = add((it) => it.knownCost);
  const isKnown = rows.every((it) => it.cost !== null);
  return {
    tokens: add((it) => it.tokens),
    workingSeconds: add((it) => it.workingSeconds),
    knownCost,
    cost: isKnown ? knownCost : null,
  };
}

/** @param {Usage} used */
export function usageInWords(used) {
  const time = duration(used.workingSeconds);
  return `${compact.format(used.tokens)} tokens · ${time} · cost ${cost(used)}`;
}

/** @param {UsageRow[]} rows @param {Date[]} dates @param {Measure} measure */
function chart(rows, dates, { label, of, show }) {
  const two = (/** @type {number} */ number) => String(number).padStart(2, "0");
  const keys = dates.map(
    (it) => `${it.getFullYear()}-${two(it.getMonth() + 1)}-${two(it.getDate())}`,
  );
  // The service's clock may be a date ahead of the browser's, or behind it.
  const byDay = Map.groupBy(rows, ({ key }) => key);
  const days = [...new Set([...keys, ...byDay.keys()])].sort().map((key) => ({
    name: new Date(`${key}T12:00`).toLocaleDateString([], { month: "short", day: "numeric" }),
    used: sum(byDay.get(key) ?? []),
  }));
  const top = Math.max(...days.map(({ used }) => of(used)));
  const bars = days.map(({ name, used }) => {
    const height = of(used) && Math.max(1, (100 * of(used)) / top);
    const title = `${name}: ${usageInWords(used)}`;
    return h(
      "li",
      { title, "aria-label": title },
      h(
        "svg",
        { viewBox: "0 0 1 100", preserveAspectRatio: "none", "aria-hidden": "true" },
        h("path", { d: `M0 100v-${height}h1v${height}z` }),
      ),
    );
  });
  const marks = (/** @type {string[]} */ texts) => texts.map((text) => h("span", {}, text));
  const shown = [0, Math.floor(days.length / 2), days.length - 1];
  return h(
    "div.chart",
    {},
    h("div.scale", {}, top > 0 && marks([top, top / 2, 0].map(show))),
    h("ol.bars", { "aria-label": `${label} by day` }, bars),
    h("div.dates", {}, marks(shown.map((index) => days[index].name))),
  );
}

/** @param {string} title @param {UsageRow[]} rows @param {(row: UsageRow) => import("./dom.js").Child} name */
function table(title, rows, name) {
  const line = (/** @type {UsageRow} */ row) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name(row)),
      h("td", { title: row.tokens.toLocaleString() }, compact.format(row.tokens)),
      h("td", {}, duration(row.workingSeconds)),
      h("td", {}, cost(row)),
    );
  const head = ["Name", "Tokens", "Time", "Cost"].map((it) => h("th", { scope: "col" }, it));
  return (
    rows.length > 0 &&
    section(
      title,
      rows.length > MOST_ROWS && h("span.note", {}, `${MOST_ROWS} of ${rows.length}`),
      h(
        "table.ledger",
        {},
        h("thead", {}, h("tr", {}, head)),
        h("tbody", {}, rows.slice(0, MOST_ROWS).map(line)),
      ),
    )
  );
}
