// Builds elements. A string only ever becomes a text node or an attribute's value, never markup.

const svgNamespace = "http://www.w3.org/2000/svg";

// Control characters would be invisible, and those that turn the writing direction would reorder their neighbours.
const unseen = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function spellOut(character) {
  const code = character.charCodeAt(0).toString(16);
  return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code}`;
}

/** Flattens children into nodes, and leaves out null, undefined, false and "". */
export function nodesOf(children) {
  return [children]
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : new Text(String(child).replace(unseen, spellOut))));
}

function fill(element, classes, [first, ...rest]) {
  const hasAttributes = first?.constructor === Object;
  const { class: extra, ...attributes } = hasAttributes ? first : {};
  element.classList.add(...classes, ...(extra ? [extra] : []));
  if (element.classList.length === 0) element.removeAttribute("class");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(hasAttributes ? rest : [first, rest]));
  return element;
}

/** Makes an HTML element, as in h("a.button.small", {href}, "Open"). The attributes are optional. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, content);
}

/** Makes an SVG element, as h does. */
export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS(svgNamespace, tag), classes, content);
}
