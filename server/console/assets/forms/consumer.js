// The form for a row of MessageConsumersConfig, and pausing one.

import { get, path, post, write } from "../lib/api.js";
import { maySubscribe, readConfig } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { consumerCaps } from "../lib/limits.js";
import { refresh } from "../lib/live.js";
import { messagesMatching, someNames, withEvents } from "../lib/names.js";
import { go, links } from "../lib/router.js";
import { sameName } from "../lib/words.js";
import { button, teamButton } from "../ui/buttons.js";
import { confirmAction, formDialog } from "../ui/dialog.js";
import {
  areaField,
  checkField,
  choiceField,
  fieldRow,
  moreFields,
  numberField,
  remarks,
  textField,
} from "../ui/fields.js";
import { invalid } from "../ui/form.js";
import { toast } from "../ui/toast.js";
import { newMessage } from "./message.js";
import { deletionEffects } from "./queued.js";
import { hasProblem, loadRow, masked, rowDialog } from "./row.js";
import { teamFields } from "./team.js";
import { batchSection, oauthSection, retrySection } from "./terms.js";
import { trialFields } from "./trial.js";

export const consumerURL = (id) => path`v1/config/consumers/${id}`;

function parseHeaders(text) {
  const headers = new Map();
  for (const [index, line] of text.split("\n").entries()) {
    if (!line.trim()) continue;
    const [, name, value] = line.match(/^\s*([^\s:]+)\s*:(.*)$/) ?? [];
    if (!name) throw invalid("headers", `Line ${index + 1} is not of the form "Name: value".`);
    if (headers.has(name)) throw invalid("headers", `Line ${index + 1} repeats ${name}.`);
    headers.set(name, value.trim());
  }
  return headers.size ? Object.fromEntries(headers) : null;
}

function limitFields(entry) {
  return [
    numberField("timeOut", "Timeout (s)", { value: entry.timeOut, placeholder: 10 }),
    numberField("maxParallel", "At once", { value: entry.maxParallel, placeholder: "as its queue" }),
    numberField("rateLimit", "Per second", { value: entry.rateLimit, placeholder: "no limit", fraction: true }),
  ];
}

function ruleFields(entry) {
  return moreFields(
    "Filter and failures",
    textField("filter", "Filter", {
      value: entry.filter,
      class: "mono",
      hint: "Deliver only if this is true, such as body.total > 100. It sees name, meta and body.",
    }),
    textField("successWhen", "Success when", {
      value: entry.successWhen,
      class: "mono",
      hint: "For a service that answers 200 to everything, such as body.code == 0.",
    }),
    fieldRow(
      textField("noRetryStatus", "Never retry", { value: entry.noRetryStatus, hint: "Statuses, such as 400,422." }),
      numberField("breakAfter", "Break after", {
        value: entry.breakAfter,
        placeholder: 20,
        hint: "Messages in a row that find it down. 0 is never.",
      }),
    ),
    checkField("paused", "Paused", { value: entry.paused, hint: "Deliveries wait, and spend no attempts." }),
  );
}

function requestFields(entry) {
  const headers = Object.entries(entry.headers ?? {})
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n");
  return moreFields(
    "Headers, signing and format",
    areaField("headers", "Headers", {
      value: headers,
      rows: 2,
      parse: parseHeaders,
      hint: `One "Name: value" a line. ${masked} keeps a stored value, and \${secret:NAME} stands for a file in secrets-dir.`,
    }),
    textField("secret", "Signing secret", {
      value: entry.secret,
      class: "mono",
      hint: `Standard Webhooks secrets (whsec_…) or \${secret:NAME}, separated by spaces. ${masked} keeps the stored ones.`,
    }),
    choiceField(
      "format",
      "Format",
      [
        [null, "The body as it was sent"],
        ["cloudevents", "CloudEvents 1.0, binary mode"],
      ],
      { value: entry.format },
    ),
  );
}

function nameField({ messages }, value) {
  const names = messages.map(({ messageName }) => messageName).filter(Boolean);
  return textField("messageName", "Message", {
    value: value ?? (names.length === 1 ? names[0] : ""),
    required: true,
    autofocus: value === undefined && names.length > 1,
    suggestions: [...names.sort(), "jmsg.*", ...withEvents([]).map(({ messageName }) => messageName)],
    hint: "A name, or a pattern such as order.* for all that match, also later ones. jmsg.* gets jmsg's own alerts.",
  });
}

