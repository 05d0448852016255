// Replay, cancel and dismiss. Each counts with a dry run, and shows that count before anything happens.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { gets } from "../lib/names.js";
import { clock } from "../lib/time.js";
import { counted, deliveries, number } from "../lib/words.js";
import { confirmAction, formDialog } from "../ui/dialog.js";
import { checkField, choiceField, fieldRow, timeField } from "../ui/fields.js";
import { callout } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { inQueuesOf } from "./queued.js";

/**
 * @typedef {object} Selection What POST /v1/replay and POST /v1/cancel take.
 * @property {string} [id]
 * @property {string} [name]
 * @property {string} [tag]
 * @property {string} [orderKey]
 * @property {number | string} [consumer]
 * @property {string} [state]
 * @property {string} [reason]
 * @property {number} [toConsumer]
 * @property {boolean} [copy]
 * @property {boolean} [skipDelivered]
 */

const replayTerms = {
  dead: { verb: "Replay", effect: "Each is sent again, with a fresh set of retries." },
  cancelled: { verb: "Replay", effect: "Each is sent after all, with a fresh set of retries." },
  waiting: {
    verb: "Retry",
    effect: "Each becomes due now, with a fresh set of retries. A paused consumer or an open breaker still holds it.",
  },
  scheduled: { verb: "Send", effect: "Each is sent now, before the time that its sender asked for.", danger: true },
  delivered: {
    verb: "Resend",
    effect: "The consumer has taken each already, and gets it again with the same ID, marked as a replay.",
    danger: true,
  },
};

/** A count with its verb, as in "1 is" and "2 are". */
const these = (count, one, many) => `${number(count)} ${count === 1 ? one : many}`;

const leftScheduledText = (count) => `${these(count, "stays", "stay")} scheduled for later.`;

const erasedText = (count) => `${these(count, "is of an erased message", "are of erased messages")}.`;

/** What a replay to another consumer does to those that had the deliveries, and to the one that gets them. */
function redirectNotes({ state, skipDelivered }, { replayed, moved = 0, repeated = 0 }, skipped) {
  const staying = replayed + skipped - moved;
  return [
    !skipDelivered &&
      repeated > 0 &&
      callout("warn", `This consumer has had ${number(repeated)} of these messages`, "It gets them a second time."),
    skipped > 0 &&
      h("p", `${counted(skipped, "message")} that it has had already ${skipped === 1 ? "is" : "are"} skipped.`),
    moved > 0 && h("p", `${these(moved, "moves", "move")} to it from the old consumer.`),
    staying > 0 && h("p", `${these(staying, "stays", "stay")} ${state} with the old consumer.`),
  ];
}

/**
 * @param {Selection} asked
 * @param {string} target Says in words where the deliveries go.
 */
export async function confirmReplay({ state = "dead", ...filters }, target) {
  const selection = { state, ...filters };
  // Counted without the skipping, the answer also tells how many that is.
  const plan = await post("v1/replay", { ...selection, skipDelivered: false, dryRun: true });
  const skipped = selection.skipDelivered ? (plan.repeated ?? 0) : 0;
  plan.replayed -= skipped;
  const { replayed, repeated, scheduled, leftScheduled, erased } = plan;
  if (replayed === 0) {
    if (skipped > 0 && state === "dead") return offerDismissal(selection, target, skipped);
    const why =
      skipped > 0 ? " The consumer has had them all." : leftScheduled ? ` ${leftScheduledText(leftScheduled)}` : "";
    toast(`No ${state} delivery can be replayed here.${why}${erased ? ` ${erasedText(erased)}` : ""}`, "neutral");
    return;
  }
  const kind = selection.reason === "scheduled" ? "scheduled" : state;
  const { verb, effect, danger } = replayTerms[kind];
  confirmAction({
    title: `${verb} ${deliveries(replayed, kind)}?`,
    text: [
      h("p.mono.subject", target),
      h("p", effect),
      scheduled > 0 && h("p", `${these(scheduled, "waits", "wait")} for the time that the sender scheduled.`),
      leftScheduled > 0 && h("p", `Another ${leftScheduledText(leftScheduled)}`),
      erased > 0 && h("p", `Another ${erasedText(erased)}`),
      selection.toConsumer && redirectNotes(selection, plan, skipped),
    ],
    label: `${verb} ${deliveries(replayed)}`,
    danger: danger || repeated > skipped,
    async action() {
      const done = await post("v1/replay", selection);
      const later = done.scheduled ? `, of which ${these(done.scheduled, "is", "are")} scheduled for later` : "";
      return `Replayed ${deliveries(done.replayed)}${later}`;
    },
  });
}

function offerDismissal({ toConsumer, copy, skipDelivered, ...selection }, target, had) {
  const note = callout("warn", "There is nothing to replay", `${target} has had ${number(had)} of these messages.`);
  return confirmDismiss(selection, null, note);
}

/**
 * @param {Selection} filters
 * @param {string | null} target Says in words whose deliveries they are.
 * @param {Node} [note]
 */
