// Modal dialogs. They stand outside the page, so a refresh never touches them.

import { h, nodesOf } from "../lib/dom.js";
import { refresh } from "../lib/live.js";
import { button, iconButton } from "./buttons.js";
import { form } from "./form.js";
import { toast } from "./toast.js";

/** Opens a dialog with what content(close) returns. */
export function openDialog(title, content) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const close = () => dialog.close();
  dialog.append(h("header", h("h2", title), iconButton("close", "Close", close)), ...nodesOf(content(close)));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * Opens a form in a dialog; see form for the options. Once submit succeeds the dialog closes,
 * the text that submit returned is shown, and the page is refreshed.
 */
export function formDialog({ title, submit, extra, ...options }) {
  return openDialog(title, (close) =>
    form({
      ...options,
      buttons: [extra?.(), h("span.grow"), button("Close", close)],
      async submit(values) {
        const outcome = await submit(values);
        close();
        if (outcome) toast(outcome);
        await refresh();
      },
    }),
  );
}

/** Asks before an action. The label of its button should say what will happen, and to how many. */
export function confirmAction({ title, text, label, danger, action }) {
  const submit = async () => {
    const outcome = await action();
    closeDialogs(); // also the form that the question came from
    return outcome;
  };
  const dialog = formDialog({ title, label, danger, content: h("div.prose", text), submit });
  // Enter confirms at once only what destroys nothing.
  const buttons = [...dialog.querySelectorAll("footer button")];
  buttons.at(danger ? -2 : -1).focus();
}
