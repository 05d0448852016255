// Numbers, sizes and the API's closed lists, in plain words.

export const number = (value) => value.toLocaleString("en-US");

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export const deliveries = (count, state = "") =>
  counted(count, `${state} delivery`.trim(), `${state} deliveries`.trim());

export const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

/** At most five characters, for a badge or an axis. */
export const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;

export function size(bytes) {
  if (bytes < 1024) return `${bytes}\u00a0B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)}\u00a0KiB` : `${(bytes / 1024 ** 2).toFixed(1)}\u00a0MiB`;
}

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Names match without regard to letter case and surrounding spaces. */
export const sameName = (a, b) => a.trim().toLowerCase() === b.trim().toLowerCase();

const hostAndPath = (url) => url.replace(/^(https?|h2c):\/\/([^/@]*@)?/i, "").replace(/\?.*/, "");

const parametersOf = (url) => url.match(/\?(.*)/)?.[1].split("&") ?? [];

/** @type {Map<string, string[]>} The consumers' URLs, by their host and path. */
let similarURLs = new Map();

/** @type {Map<number, string | undefined>} The consumers' labels, by their IDs. */
let labels = new Map();

/** @param {{id: number, url: string, label?: string}[]} consumers those that shortURL must tell apart */
export function noteConsumers(consumers) {
  labels = new Map(consumers.map(({ id, label }) => [id, label]));
  similarURLs = Map.groupBy(new Set(consumers.map(({ url }) => url)), hostAndPath);
}

/**
 * A consumer's URL where there is little room, after its label if it has one.
 * @type {(url: string, consumerId?: number) => string}
 */
export const shortURL = (url, consumerId) => [labels.get(consumerId), shortened(url)].filter(Boolean).join(" · ");

/** A URL's host and path, and of the rest what tells it from the other consumers'. */
function shortened(url) {
  const others = similarURLs.get(hostAndPath(url))?.filter((other) => other !== url) ?? [];
  if (others.length === 0) return hostAndPath(url);
  const query = parametersOf(url).toSorted().join("&");
  if (others.some((other) => parametersOf(other).toSorted().join("&") === query)) return url;
  const own = parametersOf(url).filter((part) => !others.every((other) => parametersOf(other).includes(part)));
  return [hostAndPath(url), own.join("&")].filter(Boolean).join("?");
}

const reasons = {
  retry: "Waits for a retry",
  scheduled: "Scheduled for later",
  replay: "Waits for its replay",
  order: "Waits for an earlier message of its order key",
  busy: "Waits for a free slot",
  paused: "The consumer is paused",
  rate_limit: "Held back by the rate limit",
  breaker_open: "The consumer is down, so the breaker is open",
  retry_after: "The consumer asked for a pause",
  queue_held: "The queue is held",
  bad_config: "Waits until a row of the configuration is mended",
  no_connection: "No connection",
  timeout: "No answer in time",
  bad_status: "Answered with an error",
  rejected: "The answer failed the success test, or did not take it from its batch",
  denied: "The address is one that jmsg may not call",
  no_retry_status: "Answered with a status that is never retried",
  filter_error: "The filter could not be evaluated",
  transform_error: "The transform could not be evaluated",
  invalid_body: "The body breaks its name's schema",
  expired: "Its time ran out before it was delivered",
  filtered: "Left out by the filter",
  consumer_removed: "The consumer was removed",
  no_consumers: "The message had no consumers",
  unknown_message: "The name was not configured",
  unreadable: "The message could not be understood",
  cancelled: "Cancelled by an operator",
};

/** Says why a delivery waits or is dead. */
export const reasonText = (reason) => reasons[reason] ?? reason;
