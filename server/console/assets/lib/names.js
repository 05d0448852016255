// Which names a consumer gets. For a row that is not saved yet, these are the rules of the package model.

import { sameName } from "./words.js";

/** @typedef {{messageName: string, names?: string[]}} Subscriber a consumer as the status has it */

/** @type {(consumer: Subscriber) => string[]} */
export const namesOf = (consumer) => consumer.names ?? [consumer.messageName];

/** @type {(consumer: Subscriber, name: string) => boolean} */
export const gets = (consumer, name) => namesOf(consumer).some((own) => sameName(own, name));

const ownPrefix = "jmsg.";

/** jmsg's own events, as if they had rows. */
const events = ["jmsg.delivery.dead", "jmsg.consumer.down", "jmsg.consumer.up", "jmsg.config.invalid"].map((messageName) => ({
  messageName,
  maxRetryCount: 12,
  delayTime: 5,
  backoff: 2,
  maxDelayTime: 600,
}));

/** @type {(messages: {messageName: string}[]) => {messageName: string}[]} */
export const withEvents = (messages) => [
  ...messages,
  ...events.filter((event) => !messages.some(({ messageName }) => sameName(messageName, event.messageName))),
];

function matches(pattern, name) {
  const [first, ...parts] = pattern.split("*");
  const last = parts.pop();
  if (last === undefined || !name.startsWith(first) || pattern.startsWith(ownPrefix) !== name.startsWith(ownPrefix)) return false;
  let at = first.length;
  for (const part of parts) {
    const found = name.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return name.slice(at).endsWith(last);
}

/**
 * The entries of the messages that a name or a pattern stands for.
 * @template {{messageName: string}} Entry
 * @param {string} typed
 * @param {Entry[]} messages
 * @returns {Entry[]}
 */
export function messagesMatching(typed, messages) {
  const named = withEvents(messages).filter(({ messageName }) => messageName);
  const exact = named.filter(({ messageName }) => sameName(messageName, typed));
  return exact.length ? exact : named.filter(({ messageName }) => matches(typed.trim().toLowerCase(), messageName.toLowerCase()));
}

/** @type {(names: string[]) => string} such as "a, b, c and 4 more" */
export function someNames(names, shown = 5) {
  return names.slice(0, shown).join(", ") + (names.length > shown ? ` and ${names.length - shown} more` : "");
}
