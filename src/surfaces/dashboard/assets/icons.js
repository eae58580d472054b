import { h } from "./dom.js";

/** Strokes on a 24 by 24 grid. */
export const PATHS = {
  loop: "M19.5 12a7.5 7.5 0 1 1-2.6-5.7M17.5 2.8v4h-4",
  overview: "M3 12h4l2.5-7 5 14 2.5-7h4",
  work: "M9 6h11M9 12h11M9 18h11M4.5 6h.01M4.5 12h.01M4.5 18h.01",
  events: "M12 3.5a8.5 8.5 0 1 0 0 17 8.5 8.5 0 0 0 0-17M12 7.5V12l3 2",
  standing: "M4 5h16v14H4zM8 10l2.5 2L8 14M13 15h3",
  fleet: "M4 4.5h16v6H4zM4 13.5h16v6H4zM7.5 7.5h.01M7.5 16.5h.01",
  usage: "M5 20v-7M12 20V4M19 20V9",
  cluster: "M9.5 3.5h5v5h-5zM3.5 15.5h5v5h-5zM15.5 15.5h5v5h-5zM12 8.5V12M6 15.5V12h12v3.5",
  good: "M6 12.5l4 4 8-9",
  ask: "M12 6.5v7M12 17.5h.01",
  bad: "M7.5 7.5l9 9M16.5 7.5l-9 9",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  out: "M8 16L17 7M9.5 7H17v7.5",
  theme: "M12 3.5a8.5 8.5 0 1 0 0 17 8.5 8.5 0 0 0 0-17v17M12 8l4.5-3M12 13l7.5-5M12 18l8.3-5.5",
};

/** @param {keyof typeof PATHS} name */
export function icon(name) {
  return h(
    "svg.icon",
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    h("path", { d: PATHS[name] }),
  );
}
