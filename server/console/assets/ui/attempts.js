// A delivery's attempts: as a timeline, and the latest in one line.

import { h } from "../lib/dom.js";
import { clock, milliseconds, relative } from "../lib/time.js";
import { capitalized, reasonText } from "../lib/words.js";
import { muted } from "./parts.js";

const outcome = ({ status, error }) => capitalized(error) || `Answered ${status}`;

const succeeded = ({ status, error }) => !error && status >= 200 && status < 300;

/** What went wrong the last time, or "" if nothing did. */
export function lastFailure({ attempts }) {
  const last = attempts.at(-1);
  return last && !succeeded(last) ? outcome(last) : "";
}

/** Why a delivery stands where it does. */
export function explanation(delivery) {
  const { state, reason, nextAt, attempts } = delivery;
  if (state === "running") return "A request is open";
  if (state === "delivered") return attempts.length ? ["Delivered at ", clock(attempts.at(-1).at)] : "Delivered";
  if (state === "cancelled" && reason !== "cancelled" && reason !== "filtered")
    return `Dismissed by an operator. It was dead: ${reasonText(reason).toLowerCase()}`;
  const due = state === "waiting" && nextAt && ["retry", "scheduled", "retry_after"].includes(reason);
  return [reasonText(reason) || "Waits for its turn", due && ["; due ", relative(nextAt)]];
}

function attemptStep(attempt) {
  return h(
    "li",
    { class: succeeded(attempt) ? "good" : "bad" },
    h(
      "div.step",
      clock(attempt.at),
      h("span.grow", outcome(attempt)),
      // A cancel notes a request whose end no node has seen.
      attempt.node && muted(`${milliseconds(attempt.durationMs)} · ${attempt.node}`),
    ),
    attempt.response && h("pre.response", { tabindex: 0 }, attempt.response),
  );
}

export function timeline(delivery) {
  const { attempts, state, nextAt } = delivery;
  const next = state === "waiting" && nextAt && h("li.ahead", h("div.step", clock(nextAt), muted("Due")));
  return (attempts.length > 0 || next) && h("ol.timeline", attempts.map(attemptStep), next);
}
