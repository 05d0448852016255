// Making and revoking tokens.

import { path, post, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { now } from "../lib/time.js";
import { button } from "../ui/buttons.js";
import { confirmAction, formDialog, openDialog } from "../ui/dialog.js";
import { choiceField, numberField, textField } from "../ui/fields.js";
import { snippet } from "../ui/parts.js";

const roles = [
  ["sender", "Sender: sends messages and tasks"],
  ["worker", "Worker: takes tasks"],
  ["viewer", "Viewer: sees states and counts, but no bodies, answers or paths of URLs"],
  ["reader", "Reader: also sees bodies and answers"],
  ["editor", "Editor: also sends its team's names, and changes its rows"],
  ["admin", "Admin: may do everything"],
];

const dayMs = 86_400_000;

/** The node takes a time, and people think in days. */
const expiryField = () =>
  choiceField("expiresAt", "Expires", [
    [undefined, "Never"],
    ...[7, 30, 90, 365].map((days) => [new Date(now() + days * dayMs).toISOString(), `In ${days} days`]),
  ]);

export function newToken() {
  const rateLimit = numberField("rateLimit", "Messages a second", {
    placeholder: "no limit",
    fraction: true,
    hint: "On each node. Beyond it, sends get 429.",
  });
  const role = choiceField("role", "Role", roles);
  const team = textField("team", "Team", { hint: "Limits the token to what is this team's. An editor needs one.", parse: (text) => text || undefined });
  const messages = textField("messages", "Limit to", {
    placeholder: "all names",
    hint: "Names and missions, separated by commas. * matches anything, as in order.*",
    parse: (text) =>
      text
        ? text
            .split(",")
            .map((name) => name.trim())
            .filter(Boolean)
        : undefined,
  });
  formDialog({
    title: "New token",
    content: [
      textField("name", "Name", {
        required: true,
        autofocus: true,
        hint: "Who uses it. The audit log shows this name.",
      }),
      role,
      team,
      messages,
      rateLimit,
      expiryField(),
    ],
    label: "Create token",
    onEdit() {
      team.hidden = role.read() === "admin";
      messages.hidden = !["sender", "worker"].includes(role.read());
      rateLimit.hidden = !["sender", "editor"].includes(role.read());
    },
    async submit(grant) {
      for (const field of [team, messages, rateLimit]) if (field.hidden) delete grant[field.dataset.name];
      showSecret(await post("v1/tokens", grant));
    },
  });
}

function showSecret({ name, token }) {
  const dialog = openDialog(`The token for ${name}`, (close) => [
    h("div.fields", h("p", "Copy it now. jmsg keeps only its hash, and cannot show it again."), snippet(token)),
    h("footer", h("span.grow"), button("Done", close, "primary")),
  ]);
  // On a button, a stray Enter would close the dialog, and the token would be lost.
  dialog.querySelector("pre").focus();
}

export function confirmRevoke({ id, name }) {
  confirmAction({
    title: `Revoke the token of ${name}?`,
    text: h("p", "Whatever uses it is refused on all nodes within 5 seconds. This cannot be undone."),
    label: "Revoke token",
    danger: true,
    async action() {
      await write("DELETE", path`v1/tokens/${id}`);
      return "Revoked";
    },
  });
}
