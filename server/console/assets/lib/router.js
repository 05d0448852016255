// The place in the console lives in the URL's fragment, so every view has a link and Back works.

import { path, withQuery } from "./api.js";

/** Links to the pages. Users' text is only ever an encoded part of a fragment. */
export const links = {
  search: (filters) => withQuery("#/search", filters),
  message: (id, query) => withQuery(path`#/search/${id}`, query),
  consumer: (id, query) => withQuery(path`#/consumers/${id}`, query),
  task: (id) => path`#/tasks/${id}`,
};

function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // a link typed by hand, with a bare percent sign
  }
}

/** Reads "#/section/id?query". */
export function place() {
  const [, base, query] = location.hash.match(/^([^?]*)\??(.*)$/s);
  const [, section = "", id = ""] = base.split("/");
  return { base, section, id: decode(id), query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Links to the current page with some parameters changed. */
export function here(changes) {
  const { base, query } = place();
  return withQuery(base, { ...query, ...changes });
}

/** Notes in the URL what the page shows already, without opening it anew or adding a step for Back. */
export function amend(changes) {
  history.replaceState(history.state, "", here(changes));
}

export function go(link) {
  location.hash = link;
}
