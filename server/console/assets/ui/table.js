// Tables, which turn into stacked rows on a phone, and the links that page through a list.

import { h } from "../lib/dom.js";
import { go, here, place } from "../lib/router.js";

export const pageSize = 50;

/**
 * A column is [label, cell, kind], where cell(item) gives the content. The kind is a class:
 * "wide" takes the spare room, "count" is a number, "controls" holds buttons.
 * With href, a click anywhere on a row follows that link.
 */
export function table({ items, columns, key, href }) {
  const shown = columns.filter(Boolean);
  const heads = shown.map(([label, , kind]) => h("th", { scope: "col", class: kind }, label));
  const row = (item) =>
    h(
      "tr",
      { "data-key": key(item), "data-row": true, tabindex: -1, ...(href && opening(href(item))) },
      shown.map(([label, cell, kind]) => h("td", { class: kind, "data-label": label }, cell(item))),
    );
  return h("div.table", h("table", h("thead", h("tr", heads)), h("tbody", items.map(row))));
}

function opening(link) {
  return {
    class: "opens",
    onclick(event) {
      if (!event.target.closest("a, button") && getSelection().isCollapsed) go(link);
    },
    onkeydown(event) {
      if (event.key === "Enter" && event.target === event.currentTarget) go(link);
    },
  };
}

/** Links to the next page of a list, and back to its first. */
export function pager(list) {
  const { cursor } = place().query;
  return (
    Boolean(cursor || list.next) &&
    h(
      "nav.pager",
      { "aria-label": "Pages" },
      cursor && h("a.button.small", { href: here({ cursor: null }) }, "Newest"),
      list.next && h("a.button.small", { href: here({ cursor: list.next }) }, "Older"),
    )
  );
}

/** Says so where a page is empty only because the node has not looked far enough back. */
export const searchGoesOn = (list) =>
  Boolean(list.next) && h("p.note", "Nothing in this stretch of the history. Older messages may still match.");

/** Links that choose the value of one parameter. Each choice is [value, label]. */
export function tabs(parameter, choices) {
  const current = place().query[parameter] ?? "";
  const tab = ([value, label]) =>
    h("a", { href: here({ [parameter]: value, cursor: null }), "aria-current": value === current && "true" }, label);
  return h("nav.tabs", choices.map(tab));
}
