// Buttons that run an action once at a time, and say so if it fails.

import { h } from "../lib/dom.js";
import { actsAs, isAdmin, isEditor } from "../lib/viewer.js";
import { icon } from "./icons.js";
import { toast, toastError } from "./toast.js";

/** Runs work unless the element's last is still running. It is not disabled, which would take the focus from it. */
export async function whileBusy(element, work) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await work();
  } finally {
    element.ariaBusy = null;
  }
}

const running = (action) => (event) => whileBusy(event.currentTarget, action).catch(toastError);

/** The style is classes, such as "primary" or "small.danger". A button whose label changes needs a key to keep the focus. */
export function button(label, action, style = "plain", key = label) {
  return h(`button.button.${style}`, { type: "button", "data-key": key, onclick: running(action) }, label);
}

/** A button that only an admin sees. */
export const adminButton = (...definition) => isAdmin() && button(...definition);

/** A button for whoever may change the rows of some team. */
export const editorButton = (...definition) => isEditor() && button(...definition);

/** A button for whoever may change what is that team's. */
export const teamButton = (team, ...definition) => actsAs("editor", team) && button(...definition);

/** A button for whoever may send that team's names, and instruct its tasks. */
export const senderButton = (team, ...definition) => actsAs("sender", team) && button(...definition);

export function iconButton(name, label, action) {
  return h(
    "button.icon-button",
    { type: "button", title: label, "aria-label": label, onclick: running(action) },
    icon(name),
  );
}

/** Browsers offer the clipboard only on HTTPS and on loopback. */
export function copyButton(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied"));
  return isSecureContext && button("Copy", copy, "small");
}
