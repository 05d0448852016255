// A box that narrows a list which is all in the browser, such as the consumers.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/live.js";
import { amend, place } from "../lib/router.js";
import { number } from "../lib/words.js";

const maxShown = 200;

/** Returns {box, pick, note} for one visit of a page. textOf(item) is what the typed words are looked for in. */
export function narrowing(label, textOf) {
  let typed = place().query.filter ?? "";
  const oninput = (event) => {
    typed = event.target.value;
    amend({ filter: typed });
    redraw();
  };
  const matching = (items) => {
    const words = typed.toLowerCase().split(/\s+/);
    return items.filter((item) => words.every((word) => textOf(item).toLowerCase().includes(word)));
  };
  return {
    box: () => h("input.narrow", { type: "search", value: typed, placeholder: label, "aria-label": label, oninput }),
    pick: (items) => matching(items).slice(0, maxShown),
    note(items) {
      const count = matching(items).length;
      if (count === 0) return h("p.note", "Nothing matches the filter.");
      return count > maxShown && h("p.note", `The first ${maxShown} of ${number(count)}. Filter to see the others.`);
    },
  };
}
