// The table of consumers, which the overview and the consumers' page share.

import { h } from "../lib/dom.js";
import { links } from "../lib/router.js";
import { ownFirst } from "../lib/viewer.js";
import { capitalized, shortURL } from "../lib/words.js";
import { badge, link, mono, muted, tally } from "./parts.js";
import { table } from "./table.js";

const urgency = ["blocked", "failing", "behind", "paused", "ok"];

/** The viewer's own first, then those in the most trouble, and else by name. */
export function byUrgency(consumers) {
  return consumers.toSorted(
    (a, b) =>
      ownFirst(a, b) ||
      urgency.indexOf(a.condition) - urgency.indexOf(b.condition) ||
      a.messageName.localeCompare(b.messageName) ||
      a.id - b.id,
  );
}

export function consumerTable(consumers, { diagnosis, controls } = {}) {
  const who = ({ id, url, messageName }) =>
    h("div.stack", link(links.consumer(id), mono(shortURL(url, id) || `consumer ${id}`)), muted(messageName));
  const count = (field, tone) => (consumer) => (consumer.countsUnknown ? muted("Unknown") : tally(consumer[field], tone));
  return table({
    items: consumers,
    key: ({ id }) => id,
    href: ({ id }) => links.consumer(id),
    columns: [
      ["Consumer", who, diagnosis ? "lead" : "wide"],
      consumers.some(({ team }) => team !== consumers[0].team) && ["Team", ({ team }) => team ?? muted("Admins")],
      ["Condition", ({ condition }) => badge(condition)],
      diagnosis && [
        "Diagnosis",
        (consumer) => consumer.condition !== "ok" && muted(capitalized(consumer.diagnosis)),
        "wide",
      ],
      ["Waiting", count("waiting", "warn"), "count"],
      ["Dead", count("dead", "bad"), "count"],
      controls && ["", controls, "controls"],
    ],
  });
}
