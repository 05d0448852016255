// The message names that can be sent.

import { newConsumer } from "../forms/consumer.js";
import { editMessage, newMessage } from "../forms/message.js";
import { sendTest } from "../forms/send.js";
import { maySubscribe, readConfig } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { gets } from "../lib/names.js";
import { links } from "../lib/router.js";
import { actsAnywhereAs, ownFirst, seesAllTeams } from "../lib/viewer.js";
import { capitalized, sameName, shortURL } from "../lib/words.js";
import { button, editorButton, senderButton, teamButton } from "../ui/buttons.js";
import { narrowing } from "../ui/narrow.js";
import { card, empty, heading, link, muted, toneOf } from "../ui/parts.js";
import { badRows } from "../ui/problems.js";
import { retrySummary } from "../ui/retries.js";
import { table } from "../ui/table.js";

const isIgnored = ({ table: name, column }) => name === "MessageConfig" && column === "MessageName";

async function load() {
  const named = (await readConfig()).messages.filter(({ messageName }) => messageName);
  return named.sort((a, b) => ownFirst(a, b) || a.messageName.localeCompare(b.messageName));
}

export function messagesPage() {
  const narrow = narrowing("Filter by name", ({ messageName }) => messageName);
  return {
    title: "Messages",
    load,
    render: (entries, status) => [
      heading({
        title: "Messages",
        about: "The names that can be sent, and how each is retried.",
        actions: [entries.length > 0 && narrow.box(), editorButton("New message", () => newMessage(), "primary")],
      }),
      badRows(status.problems.filter(isIgnored), editMessage),
      card(
        "",
        entries.length
          ? [entryTable(narrow.pick(entries), status), narrow.note(entries)]
          : empty(
              "messages",
              "No messages yet",
              "A name, such as order.created, is what senders send and consumers subscribe to.",
            ),
      ),
    ],
  };
}

function nameCell({ id, messageName, ordered, history, bodySchema }, { problems, queues }) {
  const queue = queues.find(({ messages }) => messages.some((name) => sameName(name, messageName)));
  const traits = [
    queue?.name,
    ordered && "in order",
    sameName(history ?? "", "failures") && "keeps only failures",
    bodySchema && "has a contract",
  ];
  return h(
    "div.stack",
    link(links.search({ name: messageName }), messageName),
    muted(traits.filter(Boolean).join(" · ")),
    problems
      .filter((problem) => problem.table === "MessageConfig" && problem.id === id)
      .map(({ detail }) => h("span.error", capitalized(detail))),
  );
}

function consumersCell({ messageName }, { consumers }) {
  const chips = consumers
    .filter((consumer) => gets(consumer, messageName))
    .map(({ id, url, condition }) =>
      h(
        "a.chip",
        { href: links.consumer(id), class: toneOf(condition) },
        h("span", shortURL(url, id)),
        condition !== "ok" && h("em", condition),
      ),
    );
  if (chips.length > 0) return h("div.chips", chips);
  return muted(seesAllTeams() ? "None, so what is sent is kept as dead" : "None of your team's");
}

const teamCell = ({ team, subscribers }) => h("div.stack", team ?? muted("Admins"), subscribers && muted(`Subscribers: ${subscribers}`));

function entryTable(items, status) {
  const controls = (entry) => [
    senderButton(entry.team, "Send a test", () => sendTest(entry.messageName), "small"),
    maySubscribe(entry) && button("Add consumer", () => newConsumer(entry.messageName), "small"),
    teamButton(entry.team, "Edit", () => editMessage(entry.id), "small"),
  ];
  return table({
    items,
    key: ({ id }) => id,
    columns: [
      ["Name", (entry) => nameCell(entry, status), "lead"],
      items.some(({ team }) => team) && ["Team", teamCell],
      ["Consumers", (entry) => consumersCell(entry, status), "wide"],
      ["Retries", retrySummary],
      actsAnywhereAs("sender") && ["", controls, "controls"],
    ],
  });
}
