// The buttons that pause, resume and cancel a task.

import { path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { refresh } from "../lib/live.js";
import { adminButton } from "../ui/buttons.js";
import { confirmAction } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";

const instruct = (task, instruction) => post(path`v1/tasks/${task.missionID}/instructions`, { instruction });

// A task counts as paused only once its worker says so, and a queued one has no worker yet.
function isPausedOrAskedTo(task) {
  const asked = task.instructions.findLast(({ instruction }) => instruction === "pause" || instruction === "resume");
  return task.state === "paused" || asked?.instruction === "pause";
}

function confirmCancel(task) {
  const queued = task.state === "queued";
  confirmAction({
    title: "Cancel this task?",
    text: [
      h("p.mono.subject", `${task.mission} ${task.missionID}`),
      h("p", queued ? "It will not start." : "Its worker is told to stop.", " This cannot be undone."),
    ],
    label: "Cancel task",
    danger: true,
    async action() {
      await instruct(task, "cancel");
      return queued ? "Cancelled" : "Told the worker to stop";
    },
  });
}

export function taskButtons(task, style = "plain") {
  if (!["queued", "running", "paused"].includes(task.state)) return null;
  const [label, instruction] = isPausedOrAskedTo(task) ? ["Resume", "resume"] : ["Pause", "pause"];
  const toggle = async () => {
    await instruct(task, instruction);
    toast(`Asked the task to ${instruction}`);
    await refresh();
  };
  return [
    adminButton(label, toggle, style, "pause"),
    adminButton("Cancel…", () => confirmCancel(task), `${style}.danger`),
  ];
}
