// Why a limit that is saved does not count in full. These are the rules of the package model, and of the relay.

import { number, sameName } from "./words.js";

const defaultPrefetch = 256;
const maxPrefetch = 2000;
const defaultAtOnce = 16;

/** @type {(qos: ?number) => number} */
const prefetchOf = (qos) => Math.min(qos ?? defaultPrefetch, maxPrefetch) || maxPrefetch;

/**
 * @param {{qos?: ?number, parallelCount?: ?number}} setting
 * @returns {string[]} a sentence for each limit that is capped
 */
export function queueCaps({ qos, parallelCount }) {
  const prefetch = prefetchOf(qos);
  const atOnce = parallelCount ?? defaultAtOnce;
  return [
    qos != null && qos !== prefetch && `A prefetch of ${number(qos)} counts as ${number(prefetch)}, which is the most.`,
    atOnce > prefetch && `${number(atOnce)} at once counts as ${number(prefetch)}, because a node takes no more than the prefetch.`,
  ].filter(Boolean);
}

/**
 * @param {{id?: number, messageName: string, url: string, maxParallel?: ?number, rateLimit?: ?number}} entry
 * @param {{name: string, qos: number, messages: string[]}[]} queues
 * @param {object[]} consumers the entries of all consumers
 * @returns {string[]} a sentence for each limit that is capped
 */
export function consumerCaps(entry, queues, consumers) {
  const queue = queues.find(({ messages }) => messages.some((name) => sameName(name, entry.messageName)));
  const sharing = consumers.filter(({ id, url }) => id !== entry.id && url === entry.url);
  const lowerAt = (field, unit) => {
    const [lowest] = sharing.filter((other) => other[field] > 0).sort((a, b) => a[field] - b[field]);
    return (
      lowest?.[field] < (entry[field] ?? Infinity) &&
      `Consumer ${lowest.id} has the same URL, so its lower limit of ${lowest[field]} ${unit} counts here too.`
    );
  };
  return [
    entry.maxParallel > queue?.qos &&
      `${number(entry.maxParallel)} at once counts as ${number(queue.qos)}, which is the prefetch of the queue ${queue.name}.`,
    lowerAt("maxParallel", "at once"),
    lowerAt("rateLimit", "a second"),
  ].filter(Boolean);
}

/**
 * @param {{delayTime: ?number, maxDelayTime: ?number}} entry
 * @returns {string[]} a sentence if the first wait is capped
 */
export function retryCaps({ delayTime, maxDelayTime }) {
  if (maxDelayTime === null || !(delayTime > maxDelayTime)) return [];
  return [`A first wait of ${number(delayTime)} s counts as ${number(maxDelayTime)} s, which is the longest wait.`];
}
