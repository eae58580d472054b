// Keeps the page current: refreshes on news from the stream and on a timer, and draws the screen.

import { Refusal } from "./api.js";
import { cluster } from "./cluster.js";
import { h, patch } from "./dom.js";
import { events } from "./events.js";
import { fleet } from "./fleet.js";
import { keepingFocus } from "./focus.js";
import { item } from "./item.js";
import { expireAll } from "./lazy.js";
import { loadBoard } from "./load.js";
import { overview } from "./overview.js";
import { Pacer } from "./pacer.js";
import { notFound } from "./parts.js";
import { sinceOf } from "./report.js";
import { currentRoute, linkTo } from "./route.js";
import { decorateTab, places, shell } from "./shell.js";
import { standing } from "./standing.js";
import { settle, signals, state } from "./store.js";
import { Stream } from "./stream.js";
import { usage } from "./usage.js";
import { work } from "./work.js";

/** @type {Map<string, View<any>>} */
const SCREENS = new Map(
  Object.entries({ overview, work, item, events, standing, fleet, usage, cluster }),
);

/** @type {View<never>} */
const NOWHERE = { view: () => notFound("There is no page at this address", "overview") };

const pacer = new Pacer(refresh);
const stream = new Stream(() => pacer.soon());

/** @param {Route} route */
function screenOf(route) {
  return SCREENS.get(route.screen) ?? NOWHERE;
}

/** A screen's data stays on show while only its filters change. @param {Route} route */
function keyOf({ screen, subject, query }) {
  return `${screen} ${subject} ${query.get("instance")}`;
}

function controlsShown() {
  return document.querySelector(".heading .tools")?.textContent;
}

let drawn = "";

function draw() {
  const route = currentRoute();
  const key = keyOf(route);
  const data = state.screen?.key === key ? state.screen.data : undefined;
  const app = /** @type {Element} */ (document.getElementById("app"));
  try {
    const screen = state.board && screenOf(route).view(state.board, route, data);
    const before = controlsShown();
    keepingFocus(() => patch(app, shell(route, screen)));
    if (before && before !== controlsShown() && key === drawn) settle();
    // Not in `navigate`, since a drawing may come between the new address and its event.
    if (drawn && key !== drawn) expireAll();
    drawn = key;
    decorateTab();
  } catch (error) {
    // Old news must never pass for current.
    reportError(error);
    app.replaceChildren(
      h("div.banner.broken", { role: "alert" }, `This page cannot be drawn: ${error}`),
    );
  }
}

async function refresh() {
  try {
    const { board, refusal } = await loadBoard(state.board, sinceOf(currentRoute()));
    Object.assign(state, { board, refusal, link: "connected", heardAt: new Date().toISOString() });
    const route = currentRoute();
    const screen = screenOf(route);
    state.screen = { key: keyOf(route), data: await screen.load?.(route, board) };
    stream.ensure(screen.watches?.(route) ?? "");
  } catch (error) {
    const refusal = error instanceof Refusal ? error : null;
    state.link = !refusal ? "lost" : refusal.status === 401 ? "locked" : "connected";
    state.refusal = refusal;
  }
  state.isLive = stream.isLive;
  draw();
  // Without a token, asking again only fills the console with refusals.
  return state.link !== "locked";
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const isTyping =
    event.target instanceof Element && event.target.matches("input, textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const place = places()[Number(event.key) - 1];
  const entry = document.querySelector("main input, main textarea");
  if (place) {
    location.hash = linkTo(place[0]);
  } else if (event.key === "/" && entry instanceof HTMLElement) {
    event.preventDefault();
    entry.focus();
  }
}

function navigate() {
  const before = document.querySelector("main");
  draw();
  const main = document.querySelector("main");
  if (main !== before) {
    scrollTo(0, 0);
    main?.focus({ preventScroll: true });
  }
  stream.want();
  pacer.now();
}

addEventListener("hashchange", navigate);
addEventListener("focus", () => stream.want());
addEventListener("keydown", shortcut);
document.addEventListener("visibilitychange", () => pacer.now());
signals.addEventListener("change", draw);
signals.addEventListener("stale", () => pacer.now());
signals.addEventListener("acted", () => {
  expireAll();
  pacer.now();
});
draw();
pacer.now();
