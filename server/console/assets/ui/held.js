// The order keys that wait for a dead delivery.

import { confirmDismiss, confirmReplay } from "../forms/bulk.js";
import { ownDeliveriesFirst, teamOfDelivery } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { links } from "../lib/router.js";
import { relative } from "../lib/time.js";
import { isEditor } from "../lib/viewer.js";
import { counted, reasonText, shortURL } from "../lib/words.js";
import { teamButton } from "./buttons.js";
import { card, link, mono, muted, tally } from "./parts.js";
import { table } from "./table.js";

/**
 * @typedef {object} HeldKey An item of GET /v1/held-keys.
 * @property {string} orderKey
 * @property {string} messageId
 * @property {string} name
 * @property {number} consumerId
 * @property {string} url
 * @property {string} reason
 * @property {string} diedAt
 * @property {number} dead
 * @property {number} waiting
 */

/** @param {HeldKey} key */
function controls({ messageId, consumerId, url }) {
  const team = teamOfDelivery({ consumerId });
  const selection = { id: messageId, consumer: consumerId };
  const goesOn = h("p", "The key's next message then goes without it.");
  return [
    teamButton(team, "Dismiss…", () => confirmDismiss(selection, url, goesOn), "small"),
    teamButton(team, "Replay…", () => confirmReplay(selection, url), "small.primary"),
  ];
}

/** @param {HeldKey} key */
function cause({ name, url, consumerId, reason, dead }) {
  const more = dead > 1 && `, and ${counted(dead - 1, "more is", "more are")} dead behind it`;
  return h("div.stack", h("span", reasonText(reason), more), muted(`${name} → ${shortURL(url, consumerId)}`));
}

/**
 * It is left out while no key is held.
 * @param {{items: HeldKey[], next: string}} page
 */
export function heldKeysCard({ items, next }) {
  if (items.length === 0) return null;
  const href = ({ messageId }) => links.message(messageId);
  return card("Held order keys", [
    table({
      items: items.toSorted(ownDeliveriesFirst),
      key: ({ messageId, consumerId }) => `${messageId} ${consumerId}`,
      href,
      columns: [
        ["Key", (key) => link(href(key), mono(key.orderKey)), "lead"],
        ["Held by", cause, "wide"],
        ["Since", ({ diedAt }) => relative(diedAt), "age"],
        ["Waiting", ({ waiting }) => tally(waiting, "warn"), "count"],
        isEditor() && ["", controls, "controls"],
      ],
    }),
    Boolean(next) && h("p.note", `These are the oldest ${items.length}. `, mono("jmsg held"), " lists more."),
  ]);
}
