// A message's page: where each of its deliveries stands and why, with the means to mend it, and its body.

import { confirmCancel, confirmDismiss, confirmReplay, redirectReplay } from "../forms/bulk.js";
import { editConsumer, newConsumer, pauseButton } from "../forms/consumer.js";
import { confirmErase } from "../forms/erase.js";
import { newMessage } from "../forms/message.js";
import { get, nullIf, path, request } from "../lib/api.js";
import { readableBody } from "../lib/body.js";
import { maySubscribe, ownDeliveriesFirst, ownersOf, teamOfDelivery, teamOfName } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { gets } from "../lib/names.js";
import { links } from "../lib/router.js";
import { clock, now, relative } from "../lib/time.js";
import { actsAnywhereAs, actsAs, seesAllTeams } from "../lib/viewer.js";
import { capitalized, counted, size } from "../lib/words.js";
import { explanation, timeline } from "../ui/attempts.js";
import { adminButton, copyButton, editorButton, teamButton } from "../ui/buttons.js";
import { badge, card, empty, facts, heading, link, mono, muted, toneOf } from "../ui/parts.js";

const parent = ["Search", "#/search"];
// How long a message that was just sent is looked for at the quick pace.
const arrivalMs = 15_000;

export function messagePage(id, { sent }) {
  const url = path`v1/messages/${id}`;
  const expectedUntil = sent ? Date.now() + arrivalMs : 0;
  let body = null;
  return {
    title: "Message",
    async load() {
      const message = await get(url).catch(nullIf("not_found"));
      if (message?.erasedAt) body = null;
      else if (message) body ??= await loadBody(`${url}/body`);
      return message;
    },
    hurry: (message) => (message ? message.deliveries.some(isAboutToChange) : Date.now() < expectedUntil),
    render: (message, status) =>
      message ? render(message, bodyCard(message, body, `${url}/body`), status) : notThere(id, sent),
  };
}

/** It is false for someone who sees this message only as a viewer. */
async function loadBody(url) {
  const bytes = actsAnywhereAs("reader") && (await request("GET", url).catch(nullIf("not_found")));
  return bytes ? readableBody(bytes) : false;
}

const isAboutToChange = ({ state, nextAt }) =>
  state === "running" || (state === "waiting" && Math.abs(new Date(nextAt) - now()) < 5000);

const whyNotThere = {
  queued: [
    "Accepted, and on its way",
    "It shows here once a node has read it from its queue. If its name keeps only failures, a success leaves no record.",
  ],
  spooled: [
    "Accepted, and kept in the spool",
    "The broker is away. The message goes on when the broker is back, and then shows here.",
  ],
};

function notThere(id, sent) {
  const unknown = [
    "Not in the history",
    `It may still be in a spool or a queue, be past its retention, or have a name that ${seesAllTeams() ? "" : "your team does not read or that "}keeps only failures.`,
  ];
  const [title, text] = Object.hasOwn(whyNotThere, sent) ? whyNotThere[sent] : unknown;
  return [
    heading({ parent, title: "Message", about: mono(id) }),
    card("", empty("send", title, text, seesAllTeams() && link("#/queues", "See the queues"))),
  ];
}

function render(message, body, status) {
  const { name, state, deliveries } = message;
  const delivered = deliveries.filter((delivery) => delivery.state === "delivered").length;
  const addressed = deliveries.filter(({ url, withheld }) => url || withheld).sort(ownDeliveriesFirst);
  const omissions = message.notFor ?? [];
  const filtered = omissions.filter((omission) => omission.filtered).length;
  const reach = addressed.length > 0 && [
    ` · reached ${delivered} of ${counted(addressed.length + filtered, "consumer")}`,
    filtered > 0 && `, ${filtered} left out by a filter`,
  ];
  return [
    heading({
      parent,
      title: name || "(no name)",
      state,
      about: ["Sent ", relative(message.sentAt), reach, " · ", h("span.mono.id", message.id)],
      actions: actions(message),
    }),
    h(
      "div.columns",
      h(
        "div.column",
        addressed.length ? addressed.map((delivery) => deliveryCard(delivery, status, message.erasedAt)) : nobodyCard(message),
        omissions.map(omissionCard),
      ),
      h("div.column", card("Details", details(message)), body),
    ),
  ];
}

function actions({ id, name, deliveries, erasedAt }) {
  const own = deliveries.filter((delivery) => actsAs("editor", teamOfDelivery(delivery)));
  const count = (state) => own.filter((delivery) => delivery.state === state).length;
  if (erasedAt) return count("dead") > 0 && editorButton("Dismiss…", () => confirmDismiss({ id }, name));
  return [
    count("dead") > 1 && editorButton("Replay all dead…", () => confirmReplay({ id }, name)),
    count("waiting") + count("running") > 0 && editorButton("Cancel…", () => confirmCancel({ id }, name), "danger"),
    teamButton(teamOfName(name), "Erase…", () => confirmErase({ id }, `${name} ${id}`), "danger"),
  ];
}

const replayLabels = { dead: "Replay…", cancelled: "Replay…", waiting: "Retry now…", delivered: "Resend…" };

