// The form for a row of MessageConsumersConfig, and pausing one.

import { get, path, post, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { refresh } from "../lib/live.js";
import { go, links } from "../lib/router.js";
import { adminButton, button } from "../ui/buttons.js";
import { confirmAction, formDialog } from "../ui/dialog.js";
import { areaField, checkField, choiceField, fieldRow, moreFields, numberField, textField } from "../ui/fields.js";
import { changedValues, invalid } from "../ui/form.js";
import { toast } from "../ui/toast.js";
import { newMessage } from "./message.js";
import { deletionEffects } from "./queued.js";

// The API shows this for a secret, and keeps what is stored when it is sent back.
const masked = "xxxxx";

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
  return fieldRow(
    numberField("timeOut", "Timeout (s)", { value: entry.timeOut, placeholder: 10 }),
    numberField("maxParallel", "At once", { value: entry.maxParallel, placeholder: "as its queue" }),
    numberField("rateLimit", "Per second", { value: entry.rateLimit, placeholder: "no limit", fraction: true }),
  );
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
      hint: `One "Name: value" a line. ${masked} keeps a stored value.`,
    }),
    textField("secret", "Signing secret", {
      value: entry.secret,
      class: "mono",
      hint: `Standard Webhooks secrets (whsec_…), separated by spaces. ${masked} keeps the stored ones.`,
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

function consumerFields(entry) {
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
  return [url, limitFields(entry), ruleFields(entry), requestFields(entry)];
}

export async function newConsumer(messageName) {
  const names = (await get("v1/config")).messages.map((entry) => entry.messageName);
  if (names.length === 0) {
    toast("A consumer subscribes to a message, so create one first.", "neutral");
    newMessage();
    return;
  }
  formDialog({
    title: "New consumer",
    content: [
      choiceField(
        "messageName",
        "Message",
        names.sort().map((name) => [name, name]),
        { value: messageName },
      ),
      consumerFields({}),
    ],
    label: "Add consumer",
    async submit(values) {
      go(links.consumer((await post("v1/config/consumers", values)).id));
      return "Added the consumer";
    },
  });
}

export async function editConsumer(id) {
  const stored = await get(consumerURL(id));
  const entry = { ...stored, secret: stored.hasSecret ? masked : null };
  formDialog({
    title: `Edit consumer ${id} of ${entry.messageName}`,
    content: consumerFields(entry),
    label: "Save",
    extra: () => button("Delete…", () => confirmDelete(entry), "danger"),
    async submit(values) {
      await write("PATCH", consumerURL(id), changedValues(values, entry));
      return "Saved";
    },
  });
}

async function confirmDelete({ id, url, messageName }) {
  confirmAction({
    title: "Delete this consumer?",
    text: [h("p.mono.subject", url), h("p", `It gets no more ${messageName}.`), await deletionEffects(messageName, id)],
    label: "Delete consumer",
    danger: true,
    async action() {
      await write("DELETE", consumerURL(id));
      go("#/consumers");
      return "Deleted the consumer";
    },
  });
}

export function pauseButton({ id, paused }, style) {
  const toggle = async () => {
    await write("PATCH", consumerURL(id), { paused: !paused });
    toast(paused ? "Resumed" : "Paused. Its deliveries wait until you resume it.");
    await refresh();
  };
  return adminButton(paused ? "Resume" : "Pause", toggle, style, "pause");
}
