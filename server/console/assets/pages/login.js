// The login page, and what stands in its place while the node does not answer.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { announceLogin } from "../lib/tabs.js";
import { capitalized } from "../lib/words.js";
import { button } from "../ui/buttons.js";
import { textField } from "../ui/fields.js";
import { form, invalid } from "../ui/form.js";
import { callout } from "../ui/parts.js";

const frame = (...content) =>
  h("main.login", h("div.brand", h("img", { src: "assets/logo.svg", alt: "" }), "jmsg"), content);

const signOnFailures = new Map([
  ["stale", "That sign-on took too long, or began in another browser. Try again."],
  ["denied", "The provider did not let you in."],
  ["no_role", "None of your groups has a role in jmsg. Ask an admin."],
  ["failed", "The sign-on failed. The node's log has the cause."],
]);

/** Why single sign-on has led back here without a login, if it has. It is said once. */
let signOnFailure = signOnFailures.get(new URLSearchParams(location.search).get("sso"));
if (signOnFailure) history.replaceState(history.state, "", location.pathname + location.hash);

/** Is filled once the node has said that it has single sign-on. */
function signOnOffer() {
  const offer = h("div.sign-on", signOnFailure && h("p.error", { role: "alert" }, signOnFailure));
  const start = async () => location.assign((await post("v1/sso/start", { page: location.href })).url);
  signOnFailure = undefined;
  get("v1/sso").then(
    ({ enabled }) => enabled && offer.append(button("Log in with single sign-on", start, "primary"), h("p.muted", "or with a token")),
    () => {}, // a token still works
  );
  return offer;
}

/** Calls enter(identity) once the node accepts a token. ended says that an earlier login no longer counts. */
export function loginPage(enter, ended) {
  const refused = (error) => {
    throw error.code === "unauthorized" ? invalid("token", "This token is not known, has expired, or has been revoked.") : error;
  };
  const token = textField("token", "Token", {
    type: "password",
    autocomplete: "current-password",
    required: true,
    hint: "The node's admin-token, or a token that an admin made for you.",
  });
  return frame(
    h(
      "section.card",
      h("h1", "Log in"),
      ended && h("p.muted", "Your login has ended."),
      signOnOffer(),
      form({
        content: token,
        label: "Log in",
        async submit(login) {
          enter(await post("v1/login", login).catch(refused));
          announceLogin();
        },
      }),
    ),
  );
}

export const startFailure = (error) => frame(callout("bad", capitalized(error.message), "The console keeps trying."));
