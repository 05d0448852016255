// The top of the overview: everything that an operator should look at, the gravest first.

import { h } from "../lib/dom.js";
import { links } from "../lib/router.js";
import { seesAllTeams } from "../lib/viewer.js";
import { capitalized, counted, deliveries, number, reasonText, shortURL, sum } from "../lib/words.js";
import { byUrgency } from "../ui/consumers.js";
import { callout, card, toneOf } from "../ui/parts.js";
import { fateOf } from "./nodes.js";

const maxShown = 8;

// A concern is {tone, subject, text, href}.

function consumerConcerns({ consumers }) {
  return byUrgency(consumers)
    .filter(({ condition }) => condition !== "ok")
    .map(({ id, url, messageName, condition, diagnosis }) => ({
      tone: toneOf(condition),
      subject: `${messageName} → ${shortURL(url, id)}`,
      text: capitalized(diagnosis),
      href: links.consumer(id),
    }));
}

function deadConcerns(groups) {
  if (groups.length === 0) return [];
  const [{ name, url, consumerId, reason }] = groups;
  const cause = [name, url && ` → ${shortURL(url, consumerId)}`, `: ${reasonText(reason).toLowerCase()}`];
  return [
    {
      tone: "bad",
      subject: deliveries(sum(groups, "count"), "dead"),
      text: [groups.length > 1 && "The largest group is ", cause],
      href: "#/dead",
    },
  ];
}

const pagesOfTables = { MessageConfig: "#/messages", QueueSetting: "#/queues", MessageSchedule: "#/schedules" };

function problemConcerns({ problems }) {
  return problems.map(({ table, id, detail }) => ({
    tone: "bad",
    subject: id ? `${table}, row ${id}` : table || "Configuration",
    text: capitalized(detail),
    href: table === "MessageConsumersConfig" ? links.consumer(id) : (pagesOfTables[table] ?? "#/queues"),
  }));
}

function nodeConcerns({ nodes }) {
  return nodes.flatMap(({ name, broker, sender }) => {
    const held = sender.heldNames?.length ? ` The broker does not take ${sender.heldNames.join(", ")}.` : "";
    return [
      !broker.up && { tone: "bad", subject: `Node ${name}`, text: `Cannot reach the broker: ${broker.error}` },
      sender.blocked && {
        tone: "bad",
        subject: `Node ${name}`,
        text: "The broker takes no messages, because of a memory or disk alarm.",
      },
      sender.spoolMessages > 0 && {
        tone: "warn",
        subject: `Node ${name}`,
        text: `${counted(sender.spoolMessages, "message")} in its spool.${held}`,
      },
    ].filter(Boolean);
  });
}

function lostConcerns({ lostNodes = [] }) {
  return lostNodes.map((node) => ({
    tone: node.sender.spoolMessages > 0 ? "bad" : "warn",
    subject: `Node ${node.name} is lost`,
    text: fateOf(node),
  }));
}

function queueConcerns({ queues }) {
  return queues
    .filter(({ held }) => held)
    .map(({ name, depth }) => ({
      tone: "warn",
      subject: `Queue ${name}`,
      text: `Held, with ${depth === null ? "an unknown number of messages" : counted(depth, "message")} in it.`,
      href: seesAllTeams() && "#/queues",
    }));
}

function row({ tone, subject, text, href }) {
  return h(
    href ? "a.concern" : "div.concern",
    { href, class: tone, "data-key": subject, "data-row": Boolean(href) },
    h("strong", subject),
    h("span", text),
  );
}

/** With quiet, says nothing if all is well. */
export function attention(status, deadGroups, { quiet }) {
  const concerns = [
    lostConcerns(status),
    nodeConcerns(status),
    deadConcerns(deadGroups),
    consumerConcerns(status),
    problemConcerns(status),
    queueConcerns(status),
  ]
    .flat()
    .sort((a, b) => (b.tone === "bad") - (a.tone === "bad"));
  const isKnown = (status.lostNodes || !seesAllTeams()) && !status.consumers.some(({ countsUnknown }) => countsUnknown);
  if (concerns.length === 0) return !quiet && isKnown && callout("good", "Nothing needs attention");
  const rest = concerns.slice(maxShown);
  return card("Needs attention", [
    concerns.slice(0, maxShown).map(row),
    rest.length > 0 && h("details.rest", h("summary", `${number(rest.length)} more`), rest.map(row)),
  ]);
}
