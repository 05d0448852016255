// Erasure. It counts with a dry run, and shows that count before anything happens.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, deliveries } from "../lib/words.js";
import { confirmAction } from "../ui/dialog.js";
import { callout } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

/**
 * @param {{id?: string, tag?: string, name?: string, since?: string, until?: string}} selection What POST /v1/erase takes.
 * @param {string} target Says in words which messages these are.
 */
export async function confirmErase(selection, target) {
  const { erased, cancelled, running } = await post("v1/erase", { ...selection, dryRun: true });
  if (erased === 0) {
    toast("No message can be erased here.", "neutral");
    return;
  }
  confirmAction({
    title: `Erase ${counted(erased, "message")}?`,
    text: [
      h("p.mono.subject", target),
      h("p", "Bodies, meta, tags, keys and kept answers are removed for good. IDs and outcomes stay, and nothing can be replayed."),
      cancelled > 0 && h("p", `This cancels ${deliveries(cancelled, "waiting")}.`),
      running > 0 && callout("warn", `Being sent now: ${deliveries(running)}`, "The consumer may take them all the same."),
      h("p.muted", "Copies in queues, spools and backups are not reached."),
    ],
    label: `Erase ${counted(erased, "message")}`,
    danger: true,
    action: async () => `Erased ${counted((await post("v1/erase", selection)).erased, "message")}`,
  });
}
