// Keeps the page current: refreshes on news from the stream and on a timer, and draws the screen.

import { Refusal } from "./api.js";
import { patch } from "./dom.js";
import { events } from "./events.js";
import { fleet } from "./fleet.js";
import { item } from "./item.js";
import { overview } from "./overview.js";
import { currentRoute, linkTo } from "./route.js";
import { PLACES, decorateTab, shell } from "./shell.js";
import { standing } from "./standing.js";
import { loadBoard, signals, state } from "./store.js";
import { Stream } from "./stream.js";
import { work } from "./work.js";

/** An agent's state and a service's health can change without an event. */
const TICK_MS = { visible: 3000, hidden: 20_000 };
/** A burst of events costs the service one refresh in this time. */
const CALM_MS = { visible: 500, hidden: 5000 };

/** @type {Map<string, View<any>>} */
const SCREENS = new Map(Object.entries({ overview, work, item, events, standing, fleet }));

const stream = new Stream(markStale);
let isStale = false;
let wake = () => {};

function markStale() {
  isStale = true;
  wake();
}

/** @param {Route} route */
function screenOf(route) {
  return SCREENS.get(route.screen) ?? overview;
}

/** A screen's data stays on show while only its filters change. @param {Route} route */
function keyOf({ screen, subject, query }) {
  return `${screen} ${subject} ${query.get("instance")}`;
}

function draw() {
  const route = currentRoute();
  const data = state.screen?.key === keyOf(route) ? state.screen.data : undefined;
  const app = document.getElementById("app");
  if (app) patch(app, shell(route, state.board && screenOf(route).view(state.board, route, data)));
  decorateTab();
}

async function refresh() {
  try {
    state.board = await loadBoard();
    Object.assign(state, { link: "connected", heardAt: new Date().toISOString() });
    const route = currentRoute();
    const screen = screenOf(route);
    state.screen = { key: keyOf(route), data: await screen.load?.(route, state.board) };
    state.refusal = "";
    stream.ensure(screen.watches?.(route) ?? "");
  } catch (error) {
    const refusal = error instanceof Refusal ? error : null;
    state.link = !refusal ? "lost" : refusal.status === 401 ? "locked" : "connected";
    state.refusal = state.link === "connected" ? String(refusal?.message) : "";
  }
  state.isLive = stream.isOpen;
  draw();
}

/** Ends early when `wake` is called. @param {number} milliseconds */
function rest(milliseconds) {
  return new Promise((resolve) => {
    wake = () => resolve(undefined);
    setTimeout(resolve, milliseconds);
  });
}

async function keepCurrent() {
  for (;;) {
    isStale = false;
    await refresh();
    await new Promise((resolve) => setTimeout(resolve, CALM_MS[document.visibilityState]));
    // Without a token, asking again only fills the console with refusals.
    if (!isStale)
      await rest(state.link === "locked" ? 3_600_000 : TICK_MS[document.visibilityState]);
  }
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const isTyping =
    event.target instanceof Element && event.target.matches("input, textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const place = PLACES[Number(event.key) - 1];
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
  markStale();
}

addEventListener("hashchange", navigate);
addEventListener("keydown", shortcut);
document.addEventListener("visibilitychange", markStale);
signals.addEventListener("change", draw);
signals.addEventListener("stale", markStale);
draw();
keepCurrent();
