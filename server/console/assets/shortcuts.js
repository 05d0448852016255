// The keyboard: "/" to search, "g" and a letter for a section, "j" and "k" through the rows.

import { h } from "./lib/dom.js";
import { go } from "./lib/router.js";
import { viewer } from "./lib/viewer.js";
import { openSections } from "./sections.js";
import { openDialog } from "./ui/dialog.js";
import { facts } from "./ui/parts.js";

let afterG = false;

function moveThroughRows(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const current = rows.indexOf(document.activeElement.closest("[data-row]"));
  rows[Math.max(0, current + step)]?.focus();
}

const actions = {
  "/": () => document.getElementById("find")?.focus(),
  "?": showShortcuts,
  g: () => (afterG = true),
  j: () => moveThroughRows(1),
  k: () => moveThroughRows(-1),
};

export function handleShortcut(event) {
  if (!viewer.role || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input, select, textarea")) {
    if (event.key === "Escape") document.querySelector("main").focus({ preventScroll: true });
    return;
  }
  const section = afterG && openSections().find(({ key }) => key === event.key);
  const action = section ? () => go(`#/${section.name}`) : actions[event.key];
  afterG = false;
  if (!action) return;
  event.preventDefault();
  action();
}

export function showShortcuts() {
  const keys = (...names) => names.map((name) => h("kbd", name));
  openDialog("Keyboard shortcuts", () =>
    facts([
      ["Find a message", keys("/")],
      ["Next, previous row", keys("j", "k")],
      ["Open the row", keys("Enter")],
      ["Close, or leave a field", keys("Esc")],
      ...openSections().map(({ label, key }) => [label, keys("g", key)]),
    ]),
  );
}
