// A consumer's page: a diagnosis in plain words, the controls, its deliveries and its settings.

import { chooseReplay, confirmCancel, confirmReplay } from "../forms/bulk.js";
import { consumerURL, editConsumer, pauseButton } from "../forms/consumer.js";
import { unreadableCells } from "../forms/row.js";
import { sendTest } from "../forms/send.js";
import { get, nullIf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { consumerCaps } from "../lib/limits.js";
import { here, links } from "../lib/router.js";
import { clock, milliseconds } from "../lib/time.js";
import { capitalized, number, reasonText, shortURL } from "../lib/words.js";
import { explanation, lastFailure } from "../ui/attempts.js";
import { adminButton } from "../ui/buttons.js";
import { heldKeysCard } from "../ui/held.js";
import { badge, callout, card, empty, facts, figures, heading, link, mono, muted, tally, toneOf } from "../ui/parts.js";
import { pager, searchGoesOn, table, tabs } from "../ui/table.js";

const parent = ["Consumers", "#/consumers"];
const deliveriesShown = 20;

export function consumerPage(id, { state, reason, cursor }) {
  return {
    title: `Consumer ${id}`,
    async load() {
      const entry = await get(consumerURL(id)).catch(nullIf("not_found"));
      const filters = { consumer: id, state, reason, cursor, limit: deliveriesShown };
      if (!entry) return null;
      const [list, config, held] = await Promise.all([
        get("v1/deliveries", filters),
        get("v1/config"),
        entry.holdOnDead && get("v1/held-keys", { consumer: id, limit: deliveriesShown }),
      ]);
      return { entry, list, config, held };
    },
    render: (data, status) => (data ? render(data, status, reason) : gone(id)),
  };
}

const gone = (id) => [
  heading({ parent, title: `Consumer ${id}` }),
  card("", empty("consumers", "No such consumer", "Its row may have been deleted.")),
];

function render({ entry, list, config, held }, status, reason) {
  // A row that is too wrong to count as a consumer has no status, only problems.
  const consumer = status.consumers.find(({ id }) => id === entry.id);
  const problems = status.problems.filter(
    ({ table: name, id }) => name === "MessageConsumersConfig" && id === entry.id,
  );
  return [
    heading({
      parent,
      title: shortURL(entry.url) || `Consumer ${entry.id}`,
      state: consumer?.condition ?? "invalid",
      about: [
        "Gets ",
        link(links.search({ name: entry.messageName }), entry.messageName),
        consumer?.queue && ` from the queue ${consumer.queue}`,
      ],
      actions: [
        adminButton("Send a test", () => sendTest(entry.messageName)),
        adminButton("Replay…", () => chooseReplay(entry)),
        pauseButton(entry),
        adminButton("Edit", () => editConsumer(entry.id)),
      ],
    }),
    consumer && diagnosis(consumer),
    problems.map(({ detail }) => callout("bad", "This row has a problem", capitalized(detail))),
    consumerCaps(entry, status.queues, config.consumers).map((reason) => callout("neutral", "A limit is capped", reason)),
    consumer && card("", workload(consumer)),
    held && heldKeysCard(held),
    h(
      "div.columns.wide-first",
      h("div.column", deliveryCard(list, reason)),
      h("div.column", card("Settings", settings(entry, unreadableCells(problems)))),
    ),
  ];
}

function diagnosis({ id, url, condition, diagnosis: text, health, waiting, dead }) {
  // The diagnosis has a bad status in it already.
  const cause = health.error && health.failure !== "bad_status" && mono(health.error);
  return callout(toneOf(condition), capitalized(text), cause, [
    waiting > 0 && adminButton("Cancel waiting…", () => confirmCancel({ consumer: id }, url), "small.danger"),
    waiting > 0 &&
      condition === "failing" &&
      adminButton("Retry now…", () => confirmReplay({ consumer: id, state: "waiting" }, url), "small"),
    dead > 0 && adminButton("Replay dead…", () => confirmReplay({ consumer: id }, url), "small.primary"),
  ]);
}

function workload({ waiting, dead, countsUnknown, adaptive, health }) {
  const count = (value) => (countsUnknown ? muted("Unknown") : number(value));
  return figures([
    ["Waiting", count(waiting), waiting > 0 && "warn"],
    ["Dead", count(dead), dead > 0 && "bad"],
    [adaptive ? "Open, of its present limit" : "Open requests", [number(health.running), health.slots > 0 && muted(` of ${number(health.slots)}`)]],
    ["An attempt takes", health.attemptMs ? milliseconds(health.attemptMs) : "–"],
  ]);
}

function deliveryCard(list, reason) {
  const states = [
    ["", "All"],
    ["waiting", "Waiting"],
    ["dead", "Dead"],
    ["delivered", "Delivered"],
    ["cancelled", "Cancelled"],
  ];
  return card(
    "Deliveries",
    [
      reason &&
        h(
          "p.note",
          `Only with the cause "${reasonText(reason)}". `,
          link(here({ reason: null, cursor: null }), "Show all causes"),
        ),
      list.items.length ? deliveryTable(list.items) : searchGoesOn(list) || empty("send", "No deliveries here"),
      pager(list),
    ],
    tabs("state", states),
  );
}

function deliveryTable(items) {
  const outcome = (delivery) =>
    h("div.stack", h("span", explanation(delivery)), lastFailure(delivery) && muted(lastFailure(delivery)));
  return table({
    items,
    key: ({ messageId }) => messageId,
    href: ({ messageId }) => links.message(messageId),
    columns: [
      ["Sent", ({ messageId, sentAt }) => link(links.message(messageId), clock(sentAt))],
      ["State", ({ state }) => badge(state)],
      ["Outcome", outcome, "wide"],
      ["Attempts", ({ attempts }) => tally(attempts.length), "count"],
    ],
  });
}

function settings(entry, unreadable) {
  const bad = (field) => unreadable[field] && h("span.error", unreadable[field]);
  const breaker = entry.breakAfter === 0 ? "Never opens" : `Opens after ${entry.breakAfter ?? 20} messages`;
  return facts([
    ["ID", entry.id],
    ["URL", mono(entry.url)],
    ["Timeout", bad("timeOut") ?? `${entry.timeOut || 10} s`],
    ["At once", bad("maxParallel") ?? (entry.maxParallel || "As its queue")],
    ["Rate limit", bad("rateLimit") ?? (entry.rateLimit ? `${entry.rateLimit} a second` : "None")],
    ["Breaker", bad("breakAfter") ?? breaker],
    ["Never retries", entry.noRetryStatus],
    ["Filter", entry.filter && mono(entry.filter)],
    ["Success when", entry.successWhen && mono(entry.successWhen)],
    ["Headers", Object.keys(entry.headers ?? {}).join(", ")],
    ["Signed", entry.hasSecret ? "Yes" : "No"],
    ["Format", entry.format],
  ]);
}
