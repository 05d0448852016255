// The role tokens.

import { confirmRevoke, newToken } from "../forms/token.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock, now } from "../lib/time.js";
import { roleInWords, viewer } from "../lib/viewer.js";
import { capitalized } from "../lib/words.js";
import { button } from "../ui/buttons.js";
import { callout, card, empty, heading, mono, muted } from "../ui/parts.js";
import { pager, pageSize, table } from "../ui/table.js";

export function tokensPage({ cursor }) {
  return {
    title: "Tokens",
    load: () => get("v1/tokens", { cursor, limit: pageSize }),
    render: (list) => [
      heading({
        title: "Tokens",
        about: "Who may send, read and change things.",
        actions: button("New token", newToken, "primary"),
      }),
      viewer.open &&
        callout("warn", "This node asks for no token", [
          "Anyone on its host is an admin. Tokens count once it runs with ",
          mono("--admin-token"),
          ".",
        ]),
      card("", [
        list.items.length
          ? tokenTable(list.items)
          : empty(
              "tokens",
              "No tokens yet",
              "Give each service and each person their own, so that the audit log can tell them apart.",
            ),
        pager(list),
      ]),
    ],
  };
}

function tokenTable(items) {
  const reach = ({ role, team, messages }) =>
    messages?.length ? mono(messages.join(", ")) : muted(role === "sender" && !team ? "All names" : "–");
  const expiry = ({ expiresAt }) => {
    if (!expiresAt) return muted("Never");
    return Date.parse(expiresAt) > now() ? clock(expiresAt) : h("span.error", "Expired ", clock(expiresAt));
  };
  return table({
    items,
    key: ({ id }) => id,
    columns: [
      ["Name", ({ name }) => h("strong", name), "lead"],
      ["Role", (token) => capitalized(roleInWords(token))],
      ["Limited to", reach, "wide"],
      items.some(({ rateLimit }) => rateLimit) && ["Per second", ({ rateLimit }) => rateLimit ?? muted("–")],
      ["Created", ({ createdAt }) => clock(createdAt)],
      ["Last used", ({ lastUsedAt }) => (lastUsedAt ? clock(lastUsedAt) : muted("No known use"))],
      ["Expires", expiry],
      ["", (token) => button("Revoke…", () => confirmRevoke(token), "small.danger"), "controls"],
    ],
  });
}
