// What surrounds every screen: navigation, the state of the link, the tab's title and icon.

import { useToken } from "./api.js";
import { isActive, items, outagesOf, verdict } from "./board.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { field, valuesOf } from "./forms.js";
import { PATHS, icon } from "./icons.js";
import { ago, command, loading } from "./parts.js";
import { linkTo } from "./route.js";
import { dismissToast, signal, state } from "./store.js";

const THEME_KEY = "the-loop:theme";
const THEMES = ["auto", "light", "dark"];
const TAB_COLOURS = {
  good: "#1a9a5c",
  busy: "#1a9a5c",
  ask: "#d98a00",
  bad: "#dc3d43",
  quiet: "#80868f",
};

/** In the order of their keys, from 1. */
const PLACES = /** @type {const} */ ([
  ["overview", "Overview"],
  ["work", "Work"],
  ["events", "Events"],
  ["standing", "Standing"],
  ["fleet", "Fleet"],
  ["usage", "Usage"],
  ["cluster", "Cluster"],
]);

export function places() {
  return PLACES.filter(([name]) => name !== "cluster" || state.board?.health.cluster);
}

/** @param {Route} route @param {Element | null} screen */
export function shell(route, screen) {
  const isLost = state.link === "lost";
  const content = state.link === "locked" ? tokenForm() : (screen ?? (!isLost && loading()));
  return h(
    "div",
    { id: "app", "data-link": state.link },
    sidebar(route.screen === "item" ? "work" : route.screen),
    h(
      "div.page",
      {},
      isLost && lostBanner(),
      state.link === "connected" &&
        state.refusal &&
        h(
          "div.banner",
          { role: "alert" },
          h("strong", {}, "This page is out of date"),
          h("p", {}, state.refusal.message),
        ),
      outages(route),
      h("main", { "data-key": `${route.screen} ${route.subject}`, tabindex: -1 }, content),
    ),
    h("div.toasts", { role: "status" }, toast()),
  );
}

/** @param {string} current */
function sidebar(current) {
  const { board } = state;
  /** @type {Record<string, number | undefined>} */
  const counts = board
    ? { overview: verdict(board).open, work: items(board).filter(isActive).length }
    : {};
  const links = places().map(([name, label], index) =>
    h(
      "a",
      {
        href: linkTo(name),
        "aria-current": name === current && "page",
        "aria-keyshortcuts": index + 1,
      },
      icon(name),
      h("span", {}, label),
      Boolean(counts[name]) && h(`b.count.${name}`, {}, counts[name]),
    ),
  );
  const theme = h(
    "button.plain",
    {
      type: "button",
      onclick: nextTheme,
      title: `Theme: ${themeName()}`,
      "aria-label": `Theme: ${themeName()}`,
    },
    icon("theme"),
  );
  return h(
    "aside.sidebar",
    {},
    h("a.brand", { href: "#/" }, icon("loop"), "the-loop", h("span.note", {}, board?.fleet.name)),
    h("nav.places", { "aria-label": "Screens" }, links),
    h("footer", {}, linkState(), h("span.version", {}, board?.health.version), theme),
  );
}

function linkState() {
  if (state.link === "lost") return h("span.link.bad", {}, "Disconnected");
  if (state.link === "locked") return h("span.link.quiet", {}, "Locked");
  if (state.link !== "connected") return h("span.link.quiet", {}, "Connecting");
  return state.isLive ? h("span.link.good", {}, "Live") : h("span.link.ask", {}, "Polling");
}

function lostBanner() {
  const shown = state.heardAt && ["What you see is from ", ago(state.heardAt), ". "];
  return h(
    "div.banner",
    { role: "alert" },
    h(
      "div",
      {},
      h("strong", {}, "The service is not answering"),
      h("p", {}, shown, "This page keeps trying."),
    ),
    command("the-loop status"),
  );
}

function tokenForm() {
  const onsubmit = (/** @type {Event & { currentTarget: HTMLFormElement }} */ event) => {
    event.preventDefault();
    useToken(valuesOf(event.currentTarget).token);
    event.currentTarget.reset();
    signal("stale");
  };
  const { token, message = "" } = state.refusal ?? {};
  const hint = [
    "Enter the value of the variable that ",
    h("code", {}, "service.tokenEnv"),
    " names. It stays in this tab.",
  ];
  return h(
    "form.card.signin",
    { onsubmit },
    h("h1", {}, token === "unset" ? "This service has no token" : "This service needs its token"),
    token !== "missing" && h("p.refused", { role: "alert" }, sentence(message)),
    h("p", {}, hint),
    field("Token", { name: "token", type: "password", required: true, pattern: "[ -~]+" }),
    h("button.button.primary", {}, "Continue"),
  );
}

/** The overview has these in full. Elsewhere, old or missing rows must not pass for health. @param {Route} route */
function outages({ screen }) {
  const isShown = state.link === "connected" && screen !== "overview";
  const down = isShown && state.board ? outagesOf(state.board) : [];
  const line = down.map(({ kind }) => kind).join(" · ");
  return (
    down.length > 0 &&
    h(
      "a.outage",
      { href: linkTo("overview") },
      h("strong", { role: "status" }, line),
      "What you see here may be old or incomplete.",
    )
  );
}

function toast() {
  if (!state.toast) return null;
  const dismiss = h(
    "button.plain",
    { type: "button", "aria-label": "Dismiss", onclick: dismissToast },
    icon("bad"),
  );
  return h(`div.toast.${state.toast.tone}`, {}, h("span", {}, state.toast.text), dismiss);
}

function themeName() {
  return localStorage.getItem(THEME_KEY) ?? THEMES[0];
}

function nextTheme() {
  localStorage.setItem(THEME_KEY, THEMES[(THEMES.indexOf(themeName()) + 1) % THEMES.length]);
  signal("change");
}

/** A tab in the background still tells how things are. */
export function decorateTab() {
  const { board, link } = state;
  const { tone, headline, open } =
    link === "connected" && board
      ? verdict(board)
      : {
          tone: /** @type {const} */ ("quiet"),
          headline: link === "lost" ? "Disconnected" : "",
          open: 0,
        };
  document.title = `${open ? `(${open}) ` : ""}${headline && `${headline} · `}the-loop`;
  document.documentElement.dataset.theme = themeName();

  const mark = `<path d="${PATHS[link === "lost" ? "bad" : "loop"]}" fill="none" stroke="#fff" stroke-width="2.6" stroke-linecap="round"/>`;
  const picture = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-3 -3 30 30"><rect x="-3" y="-3" width="30" height="30" rx="8" fill="${TAB_COLOURS[tone]}"/>${mark}</svg>`;
  const [favicon, href] = [
    document.querySelector("link[rel=icon]"),
    `data:image/svg+xml,${encodeURIComponent(picture)}`,
  ];
  if (favicon?.getAttribute("href") !== href) favicon?.setAttribute("href", href);
}
