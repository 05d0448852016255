// Brings what is on the screen up to date by changing only what differs.
// Elements stay, and with them the focus, the selection, scroll positions and half-typed input.

import { nodesOf } from "./dom.js";

// The handlers that a patched element may have.
const handlers = ["onclick", "oninput", "onkeydown", "onpointermove", "onpointerleave", "onblur"];

// Attributes that the viewer or a running action sets, and a refresh must not take back.
const keptAttributes = ["open", "aria-busy"];

// Nodes are the same one if they agree in tag and data-key. Without a key, the first class tells them apart.
const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ""}`;

/** Makes the children of parent look like the given ones. */
export function patch(parent, children) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const wanted = nodesOf(children).map((next) => {
    const current = spare.get(identity(next))?.shift();
    return current ? update(current, next) : next;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  arrange(parent, parent.matches("tbody:hover:has(button)") ? inPresentOrder(parent, wanted) : wanted);
}

// While the pointer is among rows with buttons, none may move under it. New rows wait at the end.
function inPresentOrder(parent, wanted) {
  return [...parent.childNodes, ...wanted.filter((node) => node.parentNode !== parent)];
}

// Moving an element takes the focus from it, so the others move around the one that has it.
function arrange(parent, wanted) {
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place || node.contains(document.activeElement)) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function update(current, next) {
  if (current instanceof Text) {
    if (current.data !== next.data) current.data = next.data;
    return current;
  }
  // A form holds what was typed and the errors about it, so it stays as it was first drawn.
  if (current instanceof HTMLFormElement) return current;
  for (const name of current.getAttributeNames()) {
    if (!next.hasAttribute(name) && !keptAttributes.includes(name)) current.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (current.getAttribute(name) !== value && !keptAttributes.includes(name)) current.setAttribute(name, value);
  }
  for (const handler of handlers) current[handler] = next[handler];
  patch(current, [...next.childNodes]);
  return current;
}
