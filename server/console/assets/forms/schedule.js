// The form for a row of MessageSchedule.

import { get, path, write } from "../lib/api.js";
import { ownedNames } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { button } from "../ui/buttons.js";
import { confirmAction, formDialog } from "../ui/dialog.js";
import { areaField, checkField, fieldRow, textField } from "../ui/fields.js";
import { invalid } from "../ui/form.js";
import { createRow, loadRow, rowDialog, rowURL } from "./row.js";
import { teamFields } from "./team.js";

/** @type {(name: string) => string} */
export const scheduleURL = (name) => path`v1/config/schedules/${name}`;

/** @returns {Promise<HTMLElement[]>} */
async function fieldsOf(entry) {
  const { messages } = await get("v1/config");
  return [
    textField("scheduleName", "Name", { value: entry.scheduleName, required: true, autofocus: true, placeholder: "nightly-report" }),
    textField("messageName", "Message", {
      value: entry.messageName,
      required: true,
      suggestions: ownedNames("editor", messages),
    }),
    fieldRow(
      textField("cron", "Cron", {
        value: entry.cron,
        required: true,
        placeholder: "30 2 * * *",
        hint: "Minute, hour, day, month and weekday; or @daily, @hourly, @every 10s.",
      }),
      textField("timeZone", "Time zone", { value: entry.timeZone, placeholder: "UTC", suggestions: Intl.supportedValuesOf("timeZone") }),
    ),
    areaField("body", "Body", { value: entry.body ?? "", rows: 4, parse: (text) => text.trim() || null }),
    textField("contentType", "Content type", { value: entry.contentType, hint: "If empty, it is JSON or plain text, as the body is." }),
    checkField("paused", "Paused", { value: entry.paused, hint: "The ticks of a pause are left out for good." }),
    teamFields(entry),
  ];
}

export async function newSchedule() {
  formDialog({
    title: "New schedule",
    content: await fieldsOf({}),
    label: "Create schedule",
    async submit(values) {
      await createRow(scheduleURL(values.scheduleName), values, invalid("scheduleName", "There is a schedule with this name already."));
      return `Created ${values.scheduleName}`;
    },
  });
}

/** @param {number} id */
export async function editSchedule(id) {
  const row = await loadRow("MessageSchedule", id);
  const name = row.entry.scheduleName || `row ${id} of MessageSchedule`;
  rowDialog(row, {
    title: `Edit ${name}`,
    content: await fieldsOf(row.entry),
    extra: () => button("Delete…", () => confirmDelete(id, name), "danger"),
  });
}

function confirmDelete(id, name) {
  confirmAction({
    title: `Delete ${name}?`,
    text: h("p", "It sends no more messages. Those that it has sent are still delivered."),
    label: "Delete schedule",
    danger: true,
    async action() {
      await write("DELETE", rowURL("MessageSchedule", id));
      return `Deleted ${name}`;
    },
  });
}
