// Replay and cancel. Each counts with a dry run, and shows that count before anything happens.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { deliveries, sameName } from "../lib/words.js";
import { confirmAction, formDialog } from "../ui/dialog.js";
import { choiceField, fieldRow, timeField } from "../ui/fields.js";
import { toast } from "../ui/toast.js";

const replayTerms = {
  dead: { verb: "Replay", effect: "Each is sent again now, with a fresh set of retries." },
  cancelled: { verb: "Replay", effect: "Each is sent after all, with a fresh set of retries." },
  waiting: {
    verb: "Retry",
    effect: "Each becomes due now, with a fresh set of retries. A paused consumer or an open breaker still holds it.",
  },
  delivered: {
    verb: "Resend",
    effect: "The consumer has taken each already, and gets it again with the same ID, marked as a replay.",
    danger: true,
  },
};

/** The selection is that of POST /v1/replay. The target says in words where the deliveries go. */
export async function confirmReplay({ state = "dead", ...filters }, target) {
  const selection = { state, ...filters };
  const { replayed } = await post("v1/replay", { ...selection, dryRun: true });
  if (replayed === 0) {
    toast(`No ${state} delivery can be replayed here.`, "neutral");
    return;
  }
  const { verb, effect, danger } = replayTerms[state];
  confirmAction({
    title: `${verb} ${deliveries(replayed, state)}?`,
    text: [h("p.mono.subject", target), h("p", effect)],
    label: `${verb} ${deliveries(replayed)}`,
    danger,
    action: async () => `Replayed ${deliveries((await post("v1/replay", selection)).replayed)}`,
  });
}

export async function confirmCancel(selection, target) {
  const { cancelled } = await post("v1/cancel", { ...selection, dryRun: true });
  if (cancelled === 0) {
    toast("No waiting delivery can be cancelled here.", "neutral");
    return;
  }
  confirmAction({
    title: `Cancel ${deliveries(cancelled, "waiting")}?`,
    text: [
      h("p.mono.subject", target),
      h("p", "Each stays in the history as cancelled, and is sent only if you replay it."),
    ],
    label: `Cancel ${deliveries(cancelled)}`,
    danger: true,
    action: async () => `Cancelled ${deliveries((await post("v1/cancel", selection)).cancelled)}`,
  });
}

/** For deliveries whose consumer is gone: asks which of the name's consumers is to get them. */
export function redirectReplay(selection, name, { consumers }) {
  const candidates = consumers.filter(({ messageName }) => sameName(messageName, name));
  if (candidates.length === 0) {
    toast(`${name} has no consumer to replay to. Add one first.`, "neutral");
    return;
  }
  formDialog({
    title: "Replay to another consumer",
    content: choiceField(
      "to",
      "Consumer",
      candidates.map((consumer) => [consumer, consumer.url]),
      {
        autofocus: true,
        hint: "The consumer that these were for is gone.",
      },
    ),
    label: "Count them",
    submit: ({ to }) => confirmReplay({ ...selection, toConsumer: to.id }, to.url),
  });
}

/** Asks which of a consumer's deliveries to replay, and then confirms with their count. */
export function chooseReplay({ id, messageName, url }) {
  const states = [
    ["dead", "Dead"],
    ["waiting", "Waiting"],
    ["cancelled", "Cancelled"],
    ["delivered", "Delivered already"],
  ];
  formDialog({
    title: "Replay deliveries",
    content: [
      choiceField("state", "Which deliveries", states, { autofocus: true }),
      fieldRow(timeField("since", "Sent from"), timeField("until", "Sent before")),
      h("p.hint", "Leave the times empty for all that the history has."),
    ],
    label: "Count them",
    submit: (filters) => confirmReplay({ ...filters, name: messageName, consumer: id }, url),
  });
}
