// All consumers, with how each is doing.

import { editConsumer, newConsumer, pauseButton } from "../forms/consumer.js";
import { isEditor } from "../lib/viewer.js";
import { editorButton } from "../ui/buttons.js";
import { byUrgency, consumerTable } from "../ui/consumers.js";
import { narrowing } from "../ui/narrow.js";
import { card, empty, heading } from "../ui/parts.js";
import { badRows } from "../ui/problems.js";

// A row whose name is wrong, or that repeats another, gets no message.
function rowsToMend({ consumers, problems }) {
  const listed = new Set(consumers.map(({ id }) => id));
  return problems.filter(
    ({ table, id, column }) => table === "MessageConsumersConfig" && (column === "MessageName" || !listed.has(id)),
  );
}

export function consumersPage() {
  const narrow = narrowing(
    "Filter by URL or name",
    ({ url, label = "", messageName, names = [], condition }) => `${label} ${url} ${messageName} ${names.join(" ")} ${condition}`,
  );
  const controls = isEditor() && ((consumer) => pauseButton(consumer, "small"));
  return {
    title: "Consumers",
    render: (_, { consumers, problems }) => [
      heading({
        title: "Consumers",
        about: "The URLs that messages are delivered to.",
        actions: [consumers.length > 0 && narrow.box(), editorButton("New consumer", () => newConsumer(), "primary")],
      }),
      badRows(rowsToMend({ consumers, problems }), editConsumer),
      card(
        "",
        consumers.length
          ? [consumerTable(narrow.pick(byUrgency(consumers)), { diagnosis: true, controls }), narrow.note(consumers)]
          : empty(
              "consumers",
              "No consumers yet",
              "A consumer is a URL that gets a POST for each message of a name, or of all that match a pattern.",
            ),
      ),
    ],
  };
}
