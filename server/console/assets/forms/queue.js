// The form for a row of QueueSetting.

import { get, nullIf, path, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { queueCaps } from "../lib/limits.js";
import { sameName } from "../lib/words.js";
import { button } from "../ui/buttons.js";
import { confirmAction, formDialog } from "../ui/dialog.js";
import { fieldRow, numberField, remarks, textField } from "../ui/fields.js";
import { invalid } from "../ui/form.js";
import { createRow, hasProblem, loadRow, rowDialog, rowURL } from "./row.js";

const urlOf = (name) => path`v1/config/queues/${name}`;

function queueForm(entry, { nodes }, nameField) {
  const limits = [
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
  ];
  const caps = remarks(limits, queueCaps);
  const nodesField = textField("nodes", "Nodes", {
    value: entry.nodes,
    placeholder: "all",
    hint: `Names, separated by commas. Live now: ${[...new Set(nodes.map(({ name }) => name))].join(", ")}.`,
  });
  return { content: [nameField, fieldRow(limits), caps.element, nodesField], onEdit: caps.update };
}

/** A queue that has no row gets one. */
export async function editQueue(name, status) {
  const entry = await get(urlOf(name)).catch(nullIf("not_found"));
  if (entry) return editQueueRow(entry.id);
  formDialog({
    title: `Edit ${name}`,
    ...queueForm({}, status),
    label: "Save",
    async submit(values) {
      const taken = invalid("", "Someone else has given this queue settings meanwhile. Open it again to see them.");
      await createRow(urlOf(name), values, taken);
      return "Saved";
    },
  });
}

export async function editQueueRow(id) {
  const row = await loadRow("QueueSetting", id);
  const { entry, status } = row;
  const inUse = !hasProblem(row, "QueueName") && status.queues.some(({ name }) => sameName(name, entry.queueName));
  const nameField =
    !inUse &&
    textField("queueName", "Queue", {
      value: entry.queueName,
      required: true,
      suggestions: status.queues.map(({ name }) => name),
    });
  rowDialog(row, {
    title: inUse ? `Edit ${entry.queueName}` : `Edit row ${id} of QueueSetting`,
    ...queueForm(entry, status, nameField),
    extra: () => button(inUse ? "Use the defaults…" : "Delete…", () => confirmDelete(entry, inUse), "danger"),
  });
}

async function confirmDelete({ id, queueName }, inUse) {
  // The list has the newest row first, and the oldest counts.
  const namesakes = inUse ? (await get("v1/config/queues", { name: queueName })).items : [];
  const heir = namesakes.findLast((other) => other.id !== id);
  const effect = heir
    ? `Row ${heir.id}, which repeats the name, then counts in its place. Delete that too for the defaults.`
    : "All nodes then serve it, with a prefetch of 256 and 16 requests at once.";
  confirmAction({
    title: inUse ? `Delete the settings of ${queueName}?` : `Delete row ${id} of QueueSetting?`,
    text: h("p", inUse ? `${effect} The queue and its messages stay.` : "No queue uses this row. All other rows stay."),
    label: inUse ? "Delete settings" : "Delete row",
    danger: true,
    async action() {
      await write("DELETE", rowURL("QueueSetting", id));
      return inUse && !heir ? "The queue has the defaults again" : `Deleted row ${id}`;
    },
  });
}
