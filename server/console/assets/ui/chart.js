// A chart of the last hour, in SVG. Pointing at it, or the arrow keys, read off one step in every chart at once.

import { h, svg } from "../lib/dom.js";
import { redraw } from "../lib/live.js";
import { minuteOf } from "../lib/time.js";
import { compact, number, sum } from "../lib/words.js";

const height = 100;

// The index of the step that is being read off, or null.
let pointed = null;

function point(index) {
  if (index === pointed) return;
  pointed = index;
  redraw();
}

// The lowest round number that holds the data, and whose half is a whole number too.
function axisTop(largest) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(largest, 1)));
  return [1, 2, 3, 4, 6, 8, 10].map((step) => step * magnitude).find((top) => top >= largest && top % 2 === 0);
}

// The last step is still being counted. Drawn like the others, it would look like a drop.
function area(points, field, y) {
  const corners = points.map((step, index) => `${index + 0.5} ${y(step[field])}`);
  return [
    svg("path.area", { d: `M${corners.join("L")}V${height}H0.5Z` }),
    svg("path.line", { d: `M${corners.slice(0, -1).join("L")}` }),
    svg("path.line.unfinished", { d: `M${corners.slice(-2).join("L")}` }),
  ];
}

function bars(points, field, y) {
  const bar = (step, index) =>
    step[field] ? `M${index + 0.15} ${height}V${Math.min(y(step[field]), height - 2)}h0.7V${height}Z` : "";
  return svg("path.bars", { d: points.map(bar).join("") });
}

function plot(title, points, series, top, shape) {
  const last = points.length - 1;
  const within = (index) => Math.max(0, Math.min(last, index));
  const y = (value) => (height * (1 - value / top)).toFixed(2);
  const attributes = {
    viewBox: `0 0 ${points.length} ${height}`,
    preserveAspectRatio: "none",
    role: "img",
    tabindex: 0,
    "aria-label": `${title}. The arrow keys read off each step.`,
    onpointermove(event) {
      const box = event.currentTarget.getBoundingClientRect();
      point(within(Math.floor(((event.clientX - box.left) / box.width) * points.length)));
    },
    onkeydown(event) {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) point(within((pointed ?? points.length) + step));
    },
    onpointerleave: () => point(null),
    onblur: () => point(null),
  };
  return svg(
    "svg.plot",
    attributes,
    svg("path.grid", { d: [0, height / 2, height].map((level) => `M0 ${level}H${points.length}`).join("") }),
    series.map(({ field, tone }) => svg("g", { class: tone }, shape(points, field, y))),
    pointed !== null && svg("path.cursor", { d: `M${pointed + 0.5} 0V${height}` }),
  );
}

/**
 * Each of the series is {field, label, tone}. Its figure is the hour's total, or with level its latest value.
 * The shape is "area" or "bars".
 */
export function chart({ title, unit, points, series, level, shape = "area" }) {
  const top = axisTop(Math.max(...points.flatMap((step) => series.map(({ field }) => step[field]))));
  const step = points[pointed] ?? (level ? points.at(-1) : null);
  const figure = ({ field, label, tone }) =>
    h(
      "div.figure",
      h("span", h("i.swatch", { class: tone }), label),
      h("strong", number(step ? step[field] : sum(points, field))),
    );
  const moment = points[pointed] ? `at ${minuteOf(step.at)}` : level ? "now" : "last hour";
  const ticks = [0, points.length >> 1, points.length - 1].map((index) => h("span", minuteOf(points[index].at)));
  return h(
    "section.card.chart",
    { "data-key": title },
    h("div.chart-title", h("h2", title), h("span.muted", moment)),
    h("div.legend", series.map(figure)),
    h(
      "div.canvas",
      h(
        "div.y-axis",
        [top, top / 2, 0].map((value) => h("span", compact(value))),
      ),
      plot(title, points, series, top, { area, bars }[shape]),
      h("span.unit", unit),
      h("div.x-axis", ticks),
    ),
  );
}
