// The pieces that pages are made of.

import { h } from "../lib/dom.js";
import { capitalized, number } from "../lib/words.js";
import { copyButton } from "./buttons.js";
import { icon } from "./icons.js";

const tones = {
  ok: "good",
  delivered: "good",
  succeeded: "good",
  up: "good",
  served: "good",
  waiting: "warn",
  behind: "warn",
  paused: "warn",
  held: "warn",
  running: "info",
  dead: "bad",
  failing: "bad",
  blocked: "bad",
  failed: "bad",
  away: "bad",
  invalid: "bad",
  unserved: "bad",
};

/** The colour of a state or a condition. */
export const toneOf = (state) => tones[state] ?? "neutral";

export const badge = (state) =>
  h("span.badge", { class: toneOf(state) }, state === "ok" ? "Healthy" : capitalized(state));

/** A page's top. The parent is a [label, link] pair. */
export function heading({ title, parent, state, about, actions }) {
  return h(
    "header.heading",
    h(
      "div.titles",
      parent && h("a.parent", { href: parent[1] }, parent[0]),
      h("div.title", h("h1", title), state && badge(state)),
      about && h("p.about", about),
    ),
    h("div.actions", actions),
  );
}

export function card(title, content, actions) {
  return h(
    "section.card",
    { "data-key": title },
    title && h("header", h("h2", title), h("div.actions", actions)),
    content,
  );
}

/** What stands in for an empty list. */
export function empty(iconName, title, text, action) {
  return h("div.empty", icon(iconName), h("h3", title), text && h("p", text), action);
}

export function callout(tone, title, text, actions) {
  return h(
    "div.callout",
    { class: tone },
    icon(tone === "good" ? "check" : "alert"),
    h("div.grow", h("strong", title), text && h("p", text)),
    h("div.actions", actions),
  );
}

/** A list of [label, value] pairs. Those without a value are left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value != null && value !== false && value !== "");
  return h(
    "dl.facts",
    given.map(([label, value]) => [h("dt", label), h("dd", value)]),
  );
}

/** A row of large figures, each [label, value, tone]. */
export function figures(items) {
  return h(
    "div.figures",
    items.map(([label, value, tone]) => h("div.figure", h("span", label), h("strong", { class: tone }, value))),
  );
}

/** A count in a table: quiet while it is zero. */
export const tally = (count, tone) => h("span.tally", { class: count ? tone : "faint" }, number(count));

export const mono = (text) => h("span.mono", text);

export const muted = (...content) => h("span.muted", content);

export const link = (href, ...content) => h("a", { href }, content);

export const snippet = (text) => h("div.snippet", h("pre", { tabindex: 0 }, text), copyButton(text));
