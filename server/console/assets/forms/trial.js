// The part of the consumer's form that shows what a message would become, before anything is saved.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { reasonText } from "../lib/words.js";
import { button } from "../ui/buttons.js";
import { areaField, choiceField } from "../ui/fields.js";
import { clearErrors, showErrors, valuesOf } from "../ui/form.js";
import { base64 } from "./send.js";

/** @typedef {{messageId?: string, name: string, reason: string, error?: string, contentType?: string, body?: string, bodyBase64?: string}} Trial */

const maxShownCharacters = 20_000;

/** @param {Trial} trial */
function outcome({ messageId, name, reason, error, contentType, body = "", bodyBase64 }) {
  const subject = messageId ? `The latest message, ${name} ${messageId},` : `This body, as ${name},`;
  if (reason === "filtered") return h("p", `${subject} would be left out by the filter.`);
  if (reason) return [h("p", `${subject} would be dead. ${reasonText(reason)}:`), h("pre.error", error)];
  if (bodyBase64) return h("p", `${subject} would be sent with a body that is not text.`);
  return [
    h("p", `${subject} would be sent${contentType ? ` as ${contentType}` : ""}${body ? ":" : " with an empty body."}`),
    body && h("pre.tried", { tabindex: 0 }, body.slice(0, maxShownCharacters)),
    body.length > maxShownCharacters && h("p.hint", "Only the start is shown."),
  ];
}

/**
 * Call update with the entries of the consumer's messages after each edit, so that no result stands beside other settings than it was for.
 * @param {number} [id] of the row that is being edited
 */
export function trialFields(id) {
  const sample = areaField("message", "A body to try", {
    rows: 2,
    class: "mono",
    placeholder: "If empty, the latest message is tried",
    parse: () => undefined, // it is not saved
  });
  const typed = sample.querySelector("textarea");
  const choice = choiceField("triedName", "As the message", []);
  choice.read = () => undefined;
  const names = choice.querySelector("select");
  const result = h("div.trial", { "aria-live": "polite" });
  let edits = 0;
  const run = async () => {
    const form = result.closest("form");
    const name = choice.hidden ? undefined : names.value;
    const message = typed.value.trim() ? { name, contentType: "application/json", bodyBase64: base64(typed.value) } : undefined;
    const editsBefore = edits;
    clearErrors(form);
    try {
      const trial = await post("v1/config/try", { consumer: { ...valuesOf(form), id }, message });
      if (edits === editsBefore) result.replaceChildren(h("div.preview", outcome(trial)));
      result.scrollIntoView({ block: "nearest" });
    } catch (error) {
      showErrors(form, [error]);
    }
  };
  return {
    content: [sample, choice, h("div.actions", button("Try it", run, "small"), h("span.hint", "Nothing is saved or sent.")), result],
    /** @param {{messageName: string}[]} messages */
    update(messages) {
      const offered = messages.map(({ messageName }) => messageName);
      if (offered.join("\n") !== [...names.options].map(({ value }) => value).join("\n"))
        names.replaceChildren(...offered.map((value) => h("option", { value }, value)));
      choice.hidden = offered.length < 2 || !typed.value.trim();
      edits++;
      result.replaceChildren();
    },
  };
}
