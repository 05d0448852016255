// The sections of the consumer's form in which it subscribes on its own terms.

import { h } from "../lib/dom.js";
import { retryCaps } from "../lib/limits.js";
import { retryFieldsOf } from "../lib/retry.js";
import { checkField, fieldGroup, fieldRow, moreFields, numberField, remarks, textField } from "../ui/fields.js";
import { retrySummary } from "../ui/retries.js";
import { masked } from "./row.js";

/**
 * How a consumer is retried, which may differ among a pattern's names.
 * @type {(entry: object, messages: object[]) => string[]}
 */
export const retrySummaries = (entry, messages) => [...new Set(messages.map((name) => retrySummary(retryFieldsOf(entry, name))))];

/**
 * Call update with the entries of the consumer's messages after each edit.
 * @param {object} entry
 */
export function retrySection(entry) {
  const inherited = (name, label, options) => numberField(name, label, { value: entry[name], placeholder: "as its name", ...options });
  const retries = [
    inherited("maxRetryCount", "Retries"),
    inherited("delayTime", "First wait (s)"),
    inherited("backoff", "Backoff factor", { fraction: true }),
    inherited("maxDelayTime", "Longest wait (s)"),
  ];
  const hold = checkField("holdOnDead", "Hold an order key behind a dead delivery", {
    value: entry.holdOnDead,
    hint: "The key's later messages wait until the dead one is replayed with success, or dismissed.",
  });
  let messages = [];
  const summary = remarks(retries, (values) => [
    ...(values.backoff !== null && values.backoff < 1 ? [] : retrySummaries(values, messages).slice(0, 3).map((line) => `${line}.`)),
    ...retryCaps(values),
  ]);
  const expiry = inherited("expireAfter", "Expire after (s)", { hint: "Later than this, a message is not sent but dead. 0 is never." });
  return {
    element: moreFields("Its own retries and expiry", fieldRow(retries), summary.element, expiry, hold),
    update(chosen) {
      messages = chosen;
      hold.hidden = !messages.some(({ ordered }) => ordered) && !entry.holdOnDead;
      summary.update();
    },
  };
}

export function batchSection(entry) {
  return moreFields(
    "Batches and pace",
    fieldRow(
      numberField("batchSize", "Messages in a request", {
        value: entry.batchSize,
        placeholder: "no batches",
        hint: "Up to 1,000. The body is then a list, which the consumer must expect.",
      }),
      numberField("batchWait", "Wait to fill it (s)", { value: entry.batchWait, placeholder: 1, fraction: true }),
    ),
    checkField("adaptive", "Adapt to the consumer", {
      value: entry.adaptive,
      hint: "Fewer requests at once while it refuses them or slows down, and more as it recovers.",
    }),
  );
}

export function oauthSection(entry) {
  const part = (name, label, options) => textField(name, label, { value: entry.oauth?.[name], class: "mono", ...options });
  return moreFields(
    "Login with OAuth",
    fieldGroup("oauth", "OAuth", [
      part("tokenUrl", "Token URL", { inputmode: "url", placeholder: "https://login.example.com/token" }),
      fieldRow(part("clientId", "Client ID"), part("clientSecret", "Client secret", { hint: entry.oauth && `${masked} keeps the stored one.` })),
      fieldRow(part("scopes", "Scopes", { placeholder: "optional" }), part("audience", "Audience", { placeholder: "optional" })),
      h("p.hint", "Each request carries a token from these client credentials. Empty all five to send none."),
    ]),
  );
}
