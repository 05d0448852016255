// The fields of a form. Each has a read() that gives its JSON value, which is null if it is left empty.

import { h } from "../lib/dom.js";
import { patch } from "../lib/patch.js";
import { inputTime } from "../lib/time.js";
import { invalid } from "./form.js";

let lastID = 0;

function field(name, label, control, hint, read) {
  const id = `field-${++lastID}`;
  Object.assign(control, { id, name });
  control.setAttribute("aria-describedby", `${id}-error ${id}-hint`);
  const element = h(
    "div.field",
    { "data-name": name },
    h("label", { for: id }, label),
    control,
    h("p.error", { id: `${id}-error`, role: "alert" }),
    h("p.hint", { id: `${id}-hint` }, hint),
  );
  return Object.assign(element, { read });
}

const verbatim = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/** parse(text) turns what was typed into the value. Other options become attributes of the input. */
export function textField(
  name,
  label,
  { hint, required, suggestions, parse = (text) => text || null, ...attributes } = {},
) {
  const input = h("input", { type: "text", ...verbatim, required, ...attributes });
  const element = field(name, label, input, hint, () => {
    const text = input.value.trim();
    if (required && !text) throw invalid(name, `${name} is needed`);
    return parse(text);
  });
  if (suggestions) {
    input.setAttribute("list", `${input.id}-list`);
    element.append(
      h(
        "datalist",
        { id: `${input.id}-list` },
        suggestions.map((value) => h("option", { value })),
      ),
    );
  }
  return element;
}

export function numberField(name, label, { fraction, ...options } = {}) {
  const parse = (text) => {
    if (text === "") return null;
    if ((fraction ? /^\d*\.?\d+$/ : /^\d+$/).test(text) && Number(text) <= Number.MAX_SAFE_INTEGER) return Number(text);
    throw invalid(
      name,
      `${name} must be ${fraction ? "a number, such as 2 or 1.5" : "a whole number from 0, in digits only"}`,
    );
  };
  return textField(name, label, { inputmode: fraction ? "decimal" : "numeric", parse, ...options });
}

/** Typed in the browser's zone, and read as RFC 3339. */
export function timeField(name, label, { value } = {}) {
  const input = h("input", { type: "datetime-local", value: value && inputTime(value), max: "9999-12-31T23:59" });
  return field(name, label, input, "", () => {
    if (input.validity.badInput) throw invalid(name, `${name} needs both a date and a time`);
    return input.value ? new Date(input.value).toISOString() : undefined;
  });
}

export function areaField(name, label, { hint, value = "", parse = (text) => text, ...attributes } = {}) {
  const area = Object.assign(h("textarea", { ...verbatim, ...attributes }), { value });
  return field(name, label, area, hint, () => parse(area.value));
}

/** Each choice is [value, label]. */
export function choiceField(name, label, choices, { hint, value, autofocus } = {}) {
  const chosen = (candidate) => String(candidate).toLowerCase() === String(value).toLowerCase();
  const select = h(
    "select",
    { autofocus },
    choices.map(([candidate, text]) => h("option", { selected: chosen(candidate) }, text)),
  );
  return field(name, label, select, hint, () => choices[select.selectedIndex][0]);
}

/** A box that is left as it was keeps its value, also a null that stands for the default. A bad cell's text counts as null. */
export function checkField(name, label, { hint, value: cell, byDefault = false } = {}) {
  const value = typeof cell === "boolean" ? cell : null;
  const box = h("input", { type: "checkbox", checked: value ?? byDefault });
  const element = field(name, label, box, hint, () => (box.checked === box.defaultChecked ? value : box.checked));
  element.classList.add("check");
  return element;
}

/**
 * Sentences that follow what is typed into some fields. Call update after each edit.
 * @param {HTMLElement[]} fields
 * @param {(values: object) => string[]} sentencesOf gets the values once all can be read
 */
export function remarks(fields, sentencesOf) {
  const element = h("div.remarks", { "aria-live": "polite" });
  const update = () => {
    try {
      const values = Object.fromEntries(fields.map((one) => [one.dataset.name, one.read()]));
      patch(element, sentencesOf(values).map((sentence) => h("p", sentence)));
    } catch (error) {
      if (error.code !== "invalid") throw error;
      element.replaceChildren();
    }
  };
  return { element, update };
}

/** Fields that are read together as one object, without those that are empty. With all empty, it is null. */
export function fieldGroup(name, label, content) {
  const element = h(
    "div.field",
    { "data-name": name, role: "group", "aria-label": label },
    h("label", { hidden: true }, label),
    h("p.error", { role: "alert" }),
    h("div.fields.group", content),
  );
  const read = () => {
    const parts = [...element.querySelectorAll(".field")].map((part) => [part.dataset.name, part.read()]);
    const given = parts.filter(([, value]) => value !== null);
    return given.length ? Object.fromEntries(given) : null;
  };
  return Object.assign(element, { read });
}

export const fieldRow = (...fields) => h("div.field-row", fields);

export const moreFields = (title, ...fields) => h("details.more", h("summary", title), h("div.fields", fields));
