// The form that sends a message.

import { post } from "../lib/api.js";
import { ownedNames, readConfig } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { go, links } from "../lib/router.js";
import { formDialog } from "../ui/dialog.js";
import { areaField, fieldRow, textField } from "../ui/fields.js";
import { invalid } from "../ui/form.js";

export function sendFields(name, names) {
  return [
    textField("name", "Message", { value: name, suggestions: names, required: true, autofocus: !name }),
    areaField("body", "Body", { value: '{"test": true}', rows: 6, autofocus: Boolean(name) }),
    fieldRow(
      textField("contentType", "Content type", { value: "application/json" }),
      textField("idempotencyKey", "Idempotency key", { placeholder: "none" }),
      textField("orderKey", "Order key", { placeholder: "none" }),
    ),
  ];
}

export const base64 = (text) => btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));

function checkJSON(body) {
  try {
    JSON.parse(body);
  } catch (error) {
    throw invalid("body", `This is not JSON, which the content type says it is: ${error.message}`);
  }
}

const fieldsAtFault = { unknown_message: "name", forbidden: "name", too_large: "body" };

/** Sends the form's values, and returns {id, status}. As a batch of one, because a key may hold what a header cannot. */
export async function send({ body, ...message }) {
  if (/^application\/json\b/i.test(message.contentType)) checkJSON(body);
  const given = Object.fromEntries(Object.entries(message).filter(([, value]) => value !== null));
  const [result] = (await post("v1/send", { messages: [{ ...given, bodyBase64: base64(body) }] })).results;
  if (result.code) throw invalid(fieldsAtFault[result.code], result.detail);
  return result;
}

/** Sends, and then opens the message's page. */
export async function sendTest(name) {
  const names = ownedNames("sender", (await readConfig()).messages);
  formDialog({
    title: "Send a test",
    content: [
      sendFields(name ?? (names.length === 1 ? names[0] : ""), names),
      h("p.hint", "This is a real message: every consumer of the name gets it."),
    ],
    label: "Send",
    async submit(values) {
      const { id, status } = await send(values);
      go(links.message(id, { sent: status }));
    },
  });
}
