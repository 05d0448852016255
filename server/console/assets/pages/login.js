// The login page, and what stands in its place while the node does not answer.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { announceLogin } from "../lib/tabs.js";
import { capitalized } from "../lib/words.js";
import { textField } from "../ui/fields.js";
import { form, invalid } from "../ui/form.js";
import { callout } from "../ui/parts.js";

const frame = (...content) =>
  h("main.login", h("div.brand", h("img", { src: "assets/logo.svg", alt: "" }), "jmsg"), content);

/** Calls enter(identity) once the node accepts a token. ended says that an earlier login no longer counts. */
export function loginPage(enter, ended) {
  const refused = (error) => {
    throw error.code === "unauthorized" ? invalid("token", "This token is not known, or has been revoked.") : error;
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
