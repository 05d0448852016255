// Dead deliveries, grouped by consumer and cause.

import { confirmDismiss, confirmReplay, redirectReplay } from "../forms/bulk.js";
import { editConsumer } from "../forms/consumer.js";
import { get } from "../lib/api.js";
import { ownDeliveriesFirst, teamOfDelivery } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { gets } from "../lib/names.js";
import { links } from "../lib/router.js";
import { relative } from "../lib/time.js";
import { isEditor } from "../lib/viewer.js";
import { counted, deliveries, reasonText, shortURL, sum } from "../lib/words.js";
import { lastFailure } from "../ui/attempts.js";
import { teamButton } from "../ui/buttons.js";
import { heldKeysCard } from "../ui/held.js";
import { badge, card, empty, heading, link, mono, muted, tally } from "../ui/parts.js";
import { table } from "../ui/table.js";

const keyOf = ({ name, consumerId, url, reason }) => JSON.stringify([name, consumerId, url, reason]);

const selectionOf = ({ name, consumerId, url, reason }) => ({ name, consumer: consumerId || url || 0, reason });

export function deadPage() {
  return { title: "Dead", load: () => Promise.all([get("v1/dead"), get("v1/held-keys")]), render };
}

function render([{ at: countedAt, items: groups }, held], status) {
  const about = groups.length
    ? `${deliveries(sum(groups, "count"))} in ${counted(groups.length, "group")}. Mend the cause, then replay.`
    : "Deliveries that ran out of retries, or that had nowhere to go.";
  const nothing = countedAt
    ? empty("check", "No dead deliveries", "Everything that was sent is delivered, cancelled or still on its way.")
    : empty("dead", "Still counting", "The node is going through the history for the first time since its start.");
  return [
    heading({ title: "Dead deliveries", about }),
    card("", groups.length ? groupTable(groups, status) : nothing),
    heldKeysCard(held),
  ];
}

function cause({ reason, example }) {
  const error = example && lastFailure({ attempts: [example] });
  return h("div.stack", reasonText(reason), error && muted(error));
}

function groupTable(groups, status) {
  const consumerOf = ({ consumerId, name }) =>
    status.consumers.find((consumer) => consumer.id === consumerId && gets(consumer, name));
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
    consumerOf(group) && teamButton(teamOfDelivery(group), "Edit consumer", () => editConsumer(group.consumerId), "small"),
    teamButton(teamOfDelivery(group), "Dismiss…", () => confirmDismiss(selectionOf(group), urlOf(group) || group.name), "small"),
    teamButton(teamOfDelivery(group), "Replay…", () => replay(group), "small.primary"),
  ];
  return table({
    items: groups.toSorted(ownDeliveriesFirst),
    key: keyOf,
    href,
    columns: [
      [
        "Consumer",
        (group) =>
          h(
            "div.stack",
            link(href(group), urlOf(group) ? mono(shortURL(urlOf(group), group.consumerId)) : "No consumer"),
            h("span", muted(group.name), consumerOf(group) && [" ", badge(consumerOf(group).condition)]),
          ),
        "lead",
      ],
      ["Cause", cause, "wide"],
      ["Latest", ({ lastAt }) => relative(lastAt), "age"],
      ["Dead", ({ count }) => tally(count, "bad"), "count"],
      isEditor() && ["", controls, "controls"],
    ],
  });
}
