// What is still on its way to a name or a consumer, in the words of a dialog.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, deliveries, sameName } from "../lib/words.js";

/**
 * Says how many of a name's messages no node has read yet, or "" if there are none.
 * The broker counts a queue as a whole, so for a shared one that is an upper bound.
 * @param {{queues: {name: string, depth: ?number, held: boolean, messages: string[]}[]}} status
 * @param {string} name
 */
export function inQueue({ queues }, name) {
  const queue = queues.find(({ messages }) => messages.some((other) => sameName(other, name)));
  if (!queue || queue.depth === 0) return "";
  const place = `the ${queue.held ? "held " : ""}queue ${queue.name}`;
  if (queue.depth === null) return `An unknown number of messages is still in ${place}`;
  const count = `${counted(queue.depth, "message")} ${queue.depth === 1 ? "is" : "are"} still in ${place}`;
  return queue.messages.length > 1 ? `Up to ${count}, which other names share` : count;
}

/**
 * The paragraphs that say what a deletion does to the messages under way.
 * @param {string} name
 * @param {number} [consumerID] Without it, the name is deleted with all its consumers.
 */
export async function deletionEffects(name, consumerID) {
  const selection = consumerID ? { consumer: consumerID } : { name };
  // A row without a name has never had a delivery.
  if (!name.trim()) return [];
  // The counts in the status can be old, and a cancel's dry run counts the same deliveries now.
  const [status, { cancelled: waiting }] = await Promise.all([
    get("v1/status"),
    post("v1/cancel", { ...selection, alsoRunning: true, dryRun: true }),
  ]);
  const queued = inQueue(status, name);
  const othersStay =
    consumerID && status.consumers.some(({ id, messageName }) => id !== consumerID && sameName(messageName, name));
  const fate = othersStay
    ? "Only the other consumers will get them."
    : "They will be dead once they are read, and can then be replayed.";
  return [
    queued && h("p", `${queued}. ${fate}`),
    waiting > 0 &&
      h(
        "p",
        `${deliveries(waiting, "waiting")} will be dead after a minute, ` +
          "unless a consumer with the same name and URL is added by then.",
      ),
    !queued && waiting === 0 && h("p", "Nothing is waiting for it, or in its queue."),
  ];
}