function patternRemarks({ messageName }, { messages }) {
  const names = messagesMatching(messageName, messages).map((message) => message.messageName);
  if (!messageName.includes("*") || sameName(names[0] ?? "", messageName)) return [];
  return [names.length ? `Matches ${someNames(names)}.` : "Matches no name yet."];
}

function transformField(entry) {
  return areaField("transform", "Transform", {
    value: entry.transform ?? "",
    rows: 3,
    class: "mono",
    placeholder: '{text: "Order " + string(body.order)}',
    parse: (text) => text.trim() || null,
    hint: "Its value is sent as the JSON body. It sees name, meta and body. If empty, the body goes as it was sent.",
  });
}

function consumerForm(entry, name, config, { queues }) {
  const url = textField("url", "URL", {
    value: entry.url,
    required: true,
    autofocus: true,
    class: "mono",
    inputmode: "url",
    placeholder: "https://billing.example.com/orders",
    hint: entry.id
      ? "Waiting deliveries follow a changed URL. Dead ones go there when you replay them."
      : "Gets a POST for each message. Any 2xx answer is a success.",
  });
  const label = textField("label", "Label", {
    value: entry.label,
    placeholder: "optional",
    hint: "Shown beside the URL, also in metrics and the audit log. jmsg apply finds the row by it.",
  });
  const limits = limitFields(entry);
  const caps = remarks([name, url, ...limits].filter(Boolean), (values) =>
    consumerCaps({ ...entry, ...values }, queues, config.consumers),
  );
  const matched = name && remarks([name], (values) => patternRemarks(values, config));
  const [retries, trial] = [retrySection(entry), trialFields(entry.id)];
  return {
    content: [
      [name, matched && matched.element, url, fieldRow(limits), caps.element, label],
      ruleFields(entry),
      moreFields("Transform, and try before saving", transformField(entry), trial.content),
      retries.element,
      batchSection(entry),
      requestFields(entry),
      oauthSection(entry),
      teamFields(entry),
    ],
    onEdit() {
      if (matched) matched.update();
      caps.update();
      const messages = messagesMatching(name ? name.querySelector("input").value : entry.messageName, config.messages);
      retries.update(messages);
      trial.update(messages);
    },
  };
}

/** Someone who sees all teams' names is offered only those that admit a team of theirs. */
async function readOffered() {
  const config = await readConfig();
  return { ...config, messages: config.messages.filter(maySubscribe) };
}

export async function newConsumer(messageName) {
  const [config, status] = await Promise.all([readOffered(), get("v1/status")]);
  if (!config.messages.some((entry) => entry.messageName)) {
    toast("A consumer subscribes to a message, so create one first.", "neutral");
    newMessage();
    return;
  }
  formDialog({
    title: "New consumer",
    ...consumerForm({}, nameField(config, messageName), config, status),
    label: "Add consumer",
    async submit(values) {
      go(links.consumer((await post("v1/config/consumers", values)).id));
      return "Added the consumer";
    },
  });
}

export async function editConsumer(id) {
  const [row, config] = await Promise.all([loadRow("MessageConsumersConfig", id), readOffered()]);
  const { entry } = row;
  const isPattern = row.status.consumers.some((consumer) => consumer.id === entry.id && consumer.names);
  const name = (isPattern || hasProblem(row, "MessageName")) && nameField(config, entry.messageName);
  rowDialog(row, {
    title: name ? `Edit consumer ${id}` : `Edit consumer ${id} of ${entry.messageName}`,
    ...consumerForm(entry, name, config, row.status),
    extra: () => button("Delete…", () => confirmDelete(entry), "danger"),
  });
}

async function confirmDelete({ id, url, messageName }) {
  confirmAction({
    title: "Delete this consumer?",
    text: [h("p.mono.subject", url), h("p", `It gets no more ${messageName || "messages"}.`), await deletionEffects(messageName, id)],
    label: "Delete consumer",
    danger: true,
    async action() {
      await write("DELETE", consumerURL(id));
      go("#/consumers");
      return "Deleted the consumer";
    },
  });
}

export function pauseButton({ id, paused, team }, style) {
  const toggle = async () => {
    await write("PATCH", consumerURL(id), { paused: !paused });
    toast(paused ? "Resumed" : "Paused. Its deliveries wait until you resume it.");
    await refresh();
  };
  return teamButton(team, paused ? "Resume" : "Pause", toggle, style, "pause");
}
