// A task's page: its progress, its instructions, its parameters and its result.

import { taskButtons } from "../forms/instructions.js";
import { nullIf, path, request, withQuery } from "../lib/api.js";
import { readableBody } from "../lib/body.js";
import { teamOfMission } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { clock, duration } from "../lib/time.js";
import { actsAs } from "../lib/viewer.js";
import { card, empty, facts, heading, link, mono, muted } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { progressOf } from "./tasks.js";

const parent = ["Tasks", "#/tasks"];

export function taskPage(id) {
  return {
    title: `Task ${id}`,
    // The bytes are kept, because parsing would round long numbers in the parameters and the result.
    load: () => request("GET", path`v1/tasks/${id}`).catch(nullIf("not_found")).catch(nullIf("forbidden")),
    render: (bytes) =>
      bytes
        ? render(bytes)
        : [heading({ parent, title: id }), card("", empty("tasks", "No such task", "It may be past its retention, or another team's."))],
  };
}

function render(bytes) {
  const task = JSON.parse(new TextDecoder().decode(bytes));
  const about = ["A task of ", link(withQuery("#/tasks", { mission: task.mission }), task.mission)];
  return [
    heading({ parent, title: task.missionID, state: task.state, about, actions: taskButtons(task) }),
    h(
      "div.columns",
      h("div.column", card("Details", details(task)), card("Instructions", instructions(task))),
      h(
        "div.column",
        card(
          "Record",
          h("pre.body", { tabindex: 0 }, readableBody(bytes).text),
          muted(["reader", "sender"].some((role) => actsAs(role, teamOfMission(task.mission))) ? "With its parameters and result" : "A viewer sees no parameters or result"),
        ),
      ),
    ),
  ];
}

function details(task) {
  return facts([
    ["Progress", Boolean(task.progress || task.error || task.retryAt) && progressOf(task)],
    ["Starts", task.attempt],
    ["Failures", task.failures],
    ["Retries", task.retries && `Up to ${task.retries}, each after ${duration(task.retryDelay)}`],
    ["Worker", task.worker && mono(task.worker)],
    ["Submitted", clock(task.submittedAt)],
    ["Started", task.startedAt && clock(task.startedAt)],
    ["Finished", task.finishedAt && clock(task.finishedAt)],
  ]);
}

/** What it means that an instruction has not been sent. */
function unsent({ state, attempt }, { instruction }) {
  if (state === "queued") return "Held for the start";
  if (state === "running" || state === "paused") return "Not sent yet";
  if (state === "cancelled" && instruction === "cancel")
    return attempt ? "Applied without a worker" : "Applied before the start";
  return "Never sent";
}

function instructions(task) {
  const items = task.instructions;
  if (items.length === 0) return h("p.note", "None so far.");
  return table({
    items,
    key: ({ instructionID }) => instructionID,
    columns: [
      ["Instruction", ({ instruction }) => mono(instruction), "wide"],
      ["Given", ({ at }) => clock(at)],
      ["State", (item) => (item.sent ? "Sent" : unsent(task, item))],
    ],
  });
}
