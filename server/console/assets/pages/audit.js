// The audit log.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock } from "../lib/time.js";
import { capitalized } from "../lib/words.js";
import { card, empty, heading, muted } from "../ui/parts.js";
import { pager, pageSize, table } from "../ui/table.js";

export function auditPage({ cursor }) {
  return {
    title: "Audit log",
    load: () => get("v1/audit", { cursor, limit: pageSize }),
    render: (list) => [
      heading({
        title: "Audit log",
        about: "Who changed, replayed or cancelled what. Changes made with SQL are not here.",
      }),
      card("", [
        list.items.length ? auditTable(list.items) : empty("audit", "Nothing has been changed yet"),
        pager(list),
      ]),
    ],
  };
}

function auditTable(items) {
  return table({
    items,
    key: ({ id }) => id,
    columns: [
      ["When", ({ at }) => clock(at)],
      ["Action", ({ action }) => h("strong", capitalized(action))],
      ["What", ({ target, detail }) => h("div.stack", h("span", target), detail && muted(detail)), "wide"],
      ["Who", ({ actor, from, node }) => h("div.stack", h("span", actor), muted(`${from} on ${node}`)), "lead"],
    ],
  });
}
