// A consumer's page: a diagnosis in plain words, the controls, its deliveries and its settings.

import { chooseReplay, confirmCancel, confirmReplay } from "../forms/bulk.js";
import { consumerURL, editConsumer, pauseButton } from "../forms/consumer.js";
import { masked, unreadableCells } from "../forms/row.js";
import { sendTest } from "../forms/send.js";
import { retrySummaries } from "../forms/terms.js";
import { get, nullIf } from "../lib/api.js";
import { readConfig, teamOfName } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { consumerCaps } from "../lib/limits.js";
import { namesOf, someNames } from "../lib/names.js";
import { here, links } from "../lib/router.js";
import { clock, duration, milliseconds } from "../lib/time.js";
import { seesAllTeams } from "../lib/viewer.js";
import { capitalized, number, reasonText, shortURL } from "../lib/words.js";
import { explanation, lastFailure } from "../ui/attempts.js";
import { senderButton, teamButton } from "../ui/buttons.js";
import { heldKeysCard } from "../ui/held.js";
import { badge, callout, card, empty, facts, figures, heading, link, mono, muted, tally, toneOf } from "../ui/parts.js";
import { pager, searchGoesOn, table, tabs } from "../ui/table.js";

const parent = ["Consumers", "#/consumers"];
const deliveriesShown = 20;
const retryColumns = ["maxRetryCount", "delayTime", "backoff", "maxDelayTime"];

export function consumerPage(id, { state, reason, cursor }) {
  return {
    title: `Consumer ${id}`,
    async load() {
      const entry = await get(consumerURL(id)).catch(nullIf("not_found"));
      const filters = { consumer: id, state, reason, cursor, limit: deliveriesShown };
      if (!entry) return null;
      const [list, config, held] = await Promise.all([
        get("v1/deliveries", filters),
        readConfig(),
        entry.holdOnDead && get("v1/held-keys", { consumer: id, limit: deliveriesShown }),
      ]);
      return { entry, list, config, held };
    },
    render: (data, status) => (data ? render(data, status, reason) : gone(id)),
  };
}

const gone = (id) => [
  heading({ parent, title: `Consumer ${id}` }),
  card("", empty("consumers", "No such consumer", seesAllTeams() ? "Its row may have been deleted." : "Its row may have been deleted, or be another team's.")),
];

function render({ entry, list, config, held }, status, reason) {
  // A row that is too wrong to count as a consumer has no status, only problems.
  const consumer = status.consumers.find(({ id }) => id === entry.id);
  const problems = status.problems.filter(
    ({ table: name, id }) => name === "MessageConsumersConfig" && id === entry.id,
  );
  const [firstName] = namesOf(consumer ?? entry);
  return [
    heading({
      parent,
      title: shortURL(entry.url, entry.id) || `Consumer ${entry.id}`,
      state: consumer?.condition ?? "invalid",
      about: about(entry, consumer),
      actions: [
        senderButton(teamOfName(firstName), "Send a test", () => sendTest(firstName)),
        teamButton(entry.team, "Replay…", () => chooseReplay(consumer ?? entry)),
        pauseButton(entry),
        teamButton(entry.team, "Edit", () => editConsumer(entry.id)),
      ],
    }),
    consumer && diagnosis(consumer),
    problems.map(({ detail }) => callout("bad", "This row has a problem", capitalized(detail))),
    consumerCaps(entry, status.queues, config.consumers).map((reason) => callout("neutral", "A limit is capped", reason)),
    consumer && card("", workload(consumer)),
    held && heldKeysCard(held),
    h(
      "div.columns.wide-first",
      h("div.column", deliveryCard(list, reason, Boolean(consumer?.names))),
      h("div.column", card("Settings", settings(entry, unreadableCells(problems), messagesOf(consumer ?? entry, config)))),
    ),
  ];
}

function about({ messageName }, consumer) {
  if (consumer?.names) return `Gets ${messageName}, which today is ${someNames(consumer.names) || "no name"}`;
  return ["Gets ", link(links.search({ name: messageName }), messageName), consumer?.queue && ` from the queue ${consumer.queue}`];
}

