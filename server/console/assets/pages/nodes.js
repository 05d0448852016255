// The overview's nodes: the live ones, and those that are lost.

import { path, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock, relative } from "../lib/time.js";
import { isAdmin } from "../lib/viewer.js";
import { counted } from "../lib/words.js";
import { button } from "../ui/buttons.js";
import { confirmAction } from "../ui/dialog.js";
import { badge, card, muted, tally } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @typedef {{id: string, name: string, seenAt: string, stopped: boolean, sender: {spoolMessages: number}}} LostNode */

/** @param {LostNode} node */
export function fateOf({ seenAt, stopped, sender }) {
  const spool = sender.spoolMessages
    ? `with ${counted(sender.spoolMessages, "message")} in its spool, which only a start on its data folder sends on.`
    : "with an empty spool.";
  return [stopped ? "Stopped at " : "Last seen at ", clock(seenAt), ", ", spool];
}

/** @param {LostNode} node */
function confirmDismissal(node) {
  confirmAction({
    title: `Dismiss the node ${node.name}?`,
    text: [h("p", fateOf(node)), h("p", "It will no longer be listed. Nothing on its disk is deleted.")],
    label: "Dismiss",
    danger: node.sender.spoolMessages > 0,
    action: () => request("DELETE", path`v1/lost-nodes/${node.id}`).then(() => `Dismissed ${node.name}`),
  });
}

const who = ["Node", ({ name, url }) => [h("strong", name), " ", muted(url)], "wide"];
const version = ["Version", (node) => node.version];
const started = ["Started", ({ startedAt }) => clock(startedAt)];
const seen = ["Seen", ({ seenAt }) => relative(seenAt), "age"];
const spooled = ["Spooled", ({ sender }) => tally(sender.spoolMessages, "warn"), "count"];

/** @param {{nodes: object[], lostNodes?: LostNode[]}} status */
export function nodeCards({ nodes, lostNodes }) {
  const key = ({ name, startedAt }) => `${name} ${startedAt}`;
  const broker = ["Broker", (node) => badge(node.broker.up ? "up" : "away")];
  const dismiss = isAdmin() && ["", (node) => button("Dismiss…", () => confirmDismissal(node), "small"), "controls"];
  return [
    card("Nodes", [
      table({ items: nodes, key, columns: [who, broker, version, started, seen, spooled] }),
      !lostNodes && h("p.note", "Whether there are other nodes is unknown now."),
    ]),
    lostNodes?.length > 0 &&
      card("Lost nodes", table({ items: lostNodes, key, columns: [who, version, started, seen, spooled, dismiss] })),
  ];
}
