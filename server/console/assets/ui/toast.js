// A short notice in a corner, about how an action ended.

import { h } from "../lib/dom.js";
import { capitalized } from "../lib/words.js";
import { icon } from "./icons.js";

function show(tone, text, lifetimeMs) {
  const notice = h("div.toast", { class: tone }, icon(tone === "good" ? "check" : "alert"), h("span", text));
  const corner = document.getElementById("toasts");
  corner.replaceChildren(notice);
  // Shown anew, it lies above any dialog that has opened since.
  corner.togglePopover(false);
  corner.togglePopover(true);
  setTimeout(() => notice.remove(), lifetimeMs);
}

export const toast = (text, tone = "good") => show(tone, text, tone === "bad" ? 12_000 : 4000);

export const toastError = (error) => toast(capitalized(error.message), "bad");
