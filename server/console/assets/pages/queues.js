// The queues, with their depth and the nodes that serve them.

import { editQueue, editQueueRow } from "../forms/queue.js";
import { problemsOf, unreadableCells } from "../forms/row.js";
import { readConfig } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { queueCaps } from "../lib/limits.js";
import { isAdmin } from "../lib/viewer.js";
import { number, sameName } from "../lib/words.js";
import { adminButton } from "../ui/buttons.js";
import { badge, card, empty, heading, muted, tally } from "../ui/parts.js";
import { badRows } from "../ui/problems.js";
import { table } from "../ui/table.js";

const maxNames = 6;

export function queuesPage() {
  return { title: "Queues", load: async () => (await readConfig()).queues, render };
}

function render(entries, status) {
  const { queues } = status;
  const problems = status.problems.filter((problem) => problem.table === "QueueSetting" && problem.id);
  const unused = entries.filter(({ queueName }) => queueName && !queues.some(({ name }) => sameName(name, queueName)));
  return [
    heading({ title: "Queues", about: "Where messages wait until a node takes them." }),
    badRows(problems, editQueueRow),
    card(
      "",
      queues.length
        ? queueTable(entries, status)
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
            isAdmin() && ["", ({ id }) => adminButton("Edit", () => editQueueRow(id), "small"), "controls"],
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

function queueTable(entries, status) {
  const settings = new Map(entries.map((entry) => [entry.queueName.toLowerCase(), entry]));
  const settingOf = ({ name }) => settings.get(name.toLowerCase()) ?? {};
  const what = (queue) =>
    h(
      "div.stack",
      h("strong", queue.name),
      muted(namesOf(queue)),
      queueCaps(settingOf(queue)).map((sentence) => h("span.remark", sentence)),
    );
  const limit = (field) => (queue) => {
    const bad = unreadableCells(problemsOf(status, "QueueSetting", settingOf(queue).id))[field];
    return bad ? h("span.error", bad) : number(queue[field]);
  };
  // A node that cannot tell which others live knows only whether it serves a queue itself.
  const [unserved, nobody] = status.lostNodes ? ["unserved", "None"] : ["unknown", "Unknown"];
  return table({
    items: status.queues,
    key: ({ name }) => name,
    columns: [
      ["Queue", what, "wide"],
      ["State", ({ held, nodes }) => badge(held ? "held" : nodes.length ? "served" : unserved)],
      ["Nodes", ({ nodes }) => nodes.join(", ") || muted(nobody), "list"],
      ["Depth", ({ depth }) => (depth === null ? muted("Unknown") : tally(depth, "warn")), "count"],
      ["Prefetch", limit("qos"), "count"],
      ["At once", limit("parallelCount"), "count"],
      isAdmin() && ["", ({ name }) => adminButton("Edit", () => editQueue(name, status), "small"), "controls"],
    ],
  });
}
