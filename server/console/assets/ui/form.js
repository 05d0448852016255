// Forms: reads their fields, submits them, and puts an error beside the field that it names.

import { ApiError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized } from "../lib/words.js";
import { whileBusy } from "./buttons.js";
import { toastError } from "./toast.js";

/** A refusal of what was typed, in the form of the API's own. */
export const invalid = (field, detail) => new ApiError({ code: "invalid", field, detail });

/** Throws if a field cannot be read. */
export function valuesOf(element) {
  const fields = [...element.querySelectorAll(".field:not(.field .field)")];
  return Object.fromEntries(fields.map((field) => [field.dataset.name, field.read()]));
}

/**
 * Makes a form that calls submit(values), which may throw an AggregateError to blame several fields.
 * onEdit(form) is called at the start and after each edit.
 */
export function form({ content, label, danger, buttons, submit, onEdit }) {
  const element = h(
    "form",
    { novalidate: true },
    h("div.fields", content),
    h("p.error.general", { role: "alert" }),
    h("footer", buttons, h("button.button", { type: "submit", class: danger ? "destroy" : "primary" }, label)),
  );
  element.onsubmit = (event) => {
    event.preventDefault();
    clearErrors(element);
    whileBusy(element.querySelector("[type=submit]"), () => submit(valuesOf(element))).catch((error) =>
      showErrors(element, error.errors ?? [error]),
    );
  };
  element.oninput = (event) => {
    clearErrors(event.target.closest(".field:not(.field .field)"));
    onEdit?.(element);
  };
  onEdit?.(element);
  return element;
}

export function clearErrors(scope) {
  for (const place of scope.querySelectorAll(".error")) place.replaceChildren();
  for (const control of scope.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
}

/**
 * @param {HTMLFormElement} element
 * @param {ApiError[]} errors of which the first gets the focus
 */
export function showErrors(element, errors) {
  for (const error of errors.toReversed()) showError(element, error);
}

function showError(element, error) {
  if (!element.isConnected) {
    toastError(error); // its dialog was closed meanwhile
    return;
  }
  const field = [...element.querySelectorAll(".field")].find(({ dataset }) => dataset.name === error.field);
  if (!field) {
    element.querySelector(".general").prepend(h("span", capitalized(error.message), " "));
    return;
  }
  // The API starts with the JSON name of the field, and the form has its own name for it.
  const named = error.message.startsWith(`${error.field} `);
  const text = named
    ? field.querySelector("label").textContent + error.message.slice(error.field.length)
    : error.message;
  field.querySelector(".error").replaceChildren(h("span", capitalized(text)));
  field.closest("details")?.setAttribute("open", "");
  const control = field.querySelector("input, select, textarea");
  control.ariaInvalid = "true";
  control.focus();
}
