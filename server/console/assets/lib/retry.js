// When a message's retries happen. These are the rules of model.Retry, without its jitter.

/** Reads an entry of /v1/config/messages, with the defaults for what it leaves out. */
export function retryOf(entry) {
  const delay = entry.delayTime ?? 10;
  return {
    count: entry.useDelayRetry === false ? 0 : (entry.maxRetryCount ?? 3),
    delay,
    backoff: entry.backoff ?? 1,
    maxDelay: entry.maxDelayTime ?? Math.max(3600, delay),
  };
}

/** The seconds to wait after that many failures, from 1. */
export function waitAfter(retry, failures) {
  return retry.delay === 0 ? 0 : Math.min(retry.delay * retry.backoff ** (failures - 1), retry.maxDelay);
}

/** The seconds from the first failure to that retry. A sum in closed form, since there may be billions. */
export function timeOfRetry(retry, nth) {
  const { delay, backoff, maxDelay } = retry;
  if (backoff === 1 || delay === 0 || delay >= maxDelay) return nth * waitAfter(retry, 1);
  const growing = Math.min(nth, Math.ceil(Math.log(maxDelay / delay) / Math.log(backoff)));
  return (delay * (backoff ** growing - 1)) / (backoff - 1) + (nth - growing) * maxDelay;
}

/**
 * A consumer's retries, in the form of a message's entry: its own fields, and its name's for the rest.
 * @param {object} own the consumer's entry
 * @param {object} name the message's entry
 */
export function retryFieldsOf(own, name) {
  const isCutShort = own.delayTime != null && name.maxDelayTime != null && name.maxDelayTime < own.delayTime;
  return {
    maxRetryCount: own.maxRetryCount ?? (name.useDelayRetry === false ? 0 : name.maxRetryCount),
    delayTime: own.delayTime ?? name.delayTime,
    backoff: own.backoff ?? name.backoff,
    maxDelayTime: own.maxDelayTime ?? (isCutShort ? own.delayTime : name.maxDelayTime),
  };
}