function withheldCard({ consumerId, name, state }) {
  return h(
    "section.card.delivery",
    { "data-key": `${consumerId} ${name}`, "data-row": true, tabindex: -1 },
    h("header", badge(state), h("h2.grow", "A consumer of another team")),
  );
}

function deliveryCard(delivery, status, erasedAt) {
  if (delivery.withheld) return withheldCard(delivery);
  const team = teamOfDelivery(delivery);
  const { messageId, name, consumerId, url, state, reason, replays } = delivery;
  // IDs are reused, so the row must also be of this name.
  const consumer = status.consumers.find((row) => row.id === consumerId && gets(row, name));
  const unfinished = state !== "delivered";
  const scheduled = state === "waiting" && reason === "scheduled";
  const selection = { id: messageId, consumer: consumerId || url, state, ...(scheduled && { reason }) };
  const replayLabel = !erasedAt && (scheduled ? "Send now…" : replayLabels[state]);
  const replay = () =>
    consumerId && !consumer ? redirectReplay(selection, name, status) : confirmReplay(selection, consumer?.url ?? url);
  return h(
    "section.card.delivery",
    { "data-key": `${consumerId} ${name}`, "data-row": true, tabindex: -1 },
    h(
      "header",
      badge(state),
      h("h2.mono.grow", consumer ? link(links.consumer(consumerId), url) : url),
      h(
        "div.actions",
        unfinished && consumer?.paused && pauseButton(consumer, "small"),
        unfinished && consumer && teamButton(team, "Edit consumer", () => editConsumer(consumerId), "small"),
        replayLabel && teamButton(team, replayLabel, replay, state === "dead" ? "small.primary" : "small"),
      ),
    ),
    h(
      "div.content",
      h(
        "p.verdict",
        { class: toneOf(state) },
        explanation(delivery),
        replays > 0 && muted(` · replayed ${counted(replays, "time")}`),
      ),
      unfinished && consumer && consumer.url !== url && h("p.muted", "The consumer's URL is now ", mono(consumer.url)),
      unfinished && consumer && consumer.condition !== "ok" && h("p.muted", "The consumer now: ", consumer.diagnosis),
      timeline(delivery),
    ),
  );
}

/** The history has no record of a consumer that was left out, so this says only what holds today. */
function omissionCard({ consumerId, url, filtered }) {
  const [state, verdict] = filtered
    ? ["left out", "Its filter leaves this message out"]
    : ["not sent", "It was added later, had another filter then, or its delivery was moved"];
  return h(
    "section.card.delivery",
    { "data-key": `not for ${consumerId}`, "data-row": true, tabindex: -1 },
    h("header", badge(state), h("h2.mono.grow", link(links.consumer(consumerId), url))),
    h("div.content", h("p.verdict", verdict)),
  );
}

function nobodyCard({ id, name, state, reason, error, erasedAt }) {
  const text = error ? capitalized(error) : "A replay sends it to the consumers that the name has by then.";
  const buttons = h(
    "div.actions",
    reason === "unknown_message" && adminButton("New message", () => newMessage(name)),
    reason === "no_consumers" && maySubscribe(ownersOf(name)) && editorButton("New consumer", () => newConsumer(name)),
    teamButton(teamOfName(name), "Replay…", () => confirmReplay({ id, state }, name), "primary"),
  );
  if (state === "delivered")
    return card("", empty("consumers", "It was for no consumer", "Every consumer's filter left it out."));
  if (erasedAt) return card("", empty("consumers", explanation({ state, reason, attempts: [] }), "It was erased since."));
  return card("", empty("consumers", explanation({ state, reason, attempts: [] }), text, buttons));
}

function details(message) {
  return facts([
    ["Name", message.name && link(links.search({ name: message.name }), message.name)],
    ["Idempotency key", message.idempotencyKey && mono(message.idempotencyKey)],
    ["Order key", message.orderKey && link(links.search({ name: message.name, orderKey: message.orderKey }), message.orderKey)],
    ...(message.tags ?? []).map((tag) => ["Tag", link(links.search({ tag }), tag)]),
    ["Sent", clock(message.sentAt)],
    ["Scheduled for", message.deliverAt && clock(message.deliverAt)],
    ["Content type", message.contentType],
    ["Encoding", message.contentEncoding],
    ...Object.entries(message.meta ?? {}).map(([key, value]) => [`Meta ${key}`, mono(value)]),
  ]);
}

function bodyCard(message, body, url) {
  if (message.erasedAt)
    return card("Body", h("p.note", "This message was erased at ", clock(message.erasedAt), ", so it cannot be replayed."));
  if (!body) return card("Body", h("p.note", `It has ${size(message.size)}. A viewer sees no bodies, meta, tags or answers.`));
  const { kind, text, cut } = body;
  if (message.size === 0) return card("Body", h("p.note", "The body is empty."));
  return card(
    "Body",
    [
      h("pre.body", { tabindex: 0, class: kind }, text),
      cut && h("p.note", "This is only its start. The download has all of it."),
    ],
    [
      muted(`${size(message.size)} of ${kind}`),
      kind !== "binary" && !cut && copyButton(text),
      h("a.button.small", { href: url, download: message.id }, "Download"),
    ],
  );
}
