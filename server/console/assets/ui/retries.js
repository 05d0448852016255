// Shows when a message's retries would happen.

import { h } from "../lib/dom.js";
import { retryOf, timeOfRetry } from "../lib/retry.js";
import { duration } from "../lib/time.js";
import { counted, number } from "../lib/words.js";

const maxListed = 8;

/** One line, such as "3 retries over 30 s". */
export function retrySummary(entry) {
  const retry = retryOf(entry);
  if (retry.count === 0) return "No retries";
  const total = timeOfRetry(retry, retry.count);
  return `${counted(retry.count, "retry", "retries")} ${total ? `over ${duration(total)}` : "at once"}`;
}

/** The time of each retry, counted from the first failure. */
export function retryPreview(entry) {
  const retry = retryOf(entry);
  if (retry.count === 0) return h("p.hint", "No retries: the first failure makes the delivery dead.");
  if (retry.backoff < 1) return h("p.hint", "The backoff factor must be at least 1.");
  const listed = Array.from({ length: Math.min(retry.count, maxListed) }, (_, index) => index + 1);
  listed[listed.length - 1] = retry.count;
  const step = (nth) => [
    nth > maxListed && h("li.gap", "…"),
    h("li", h("span", `Retry ${number(nth)}`), h("strong", duration(timeOfRetry(retry, nth)))),
  ];
  return [
    h("ol.steps", listed.map(step)),
    h("p.hint", `${retrySummary(entry)} from the first failure, then dead. Jitter adds up to 10%.`),
  ];
}
