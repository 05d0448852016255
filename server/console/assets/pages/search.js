// Search: the history by ID, idempotency key, tag, order key, name, state and time.

import { confirmCancel, confirmEarlyCancel, confirmReplay } from "../forms/bulk.js";
import { confirmErase } from "../forms/erase.js";
import { get, nullIf, path } from "../lib/api.js";
import { readConfig, teamOfName } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { go, links } from "../lib/router.js";
import { clock } from "../lib/time.js";
import { actsAnywhereAs, actsAs, isEditor, seesAllTeams } from "../lib/viewer.js";
import { shortURL, size } from "../lib/words.js";
import { button, editorButton, senderButton } from "../ui/buttons.js";
import { choiceField, textField, timeField } from "../ui/fields.js";
import { form, invalid } from "../ui/form.js";
import { badge, card, empty, heading, link, muted, toneOf } from "../ui/parts.js";
import { pager, pageSize, searchGoesOn, table } from "../ui/table.js";

const uuid = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const maxChips = 4;

export function searchPage(query) {
  const { find, tag, orderKey, name, state, since, until } = query;
  const filters = { find, tag, orderKey, name, state, since, until };
  const controls = () => [
    heading({ title: "Search", about: `Every message ${seesAllTeams() ? "that the history has" : "of the names that your team owns or subscribes to"}, the newest first.` }),
    searchForm(filters),
  ];
  return {
    title: "Search",
    load: () => search(filters, query.cursor),
    controls,
    render: (list) => [controls(), results(list, filters)],
  };
}

function results(list, filters) {
  const { items, tag, otherTags } = list;
  const buttons = items.length > 0 && bulkButtons(tag, filters);
  const content = [
    otherTags?.length > 0 && otherTagsNote(otherTags, filters),
    items.length ? messageTable(items) : searchGoesOn(list) || nothingFound(filters),
    pager(list),
  ];
  return card(tag ? `Tagged ${tag}` : buttons ? "Matching messages" : "", content, buttons);
}

/** Tries the text as an ID, then as an idempotency key, as a tag or its value, and then as a name. */
async function search({ find, state, ...filters }, cursor) {
  // A message that still waits for one consumer can be dead or cancelled for another.
  const inState = state === "dead" || state === "cancelled" ? { has: state } : { state };
  const list = (more) => get("v1/messages", { ...filters, ...inState, limit: pageSize, cursor, ...more });
  if (!find) return { ...(await list()), tag: filters.tag };
  const byID = uuid.test(find) && (await get(path`v1/messages/${find}`).catch(nullIf("not_found")));
  if (byID) return { items: [byID] };
  const byKey = await list({ key: find });
  if (byKey.items.length > 0) return byKey;
  return (await byTag(find, list)) ?? (filters.name ? byKey : list({ name: find }));
}

/** Returns the list of the first tag that the text may mean and a message has, with the other such tags. */
async function byTag(text, list) {
  const config = actsAnywhereAs("reader") ? await readConfig() : null;
  const cells = (config?.messages ?? []).map(({ tags }) => tags).filter((tags) => tags && typeof tags === "object");
  const names = new Set(cells.flatMap(Object.keys).map((name) => name.trim().toLowerCase()));
  const tags = [...(config && text.includes(":") ? [text] : []), ...[...names].sort().map((name) => `${name}:${text}`)];
  const lists = await Promise.all(tags.map(async (tag) => ({ tag, ...(await list({ tag }).catch(nullIf("invalid"))) })));
  const [first, ...others] = lists.filter(({ items, next }) => items?.length > 0 || next);
  return first && { ...first, otherTags: others.map(({ tag }) => tag) };
}

const otherTagsNote = (tags, filters) =>
  h("p.note", "Other tags have this value too:", tags.map((tag) => [" ", link(links.search({ ...filters, find: null, tag }), tag)]));

/** What can be done to all that a tag, an order key, or a name with a time finds, whatever state the list shows. */
function bulkButtons(tag, { find, orderKey, name, since, until }) {
  if (find && !tag) return null;
  const parts = { Tag: tag, "Order key": orderKey, Name: name, "Sent from": since, "Sent before": until };
  const target = Object.entries(parts).flatMap(([label, value]) => (value ? `${label} ${value}` : [])).join(" · ");
  const selection = { tag, name, since, until };
  const mayErase = name ? actsAs("editor", teamOfName(name)) : isEditor();
  const buttons = [
    (tag || orderKey) && editorButton("Replay dead…", () => confirmReplay({ ...selection, orderKey }, target), "small"),
    (tag || orderKey) && editorButton("Cancel waiting…", () => confirmCancel({ ...selection, orderKey }, target), "small"),
    !orderKey && (tag || (name && (since || until))) && mayErase && button("Erase…", () => confirmErase(selection, target), "small.danger"),
  ].filter(Boolean);
  return buttons.length ? buttons : null;
}

function searchForm({ find, tag, orderKey, name, state, since, until }) {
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
        textField("find", "ID, idempotency key or tag", { value: find ?? tag }),
        textField("orderKey", "Order key", { value: orderKey }),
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

function nothingFound(filters) {
  const { find, name } = filters;
  if (!Object.values(filters).some(Boolean))
    return empty("search", "No messages yet", "They show here as soon as a node has read them from their queue.");
  const why =
    "An ID, a key, a tag or a name must match in full. A message is not here while it is still in a spool or a queue, " +
    "after its retention, or if its name keeps only failures.";
  const early = find && name && senderButton(teamOfName(name), "Cancel this key in advance…", () => confirmEarlyCancel(name, find));
  return empty("search", "No message matches", why, [link(links.search(), "Clear the search"), early]);
}

function chips({ deliveries }) {
  const toSomeone = deliveries
    .filter(({ url, withheld }) => url || withheld)
    .map((delivery) => ({ ...delivery, url: delivery.url || "another team" }))
    .sort((a, b) => (a.state === "delivered") - (b.state === "delivered"));
  const chip = ({ url, consumerId, state }) =>
    h(
      "span.chip",
      { class: toneOf(state), title: `${url}: ${state}` },
      h("span", shortURL(url, consumerId)),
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
