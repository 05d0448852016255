// Times and durations as people read them. Times are in the browser's zone, and ages by the node's clock.

import { h } from "./dom.js";

let skewMs = 0;

/** Notes the node's time, so that a browser whose clock is wrong still shows the right ages. */
export function setClock(nodeTime) {
  skewMs = new Date(nodeTime) - Date.now();
}

export const now = () => Date.now() + skewMs;

const units = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];

/** Says a number of seconds in up to two units, such as "2 h 5 min". */
export function duration(seconds, parts = 2) {
  let rest = Math.round(seconds);
  const first = units.findIndex(([, size]) => rest >= size);
  if (first < 0) return "0 s";
  const words = [];
  for (const [unit, size] of units.slice(first, first + parts)) {
    if (rest >= size) words.push(`${Math.floor(rest / size)}\u00a0${unit}`);
    rest %= size;
  }
  return words.join(" ");
}

export const milliseconds = (ms) => (ms < 1000 ? `${ms}\u00a0ms` : `${(ms / 1000).toFixed(1)}\u00a0s`);

const pad = (number) => String(number).padStart(2, "0");

export function minuteOf(time) {
  const at = new Date(time);
  return `${pad(at.getHours())}:${pad(at.getMinutes())}`;
}

const dayOf = (at) => `${at.getFullYear()}-${pad(at.getMonth() + 1)}-${pad(at.getDate())}`;

/** The value of a datetime-local input for a time. */
export function inputTime(time) {
  const at = new Date(time);
  return Number.isNaN(at.getTime()) ? "" : `${dayOf(at)}T${minuteOf(at)}`;
}

const stamp = (time, text) =>
  h("time", { datetime: time, title: new Date(time).toUTCString().replace("GMT", "UTC") }, text);

/** The time of day, with the date unless that is today. */
export function clock(time) {
  const at = new Date(time);
  const day = dayOf(at) === dayOf(new Date(now())) ? "" : `${dayOf(at)} `;
  return stamp(time, `${day}${minuteOf(at)}:${pad(at.getSeconds())}`);
}

/** "3 min ago" or "in 12 s". */
export function relative(time) {
  const seconds = (new Date(time) - now()) / 1000;
  if (Math.abs(seconds) < 1) return stamp(time, "just now");
  return stamp(time, seconds < 0 ? `${duration(-seconds, 1)} ago` : `in ${duration(seconds, 1)}`);
}
