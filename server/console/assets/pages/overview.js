// The overview: what needs attention, the last hour's charts, the consumers and the nodes.

import { sendTest } from "../forms/send.js";
import { get } from "../lib/api.js";
import { ownedNames } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { actsAnywhereAs, seesAllTeams, teamsAs } from "../lib/viewer.js";
import { capitalized, counted, number } from "../lib/words.js";
import { button } from "../ui/buttons.js";
import { chart } from "../ui/chart.js";
import { byUrgency, consumerTable } from "../ui/consumers.js";
import { callout, card, heading, link } from "../ui/parts.js";
import { attention } from "./attention.js";
import { nodeCards } from "./nodes.js";
import { firstSteps } from "./welcome.js";

const maxConsumers = 8;

export function overviewPage() {
  return { title: "Overview", load, render };
}

async function load() {
  // What needs attention must show even if the charts cannot.
  const [rates, dead, latest, names] = await Promise.all([
    get("v1/rates").catch((error) => ({ points: [], error })),
    get("v1/dead"),
    get("v1/messages", { limit: 1 }),
    get("v1/config/messages", { limit: seesAllTeams() ? 1 : null }),
  ]);
  const hasSent = latest.items.length > 0 || rates.points.some(({ sent, delivered }) => sent + delivered > 0);
  return { rates, dead: dead.items, hasSent, firstName: ownedNames("viewer", names.items)[0] };
}

function render({ rates, dead, hasSent, firstName }, status) {
  const isNew = !hasSent && status.consumers.length <= 1;
  const backEnds = status.broker.kind === "embedded" ? "the embedded broker and SQLite" : "RabbitMQ and MySQL";
  const installation = status.lostNodes ? `${counted(status.nodes.length, "node")} on ${backEnds}` : `On ${backEnds}`;
  const about = seesAllTeams() ? installation : `The names and consumers of ${teamsAs("viewer").join(" and ")}`;
  const maySend = actsAnywhereAs("sender") && !isNew;
  return [
    heading({ title: "Overview", about, actions: maySend && button("Send a test", () => sendTest()) }),
    attention(status, dead, { quiet: isNew }),
    isNew ? firstSteps(firstName, status.consumers[0]) : [charts(rates), consumers(status.consumers)],
    seesAllTeams() && nodeCards(status),
  ];
}

function charts({ points, stepSeconds, error }) {
  if (error) return callout("warn", "The charts could not be loaded", capitalized(error.message));
  const unit = stepSeconds === 60 ? "per minute" : `per ${stepSeconds} s`;
  const traffic = [
    { field: "sent", label: "Sent", tone: "info" },
    { field: "delivered", label: "Delivered", tone: "good" },
  ];
  const failures = [
    { field: "failed", label: "Failed attempts", tone: "warn" },
    { field: "dead", label: "Dead", tone: "bad" },
  ];
  return (
    points.length > 1 &&
    h(
      "div.charts",
      chart({ title: "Rates", unit, points, series: traffic }),
      chart({ title: "Backlog", points, level: true, series: [{ field: "waiting", label: "Waiting", tone: "warn" }] }),
      chart({ title: "Failures", unit, points, shape: "bars", series: failures }),
    )
  );
}

function consumers(all) {
  const more = link("#/consumers", all.length > maxConsumers ? `All ${number(all.length)}` : "Details");
  return all.length > 0 && card("Consumers", consumerTable(byUrgency(all).slice(0, maxConsumers)), more);
}
