// The form for a row of MessageConfig.

import { get, nullIf, path, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { patch } from "../lib/patch.js";
import { counted, sameName } from "../lib/words.js";
import { button } from "../ui/buttons.js";
import { confirmAction, formDialog } from "../ui/dialog.js";
import { checkField, choiceField, fieldRow, moreFields, numberField, textField } from "../ui/fields.js";
import { changedValues, invalid } from "../ui/form.js";
import { retryPreview } from "../ui/retries.js";
import { deletionEffects } from "./queued.js";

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

function routingFields(entry) {
  const histories = [
    [null, "Every message"],
    ["failures", "Only messages that did not go through at once"],
  ];
  return moreFields(
    "Queue, order and history",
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
  );
}

function messageForm(entry, { nameField, ...options }) {
  const retries = retryFields(entry);
  const preview = h("div.preview", { "aria-live": "polite" });
  formDialog({
    ...options,
    content: [nameField, retries[0], fieldRow(retries.slice(1)), preview, routingFields(entry)],
    onEdit: () => patch(preview, previewOf(retries)),
  });
}

export function newMessage(name) {
  messageForm(
    {},
    {
      title: "New message",
      nameField: textField("messageName", "Name", {
        value: name,
        required: true,
        autofocus: true,
        placeholder: "order.created",
        hint: "What senders send, and consumers subscribe to.",
      }),
      label: "Create message",
      async submit(values) {
        const url = urlOf(values.messageName);
        // A PUT would replace the row without a word.
        if (await get(url).catch(nullIf("not_found")))
          throw invalid("messageName", "There is a message with this name already.");
        await write("PUT", url, values);
        return `Created ${values.messageName}`;
      },
    },
  );
}

export function editMessage(entry) {
  messageForm(entry, {
    title: `Edit ${entry.messageName}`,
    label: "Save",
    extra: () => button("Delete…", () => confirmDelete(entry.messageName), "danger"),
    async submit(values) {
      await write("PATCH", urlOf(entry.messageName), changedValues(values, entry));
      return "Saved";
    },
  });
}

async function confirmDelete(name) {
  const consumers = (await get("v1/status")).consumers.filter(({ messageName }) => sameName(messageName, name));
  confirmAction({
    title: `Delete ${name}?`,
    text: [
      h("p", "Senders of this name are refused from now on. The history keeps what was sent."),
      h("p", `This deletes ${counted(consumers.length, "consumer")} too.`),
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
