// The buttons that pause, resume, cancel and retry a task.

import { path, post } from "../lib/api.js";
import { teamOfMission } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { refresh } from "../lib/live.js";
import { now } from "../lib/time.js";
import { senderButton } from "../ui/buttons.js";
import { confirmAction } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";

/**
 * Sends an instruction, and shows what came of it. The task may have moved on since the page was drawn.
 * @param {{missionID: string}} task
 * @param {"cancel" | "pause" | "resume"} instruction
 */
async function instruct({ missionID }, instruction) {
  const { outcome, state } = await post(path`v1/tasks/${missionID}/instructions`, { instruction });
  const notices = {
    sent: [instruction === "cancel" ? "Told the worker to stop" : `Asked the worker to ${instruction}`],
    applied: ["Cancelled"],
    held: [`The task will start ${instruction === "pause" ? "paused" : "without a pause"}`],
    waiting: [`The worker gets the ${instruction} with its next report`],
    pending: [`The ${instruction} is saved, but has not reached the worker: it or the broker is away.`, "neutral"],
    ignored: [`Nothing was cancelled: the task had already ended as ${state}.`, "neutral"],
  };
  toast(...notices[outcome]);
}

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
      h("p", queued ? "It will not start." : "Its worker is told to stop.", " A retry would run it from its beginning."),
    ],
    label: "Cancel task",
    danger: true,
    action: () => instruct(task, "cancel"),
  });
}

/** @param {{missionID: string}} task */
async function retry({ missionID }) {
  await post(path`v1/tasks/${missionID}/retry`, {});
  toast("Queued again");
  await refresh();
}

export function taskButtons(task, style = "plain") {
  if (task.state === "succeeded") return null;
  const team = teamOfMission(task.mission);
  if (task.state === "failed" || task.state === "cancelled") return senderButton(team, "Retry", () => retry(task), style, "retry");
  const [label, instruction] = isPausedOrAskedTo(task) ? ["Resume", "resume"] : ["Pause", "pause"];
  const toggle = async () => {
    await instruct(task, instruction);
    await refresh();
  };
  return [
    Date.parse(task.retryAt) > now() && senderButton(team, "Retry now", () => retry(task), style, "retry"),
    senderButton(team, label, toggle, style, "pause"),
    senderButton(team, "Cancel…", () => confirmCancel(task), `${style}.danger`),
  ];
}
