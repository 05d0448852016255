// The fields that say whose a row is.

import { isAdmin, teamsAs } from "../lib/viewer.js";
import { choiceField, moreFields, textField } from "../ui/fields.js";

/**
 * An admin types any team, and an editor of several chooses. The node gives any other editor's rows to that one team.
 * @param {{team?: ?string}} entry
 * @param {string} [title] of the section
 * @param {...HTMLElement} more fields that belong beside it
 */
export function teamFields({ team }, title = "Team", ...more) {
  if (isAdmin()) {
    const hint = "Its editors may change this row. If empty, only the admins may.";
    return moreFields(title, textField("team", "Owner", { value: team, placeholder: "the admins", hint }), more);
  }
  const teams = teamsAs("editor");
  return [
    teams.length > 1 && choiceField("team", "Owner", teams.map((one) => [one, one]), { value: team }),
    more.length > 0 && moreFields(title, more),
  ];
}

/** @param {{subscribers?: ?string}} entry */
export const subscribersField = ({ subscribers }) =>
  textField("subscribers", "Subscribers", {
    value: subscribers,
    placeholder: "all teams",
    hint: "The teams that may subscribe, and so read its messages, separated by commas. For no other, give only the owner.",
  });
