// Dead deliveries, grouped by consumer and cause.

import { confirmReplay, redirectReplay } from "../forms/bulk.js";
import { editConsumer } from "../forms/consumer.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { links } from "../lib/router.js";
import { relative } from "../lib/time.js";
import { isAdmin } from "../lib/viewer.js";
import { counted, deliveries, reasonText, sameName, shortURL, sum } from "../lib/words.js";
import { lastFailure } from "../ui/attempts.js";
import { adminButton } from "../ui/buttons.js";
import { badge, card, empty, heading, link, mono, muted, tally } from "../ui/parts.js";
import { table } from "../ui/table.js";

// Each example costs a request, so only the largest groups get one.
const maxExamples = 12;

const keyOf = ({ name, consumerId, url, reason }) => JSON.stringify([name, consumerId, url, reason]);

const selectionOf = ({ name, consumerId, url, reason }) => ({ name, consumer: consumerId || url || 0, reason });

export function deadPage() {
  // For each group's key: the latest error, and the time at which the group last grew when it was read.
  const examples = new Map();
  async function loadExample(group) {
    if (examples.get(keyOf(group))?.lastAt === group.lastAt) return;
    const { items } = await get("v1/deliveries", { ...selectionOf(group), state: "dead", limit: 1 });
    examples.set(keyOf(group), { lastAt: group.lastAt, error: items.map(lastFailure)[0] });
  }
  return {
    title: "Dead",
    async load() {
      const { at, items } = await get("v1/dead");
      await Promise.all(items.slice(0, maxExamples).map(loadExample));
      return {
        isCounted: Boolean(at),
        groups: items.map((group) => ({ ...group, error: examples.get(keyOf(group))?.error })),
      };
    },
    render,
  };
}

function render({ isCounted, groups }, status) {
  const about = groups.length
    ? `${deliveries(sum(groups, "count"))} in ${counted(groups.length, "group")}. Mend the cause, then replay.`
    : "Deliveries that ran out of retries, or that had nowhere to go.";
  const nothing = isCounted
    ? empty("check", "No dead deliveries", "Everything that was sent is delivered, cancelled or still on its way.")
    : empty("dead", "Still counting", "The node is going through the history for the first time since its start.");
  return [heading({ title: "Dead deliveries", about }), card("", groups.length ? groupTable(groups, status) : nothing)];
}

function groupTable(groups, status) {
  const consumerOf = ({ consumerId, name }) =>
    status.consumers.find(({ id, messageName }) => id === consumerId && sameName(messageName, name));
  const urlOf = (group) => consumerOf(group)?.url ?? group.url;
  const href = (group) =>
    consumerOf(group)
      ? links.consumer(group.consumerId, { state: "dead", reason: group.reason })
      : links.search({ name: group.name, state: "dead" });
  const replay = (group) =>
    group.consumerId && !consumerOf(group)
      ? redirectReplay(selectionOf(group), group.name, status)
      : confirmReplay(selectionOf(group), urlOf(group) || group.name);
  const controls = (group) => [
    consumerOf(group) && adminButton("Edit consumer", () => editConsumer(group.consumerId), "small"),
    adminButton("Replay…", () => replay(group), "small.primary"),
  ];
  return table({
    items: groups,
    key: keyOf,
    href,
    columns: [
      [
        "Consumer",
        (group) =>
          h(
            "div.stack",
            link(href(group), urlOf(group) ? mono(shortURL(urlOf(group))) : "No consumer"),
            muted(group.name),
          ),
        "lead",
      ],
      ["Cause", ({ reason, error }) => h("div.stack", reasonText(reason), error && muted(error)), "wide"],
      ["Consumer now", (group) => consumerOf(group) && badge(consumerOf(group).condition)],
      ["Latest", ({ lastAt }) => relative(lastAt), "age"],
      ["Dead", ({ count }) => tally(count, "bad"), "count"],
      isAdmin() && ["", controls, "controls"],
    ],
  });
}
