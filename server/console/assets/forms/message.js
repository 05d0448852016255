// The form for a row of MessageConfig.

import { get, path, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { retryCaps } from "../lib/limits.js";
import { gets } from "../lib/names.js";
import { patch } from "../lib/patch.js";
import { counted, sameName } from "../lib/words.js";
import { button } from "../ui/buttons.js";
import { confirmAction, formDialog } from "../ui/dialog.js";
import { areaField, checkField, choiceField, fieldRow, moreFields, numberField, remarks, textField } from "../ui/fields.js";
import { invalid } from "../ui/form.js";
import { retryPreview } from "../ui/retries.js";
import { deletionEffects } from "./queued.js";
import { createRow, hasProblem, loadRow, rowDialog, rowURL } from "./row.js";
import { subscribersField, teamFields } from "./team.js";

const urlOf = (name) => path`v1/config/messages/${name}`;

function retryFields(entry) {
  return [
    checkField("useDelayRetry", "Retry a failed delivery", { value: entry.useDelayRetry, byDefault: true }),
    numberField("maxRetryCount", "Retries", { value: entry.maxRetryCount, placeholder: 3 }),
    numberField("delayTime", "First wait (s)", { value: entry.delayTime, placeholder: 10 }),
    numberField("backoff", "Backoff factor", { value: entry.backoff, placeholder: 1, fraction: true }),
    numberField("maxDelayTime", "Longest wait (s)", { value: entry.maxDelayTime, placeholder: 3600 }),
  ];
}

function previewOf(fields) {
  try {
    return retryPreview(Object.fromEntries(fields.map((field) => [field.dataset.name, field.read()])));
  } catch (error) {
    if (error.code !== "invalid") throw error;
    return h("p.hint", "The retry times show here once the fields above are numbers.");
  }
}

const expiryField = (entry) =>
  numberField("expireAfter", "Expire after (s)", {
    value: entry.expireAfter,
    placeholder: "never",
    hint: "Later than this, a message is not sent but dead. For what is useless when late, such as a login code.",
  });

/** @type {(text: string) => ?Object<string, string>} */
function parseTags(text) {
  const tags = new Map();
  for (const [index, line] of text.split("\n").entries()) {
    if (!line.trim()) continue;
    const [, name, expression] = line.trim().match(/^([\w.-]+)\s*:(.+)$/) ?? [];
    if (!name) throw invalid("tags", `Line ${index + 1} is not of the form "name: expression".`);
    if (tags.has(name)) throw invalid("tags", `Line ${index + 1} repeats ${name}.`);
    tags.set(name, expression.trim());
  }
  return tags.size ? Object.fromEntries(tags) : null;
}

function tagsField({ tags }) {
  const line = ([name, expression]) => `${name}: ${expression.replace(/\s*\n\s*/g, " ")}`;
  return areaField("tags", "Tags", {
    // A cell that holds no object comes as its text.
    value: typeof tags === "string" ? tags : Object.entries(tags ?? {}).map(line).join("\n"),
    rows: 2,
    class: "mono",
    placeholder: "customer: body.customer.id",
    parse: parseTags,
    hint: 'Up to 5 lines of "name: expression". New messages can then be found and erased by these values.',
  });
}

function routingFields(entry) {
  const histories = [
    [null, "Every message"],
    ["failures", "Only messages that did not go through at once"],
  ];
  return moreFields(
    "Queue, order, history and tags",
    fieldRow(
      textField("exchangeName", "Exchange", { value: entry.exchangeName, placeholder: "main" }),
      textField("priority", "Priority", { value: entry.priority, placeholder: "default" }),
    ),
    textField("queueName", "Queue", {
      value: entry.queueName,
      hint: "If empty, it is the exchange, a dot and the priority.",
    }),
    checkField("ordered", "Deliver in order", {
      value: entry.ordered,
      hint: "Messages with the same order key go one at a time.",
    }),
    choiceField("history", "Keep in the history", histories, { value: entry.history }),
    numberField("retention", "Keep for (s)", {
      value: entry.retention,
      placeholder: "as the node does",
      hint: "Also for the messages that the history has already. Dead ones stay at least as long as the node keeps those.",
    }),
    tagsField(entry),
  );
}

const contractFields = (entry) =>
  moreFields(
    "Contract",
    areaField("bodySchema", "Body schema", {
      value: entry.bodySchema ?? "",
      rows: 8,
      placeholder: '{"type": "object", "required": ["order"]}',
      parse: (text) => text.trim() || null,
      hint: "A JSON Schema. A send that breaks it is refused, and a waiting message that breaks it will be dead.",
    }),
  );

function messageForm(entry, name) {
  const retries = retryFields(entry);
  const preview = h("div.preview", { "aria-live": "polite" });
  const caps = remarks(retries.slice(1), retryCaps);
  return {
    content: [
      [name, retries[0], fieldRow(retries.slice(1)), caps.element, preview, expiryField(entry)],
      routingFields(entry),
      contractFields(entry),
      teamFields(entry, "Team and subscribers", subscribersField(entry)),
    ],
    onEdit() {
      caps.update();
      patch(preview, previewOf(retries));
    },
  };
}

const nameField = (value) =>
  textField("messageName", "Name", {
    value,
    required: true,
    autofocus: true,
    placeholder: "order.created",
    hint: "What senders send, and consumers subscribe to.",
  });

export function newMessage(name) {
  formDialog({
    title: "New message",
    ...messageForm({}, nameField(name)),
    label: "Create message",
    async submit(values) {
      const taken = invalid("messageName", "There is a message with this name already.");
      await createRow(urlOf(values.messageName), values, taken);
      return `Created ${values.messageName}`;
    },
  });
}

export async function editMessage(id) {
  const row = await loadRow("MessageConfig", id);
  const { entry, status } = row;
  const ignored = hasProblem(row, "MessageName");
  // Renaming would cut a name's consumers off. One that has none may be misspelt.
  const renamable = ignored || !status.consumers.some((consumer) => gets(consumer, entry.messageName));
  rowDialog(row, {
    title: ignored ? `Edit row ${id} of MessageConfig` : `Edit ${entry.messageName}`,
    ...messageForm(entry, renamable && nameField(entry.messageName)),
    extra: () => button("Delete…", () => (ignored ? confirmDeleteRow(id) : confirmDelete(entry.messageName)), "danger"),
  });
}

function confirmDeleteRow(id) {
  confirmAction({
    title: `Delete row ${id} of MessageConfig?`,
    text: h("p", "jmsg ignores this row. All other rows stay."),
    label: "Delete row",
    danger: true,
    async action() {
      await write("DELETE", rowURL("MessageConfig", id));
      return `Deleted row ${id}`;
    },
  });
}

async function confirmDelete(name) {
  const consumers = (await get("v1/status")).consumers.filter(({ messageName }) => sameName(messageName, name));
  const schedules = (await get("v1/config")).schedules.filter(({ messageName }) => sameName(messageName, name));
  const andSchedules = schedules.length > 0 ? ` and ${counted(schedules.length, "schedule")}` : "";
  confirmAction({
    title: `Delete ${name}?`,
    text: [
      h("p", "Senders of this name are refused from now on. The history keeps what was sent."),
      h("p", `This deletes ${counted(consumers.length, "consumer")}${andSchedules} too.`),
      await deletionEffects(name),
    ],
    label: "Delete message",
    danger: true,
    async action() {
      await write("DELETE", urlOf(name));
      return `Deleted ${name}`;
    },
  });
}
