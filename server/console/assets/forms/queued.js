// What is still on its way to a name or a consumer, in the words of a dialog.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { namesOf } from "../lib/names.js";
import { isAdmin, seesAllTeams } from "../lib/viewer.js";
import { counted, deliveries, sameName } from "../lib/words.js";

/**
 * Says how many of a name's messages no node has read yet, or "" if there are none.
 * The broker counts a queue as a whole, so for a shared one that is an upper bound.
 * @param {{queues: {name: string, depth: ?number, held: boolean, messages: string[]}[]}} status
 * @param {string} name
 */
function inQueue({ queues }, name) {
  const queue = queues.find(({ messages }) => messages.some((other) => sameName(other, name)));
  if (!queue || queue.depth === 0) return "";
  const place = `the ${queue.held ? "held " : ""}queue ${queue.name}`;
  if (queue.depth === null) return `An unknown number of messages is still in ${place}`;
  const count = `${counted(queue.depth, "message")} ${queue.depth === 1 ? "is" : "are"} still in ${place}`;
  if (!seesAllTeams()) return `Up to ${count}, which other teams' names may share`;
  return queue.messages.length > 1 ? `Up to ${count}, which other names share` : count;
}

/**
 * inQueue for all the names of a consumer, which is undefined if its row does not count.
 * @param {import("../lib/names.js").Subscriber} [consumer]
 */
export function inQueuesOf(status, consumer) {
  return [...new Set((consumer ? namesOf(consumer) : []).map((name) => inQueue(status, name)))].filter(Boolean).join(". ");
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
  const own = status.consumers.find(({ id }) => id === consumerID);
  const queued = own ? inQueuesOf(status, own) : inQueue(status, name);
  const others = new Set(status.consumers.filter((other) => other !== own).flatMap(namesOf));
  const kept = consumerID ? (own ? namesOf(own) : [name]).map((one) => others.has(one)) : [false];
  const dead = "will be dead once they are read, and can then be replayed.";
  const someKept = kept.includes(true) ? `Those that no other consumer gets ${dead}` : `They ${dead}`;
  const fate = kept.includes(false) ? someKept : "Only the other consumers will get them.";
  return [
    queued && h("p", `${queued}. ${fate}`),
    waiting > 0 &&
      h(
        "p",
        `${deliveries(waiting, "waiting")} will be dead after a minute, ` +
          "unless a consumer with the same name and URL is added by then.",
      ),
    !queued && waiting === 0 && h("p", "Nothing is waiting for it, or in its queue."),
    !isAdmin() && (queued || !consumerID) && h("p.muted", "This leaves out the consumers of other teams, and their deliveries."),
  ];
}
