// Search: the history by ID, idempotency key, name, state and time.

import { get, nullIf, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, links } from "../lib/router.js";
import { clock } from "../lib/time.js";
import { shortURL, size } from "../lib/words.js";
import { choiceField, textField, timeField } from "../ui/fields.js";
import { form, invalid } from "../ui/form.js";
import { badge, card, empty, heading, link, muted, toneOf } from "../ui/parts.js";
import { pager, pageSize, searchGoesOn, table } from "../ui/table.js";

const uuid = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const maxChips = 4;

export function searchPage(query) {
  const filters = { find: query.find, name: query.name, state: query.state, since: query.since, until: query.until };
  const narrowed = Object.values(filters).some(Boolean);
  const controls = () => [
    heading({ title: "Search", about: "Every message that the history has, the newest first." }),
    searchForm(filters),
  ];
  return {
    title: "Search",
    load: () => search(filters, query.cursor),
    controls,
    render: (list) => [
      controls(),
      card("", [
        list.items.length ? messageTable(list.items) : searchGoesOn(list) || nothingFound(narrowed),
        pager(list),
      ]),
    ],
  };
}

/** Tries the text as an ID, then as an idempotency key, and then as a name. */
async function search({ find, state, ...filters }, cursor) {
  // A message that still waits for one consumer can be dead or cancelled for another.
  const inState = state === "dead" || state === "cancelled" ? { has: state } : { state };
  const list = (more) => get("v1/messages", { ...filters, ...inState, limit: pageSize, cursor, ...more });
  if (!find) return list();
  const byID = uuid.test(find) && (await get(path`v1/messages/${find}`).catch(nullIf("not_found")));
  if (byID) return { items: [byID] };
  const byKey = await list({ key: find });
  return byKey.items.length > 0 || filters.name ? byKey : list({ name: find });
}

function searchForm({ find, name, state, since, until }) {
  const states = [
    [null, "Any"],
    ["waiting", "Waiting"],
    ["delivered", "Delivered"],
    ["dead", "Dead"],
    ["cancelled", "Cancelled"],
  ];
  return h(
    "div.filters",
    form({
      content: [
        textField("find", "ID or idempotency key", { value: find }),
        textField("name", "Name", { value: name }),
        choiceField("state", "State", states, { value: state }),
        timeField("since", "Sent from", { value: since }),
        timeField("until", "Sent before", { value: until }),
      ],
      label: "Search",
      submit(filters) {
        if (filters.until < filters.since) throw invalid("until", "This is before the start.");
        go(links.search(filters));
      },
    }),
  );
}

function nothingFound(narrowed) {
  if (!narrowed)
    return empty("search", "No messages yet", "They show here as soon as a node has read them from their queue.");
  const why =
    "An ID, a key or a name must match in full. A message is not here while it is still in a spool or a queue, " +
    "after its retention, or if its name keeps only failures.";
  return empty("search", "No message matches", why, link(links.search(), "Clear the search"));
}

function chips({ deliveries }) {
  const toSomeone = deliveries
    .filter(({ url }) => url)
    .sort((a, b) => (a.state === "delivered") - (b.state === "delivered"));
  const chip = ({ url, state }) =>
    h(
      "span.chip",
      { class: toneOf(state), title: `${url}: ${state}` },
      h("span", shortURL(url)),
      state !== "delivered" && h("em", state),
    );
  if (toSomeone.length === 0) return muted("None");
  return h(
    "div.chips",
    toSomeone.slice(0, maxChips).map(chip),
    toSomeone.length > maxChips && muted(`+${toSomeone.length - maxChips}`),
  );
}

function messageTable(items) {
  const what = ({ id, name, idempotencyKey }) =>
    h("div.stack", link(links.message(id), name || "(no name)"), h("span.muted.mono", idempotencyKey || id));
  return table({
    items,
    key: ({ id }) => id,
    href: ({ id }) => links.message(id),
    columns: [
      ["Message", what, "lead"],
      ["State", ({ state }) => badge(state)],
      ["Consumers", chips, "wide"],
      ["Sent", ({ sentAt }) => clock(sentAt)],
      ["Size", (message) => muted(size(message.size)), "count"],
    ],
  });
}