function messagesOf(consumer, { messages }) {
  const names = new Set(namesOf(consumer));
  return messages.filter(({ messageName }) => names.has(messageName));
}

function diagnosis({ id, url, team, condition, diagnosis: text, health, waiting, dead }) {
  // The diagnosis has a bad status in it already.
  const cause = health.error && health.failure !== "bad_status" && mono(health.error);
  return callout(toneOf(condition), capitalized(text), cause, [
    waiting > 0 && teamButton(team, "Cancel waiting…", () => confirmCancel({ consumer: id }, url), "small.danger"),
    waiting > 0 &&
      condition === "failing" &&
      teamButton(team, "Retry now…", () => confirmReplay({ consumer: id, state: "waiting" }, url), "small"),
    dead > 0 && teamButton(team, "Replay dead…", () => confirmReplay({ consumer: id }, url), "small.primary"),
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

function deliveryCard(list, reason, withNames) {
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
      list.items.length ? deliveryTable(list.items, withNames) : searchGoesOn(list) || empty("send", "No deliveries here"),
      pager(list),
    ],
    tabs("state", states),
  );
}

function deliveryTable(items, withNames) {
  const outcome = (delivery) =>
    h("div.stack", h("span", explanation(delivery)), lastFailure(delivery) && muted(lastFailure(delivery)));
  return table({
    items,
    key: ({ messageId }) => messageId,
    href: ({ messageId }) => links.message(messageId),
    columns: [
      ["Sent", ({ messageId, sentAt }) => link(links.message(messageId), clock(sentAt))],
      withNames && ["Name", ({ name }) => name],
      ["State", ({ state }) => badge(state)],
      ["Outcome", outcome, "wide"],
      ["Attempts", ({ attempts }) => tally(attempts.length), "count"],
    ],
  });
}

function expiry({ expireAfter }, messages) {
  const times = [...new Set(messages.map((name) => expireAfter ?? name.expireAfter ?? 0))];
  return times.some(Boolean) && times.map((time) => (time ? `After ${duration(time)}` : "Never")).join(" or ");
}

function settings(entry, unreadable, messages) {
  const bad = (field) => unreadable[field] && h("span.error", unreadable[field]);
  const breaker = entry.breakAfter === 0 ? "Never opens" : `Opens after ${entry.breakAfter ?? 20} messages`;
  const batches = entry.batchSize && `Up to ${number(entry.batchSize)}, filled for at most ${entry.batchWait ?? 1} s`;
  return facts([
    ["ID", entry.id],
    ["Team", entry.team],
    ["URL", mono(entry.url)],
    ["Timeout", bad("timeOut") ?? `${entry.timeOut || 10} s`],
    ["At once", bad("maxParallel") ?? (entry.maxParallel || "As its queue")],
    ["Rate limit", bad("rateLimit") ?? (entry.rateLimit ? `${entry.rateLimit} a second` : "None")],
    ["Breaker", bad("breakAfter") ?? breaker],
    ["Adapts", bad("adaptive") ?? (entry.adaptive && "Requests at once follow its answers")],
    ["Retries", retryColumns.map(bad).find(Boolean) ?? retrySummaries(entry, messages).join(", or ")],
    ["Expires", bad("expireAfter") ?? expiry(entry, messages)],
    ["A dead delivery", bad("holdOnDead") ?? (entry.holdOnDead && "Holds its order key")],
    ["Batches", bad("batchSize") ?? bad("batchWait") ?? batches],
    ["Never retries", entry.noRetryStatus],
    ["Filter", entry.filter && mono(entry.filter)],
    ["Success when", entry.successWhen && mono(entry.successWhen)],
    ["Transform", entry.transform && mono(entry.transform)],
    ["OAuth", entry.oauth && [entry.oauth.clientId, " at ", mono(entry.oauth.tokenUrl)]],
    ["Headers", Object.entries(entry.headers ?? {}).map(([name, value]) => (value === masked ? name : `${name}: ${value}`)).join(", ")],
    ["Signed", entry.secret ? mono(entry.secret) : entry.hasSecret ? "Yes" : "No"],
    ["Format", entry.format],
  ]);
}
