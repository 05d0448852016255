// The form for a row of QueueSetting.

import { get, nullIf, path, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button } from "../ui/buttons.js";
import { confirmAction, formDialog } from "../ui/dialog.js";
import { fieldRow, numberField, textField } from "../ui/fields.js";
import { changedValues } from "../ui/form.js";

const urlOf = (name) => path`v1/config/queues/${name}`;

function queueFields(entry, liveNodes) {
  return [
    fieldRow(
      numberField("qos", "Prefetch", {
        value: entry.qos,
        placeholder: 256,
        autofocus: true,
        hint: "Messages that a node takes at once, up to 2000.",
      }),
      numberField("parallelCount", "At once", {
        value: entry.parallelCount,
        placeholder: 16,
        hint: "Requests to one URL from one node. 0 holds the queue.",
      }),
    ),
    textField("nodes", "Nodes", {
      value: entry.nodes,
      placeholder: "all",
      hint: `Names, separated by commas. Live now: ${liveNodes.join(", ")}.`,
    }),
  ];
}

/** A queue that has no row gets one. */
export async function editQueue(name, liveNodes) {
  const entry = await get(urlOf(name)).catch(nullIf("not_found"));
  formDialog({
    title: `Edit ${name}`,
    content: queueFields(entry ?? {}, liveNodes),
    label: "Save",
    extra: () => entry && button("Use the defaults…", () => confirmReset(name), "danger"),
    async submit(values) {
      await (entry ? write("PATCH", urlOf(name), changedValues(values, entry)) : write("PUT", urlOf(name), values));
      return "Saved";
    },
  });
}

function confirmReset(name) {
  confirmAction({
    title: `Delete the settings of ${name}?`,
    text: h(
      "p",
      "All nodes then serve it, with a prefetch of 256 and 16 requests at once. The queue and its messages stay.",
    ),
    label: "Delete settings",
    danger: true,
    async action() {
      await write("DELETE", urlOf(name));
      return "The queue has the defaults again";
    },
  });
}
