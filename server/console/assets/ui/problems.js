// The bad rows of a table that its page would not show otherwise.

import { h } from "../lib/dom.js";
import { isEditor } from "../lib/viewer.js";
import { capitalized, number } from "../lib/words.js";
import { teamButton } from "./buttons.js";
import { card } from "./parts.js";
import { table } from "./table.js";

const maxShown = 50;

/**
 * @param {import("../forms/row.js").Problem[]} problems
 * @param {(id: number) => Promise<void>} edit opens the form for a row
 */
export function badRows(problems, edit) {
  const rows = [...Map.groupBy(problems, ({ id }) => id)];
  const details = ([, found]) => h("div.stack", found.map(({ detail }) => h("span.error", capitalized(detail))));
  return (
    rows.length > 0 &&
    card("Rows to mend", [
      table({
        items: rows.slice(0, maxShown),
        key: ([id]) => `row ${id}`,
        columns: [
          ["Row", ([id]) => `Row ${id}`],
          ["Problem", details, "wide"],
          isEditor() && ["", ([id, [{ team }]]) => teamButton(team, `Edit row ${id}`, () => edit(id), "small"), "controls"],
        ],
      }),
      rows.length > maxShown && h("p.note", `The first ${maxShown} of ${number(rows.length)}.`),
    ])
  );
}
