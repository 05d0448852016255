// Keeps the open page fresh: loads its data every few seconds, and has it drawn.
//
// A page is {title, load, render, hurry, controls}. load() is optional and returns the page's data, render(data, status)
// returns its elements, and hurry(data) asks for quicker refreshes while something is about to happen.
// controls() returns what to show if the node refuses the link's parameters, such as the form that sets them.

import { ApiError, get } from "./api.js";
import { loadOwners, noteOwners } from "./config.js";
import { setClock } from "./time.js";
import { mayRead } from "./viewer.js";
import { noteConsumers, sum } from "./words.js";

const usualIntervalMs = 3000;
const hurriedIntervalMs = 700;

const view = { page: null, link: "", status: null, data: null, loadedAt: null, error: null };
let draw = () => {};
let drawing = false;
let timer = 0;
let latestRound = 0;

/** Opens a page, and calls onChange with the view whenever it should be drawn. */
export function watch(page, onChange) {
  Object.assign(view, { page, link: location.hash, data: null, loadedAt: null, error: null });
  draw = onChange;
  redraw();
  return refresh();
}

export function stopWatching() {
  clearTimeout(timer);
  latestRound++;
  Object.assign(view, { page: null, status: null, data: null });
}

/** Draws again from the data at hand. */
export function redraw() {
  if (!view.page) return;
  // Removing the element that has the focus runs its blur handler in the middle of a drawing.
  if (drawing) return queueMicrotask(redraw);
  drawing = true;
  try {
    draw(view);
  } finally {
    drawing = false;
  }
}

/** Loads now. After a failure the last good data stays on the screen. */
export async function refresh() {
  const { page } = view;
  if (!page) return;
  clearTimeout(timer);
  const round = ++latestRound;
  const [status, data] = await Promise.allSettled([mayRead() ? loadStatus() : null, page.load?.()]);
  if (round !== latestRound) return;

  view.status = status.value ?? view.status;
  noteConsumers(view.status?.consumers ?? []);
  view.error = data.reason ?? status.reason ?? null;
  if (!view.error) Object.assign(view, { data: data.value, loadedAt: new Date().toISOString() });
  else if (!(view.error instanceof ApiError)) reportError(view.error);
  const hurried = !view.error && page.hurry?.(view.data);
  timer = setTimeout(refreshIfSeen, hurried ? hurriedIntervalMs : usualIntervalMs);
  redraw();
}

async function loadStatus() {
  // The status counts the dead by consumer, which misses those that have none. If the database is away, it says so.
  const [status, dead] = await Promise.all([get("v1/status"), get("v1/dead").catch(() => ({ items: [] })), loadOwners()]);
  noteOwners(status.consumers);
  setClock(status.at);
  return { ...status, deadCount: sum(dead.items, "count") };
}

function refreshIfSeen() {
  if (!document.hidden) refresh();
}

document.addEventListener("visibilitychange", refreshIfSeen);
