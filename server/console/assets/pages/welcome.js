// What an empty installation shows: how to send the first message, by hand or from a terminal.

import { newConsumer } from "../forms/consumer.js";
import { newMessage } from "../forms/message.js";
import { sendTest } from "../forms/send.js";
import { h } from "../lib/dom.js";
import { namesOf } from "../lib/names.js";
import { viewer } from "../lib/viewer.js";
import { editorButton } from "../ui/buttons.js";
import { icon } from "../ui/icons.js";
import { card, snippet } from "../ui/parts.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(method, route, body) {
  const parts = [
    `curl -X ${method} ${quoted(new URL(route, location.href).href)}`,
    !viewer.open && '-H "Authorization: Bearer $JMSG_TOKEN"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(body))}`,
  ];
  return parts.filter(Boolean).join(" \\\n  ");
}

export function firstSteps(firstName, firstConsumer) {
  const name = (firstConsumer && namesOf(firstConsumer)[0]) ?? firstName ?? "order.created";
  const steps = [
    {
      title: "Name a message",
      text: "A name is what senders send, and what consumers subscribe to.",
      done: firstName !== undefined,
      label: "New message",
      action: () => newMessage(),
      command: curl("PUT", `v1/config/messages/${encodeURIComponent(name)}`, {}),
    },
    {
      title: "Add a consumer",
      text: "A URL that gets a POST for each message, and retries while it fails.",
      done: Boolean(firstConsumer),
      label: "New consumer",
      action: () => newConsumer(name),
      command: curl("POST", "v1/config/consumers", { messageName: name, url: "http://localhost:8080/orders" }),
    },
    {
      title: "Send it",
      text: "The body is any bytes. The message's page then shows each attempt.",
      label: "Send a test",
      action: () => sendTest(name),
      command: curl("POST", `v1/send/${encodeURIComponent(name)}`, { order: 42 }),
    },
  ];
  const current = steps.find(({ done }) => !done);
  const item = (step, index) =>
    h(
      "li",
      { class: step.done ? "done" : step === current && "current" },
      h("span.mark", step.done ? icon("check") : index + 1),
      h(
        "div.what",
        h("h3", step.title),
        h("p.muted", step.done ? "Done." : step.text),
        step === current && editorButton(step.label, step.action, "primary"),
      ),
      !step.done && snippet(step.command),
    );
  return card("Send your first message", h("ol.first-steps", steps.map(item)));
}
