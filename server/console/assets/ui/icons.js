// Line icons on a grid of 16.

import { svg } from "../lib/dom.js";

const outlines = {
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.5 10.5l3.5 3.5",
  dead: "M5.5 2h5l3.5 3.5v5l-3.5 3.5h-5l-3.5-3.5v-5zM6 6l4 4M10 6l-4 4",
  consumers: "M6 2.5h7.5v11H6M1.5 8h8M7 5.5l2.5 2.5L7 10.5",
  messages: "M2 3.5h12v9H2zM2 4l6 5 6-5",
  queues: "M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  schedules: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 4.5V8l2.5 1.5",
  tasks: "M2 4l1.5 1.5L6 3M8.5 4.5H14M2 11l1.5 1.5L6 10M8.5 11.5H14",
  tokens: "M5 8a3 3 0 1 0 0 6a3 3 0 0 0 0-6M7.2 8.8L13.5 2.5M11 5l2 2",
  audit: "M3.5 2h9v12h-9zM6 5.5h4M6 8h4M6 10.5h2",
  send: "M14 2L2 6.5l5 2.5 2.5 5zM14 2L7 9",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7",
  keyboard: "M1.5 4h13v8h-13zM4.5 6.7h.01M8 6.7h.01M11.5 6.7h.01M5 9.5h6",
  logout: "M7 2.5H3v11h4M6.5 8H14M11.5 5.5L14 8l-2.5 2.5",
  check: "M3 8.5l3.5 3.5L13 4.5",
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5h.01",
  close: "M4 4l8 8M12 4l-8 8",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: outlines[name] }));
}
