// The queues, with their depth and the nodes that serve them.

import { editQueue } from "../forms/queue.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { isAdmin } from "../lib/viewer.js";
import { capitalized, number, sameName } from "../lib/words.js";
import { adminButton } from "../ui/buttons.js";
import { badge, callout, card, empty, heading, muted, tally } from "../ui/parts.js";
import { table } from "../ui/table.js";

const maxNames = 6;

export function queuesPage() {
  return { title: "Queues", load: async () => (await get("v1/config")).queues, render };
}

function render(entries, { queues, nodes, problems }) {
  const liveNodes = [...new Set(nodes.map(({ name }) => name))];
  const editButton = (name, label) => adminButton(label, () => editQueue(name, liveNodes), "small");
  const unused = entries.filter(({ queueName }) => !queues.some(({ name }) => sameName(name, queueName)));
  return [
    heading({ title: "Queues", about: "Where messages wait until a node takes them." }),
    problems
      .filter((problem) => problem.table === "QueueSetting")
      .map(({ detail }) => callout("bad", capitalized(detail))),
    card(
      "",
      queues.length
        ? queueTable(queues, editButton)
        : empty("queues", "No queues yet", "A queue is made for the first message that names it."),
    ),
    unused.length > 0 &&
      card(
        "Settings that no queue uses",
        table({
          items: unused,
          key: ({ id }) => id,
          columns: [
            ["Queue", ({ queueName }) => queueName, "wide"],
            isAdmin() && ["", ({ queueName }) => editButton(queueName, "Edit"), "controls"],
          ],
        }),
      ),
  ];
}

function namesOf({ messages }) {
  if (messages.length === 0) return "No name goes here now";
  return (
    messages.slice(0, maxNames).join(", ") +
    (messages.length > maxNames ? ` and ${number(messages.length - maxNames)} more` : "")
  );
}

function queueTable(items, editButton) {
  return table({
    items,
    key: ({ name }) => name,
    columns: [
      ["Queue", (queue) => h("div.stack", h("strong", queue.name), muted(namesOf(queue))), "wide"],
      ["State", ({ held, nodes }) => badge(held ? "held" : nodes.length ? "served" : "unserved")],
      ["Nodes", ({ nodes }) => nodes.join(", ") || muted("None"), "list"],
      ["Depth", ({ depth }) => (depth === null ? muted("Unknown") : tally(depth, "warn")), "count"],
      ["Prefetch", ({ qos }) => number(qos), "count"],
      ["At once", ({ parallelCount }) => number(parallelCount), "count"],
      isAdmin() && ["", ({ name }) => editButton(name, "Edit"), "controls"],
    ],
  });
}