export async function confirmDismiss(filters, target, note) {
  const selection = { ...filters, state: "dead" };
  const { cancelled } = await post("v1/cancel", { ...selection, dryRun: true });
  if (cancelled === 0) {
    toast("No dead delivery can be dismissed here.", "neutral");
    return;
  }
  confirmAction({
    title: `Dismiss ${deliveries(cancelled, "dead")}?`,
    text: [
      target && h("p.mono.subject", target),
      note,
      h(
        "p",
        "Each counts as cancelled from now on, and is kept as long as a delivered one. Until then you can replay it.",
      ),
    ],
    label: `Dismiss ${deliveries(cancelled)}`,
    danger: true,
    action: async () => `Dismissed ${deliveries((await post("v1/cancel", selection)).cancelled)}`,
  });
}

/** What a consumer's cancel cannot reach, because the history does not have it yet. */
async function outOfReach({ id, consumer }) {
  if (id) return null;
  const status = await get("v1/status");
  const queued = inQueuesOf(status, status.consumers.find((row) => row.id === consumer));
  return [queued && `${queued}.`, "What is in the queue, or left it in the last second, is not cancelled."]
    .filter(Boolean)
    .join(" ");
}

/**
 * @param {Selection} filters
 * @param {string} target Says in words whose deliveries they are.
 */
export async function confirmCancel(filters, target) {
  const selection = { ...filters, alsoRunning: true };
  const [{ cancelled, running }, unreached] = await Promise.all([
    post("v1/cancel", { ...selection, dryRun: true }),
    outOfReach(selection),
  ]);
  if (cancelled === 0) {
    toast("No waiting delivery can be cancelled here.", "neutral");
    return;
  }
  const mayHaveArrived = "Each is cut off within seconds and not retried, but the consumer may have taken it.";
  confirmAction({
    title: `Cancel ${deliveries(cancelled, "waiting")}?`,
    text: [
      h("p.mono.subject", target),
      h("p", "Each stays in the history as cancelled, and is sent only if you replay it."),
      running > 0 && callout("warn", `${these(running, "is", "are")} being sent now`, mayHaveArrived),
      unreached && h("p", unreached),
    ],
    label: `Cancel ${deliveries(cancelled)}`,
    danger: true,
    async action() {
      const done = await post("v1/cancel", selection);
      const open = done.running ? `, of which ${these(done.running, "was", "were")} being sent` : "";
      return `Cancelled ${deliveries(done.cancelled)}${open}`;
    },
  });
}

/** For a message that the history does not have yet. */
export async function confirmEarlyCancel(name, key) {
  const { holdsUntil } = await post("v1/cancel", { name, key, dryRun: true });
  if (!holdsUntil) return confirmCancel({ name, key }, `${name}, key ${key}`);
  confirmAction({
    title: "Cancel this message when it comes?",
    text: [
      h("p.mono.subject", `${name}, key ${key}`),
      h("p", "If a node reads it before ", clock(holdsUntil), ", it is recorded as cancelled, and sent only if you replay it."),
    ],
    label: "Cancel in advance",
    danger: true,
    async action() {
      const done = await post("v1/cancel", { name, key });
      if (!done.holdsUntil) return `It has just come. Cancelled ${deliveries(done.cancelled)}`;
      return done.maybeSent ? "It has just been read, so only its retries are cancelled" : "Cancelled in advance";
    },
  });
}

/**
 * For deliveries whose consumer is gone: asks which of the name's consumers is to get them.
 * @param {Selection} selection
 * @param {string} name
 */
export function redirectReplay(selection, name, { consumers }) {
  const candidates = consumers.filter((consumer) => gets(consumer, name));
  if (candidates.length === 0) {
    toast(`${name} has no consumer to replay to. Add one first.`, "neutral");
    return;
  }
  formDialog({
    title: "Replay to another consumer",
    content: [
      choiceField(
        "to",
        "Consumer",
        candidates.map((consumer) => [consumer, consumer.url]),
        {
          autofocus: true,
          hint: "The consumer that these were for is gone.",
        },
      ),
      checkField("skipDelivered", "Skip the messages that it has had", { value: true }),
      checkField("copy", "Copy them", {
        value: false,
        hint: "The old consumer's deliveries stay as they are. Otherwise they move.",
      }),
    ],
    label: "Count them",
    submit: ({ to, ...options }) => confirmReplay({ ...selection, ...options, toConsumer: to.id }, to.url),
  });
}

/** Asks which of a consumer's deliveries to replay, and then confirms with their count. */
export function chooseReplay({ id, messageName, names, url }) {
  const kinds = [
    [{ state: "dead" }, "Dead"],
    [{ state: "waiting" }, "Waiting"],
    [{ state: "waiting", reason: "scheduled" }, "Scheduled for later"],
    [{ state: "cancelled" }, "Cancelled"],
    [{ state: "delivered" }, "Delivered already"],
  ];
  formDialog({
    title: "Replay deliveries",
    content: [
      choiceField("kind", "Which deliveries", kinds, { autofocus: true }),
      fieldRow(timeField("since", "Sent from"), timeField("until", "Sent before")),
      h("p.hint", "Leave the times empty for all that the history has."),
    ],
    label: "Count them",
    submit: ({ kind, ...times }) => confirmReplay({ ...kind, ...times, name: names ? undefined : messageName, consumer: id }, url),
  });
}
