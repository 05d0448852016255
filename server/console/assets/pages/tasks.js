// The tasks, with their progress.

import { taskButtons } from "../forms/instructions.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { links } from "../lib/router.js";
import { clock, relative } from "../lib/time.js";
import { actsAnywhereAs } from "../lib/viewer.js";
import { capitalized } from "../lib/words.js";
import { badge, card, empty, heading, link, mono, muted, tally, toneOf } from "../ui/parts.js";
import { pager, pageSize, table, tabs } from "../ui/table.js";

const states = ["queued", "running", "paused", "succeeded", "failed", "cancelled"];

export function tasksPage({ state, mission, cursor }) {
  return {
    title: "Tasks",
    load: () => get("v1/tasks", { state, mission, cursor, limit: pageSize }),
    render: (list) => [
      heading({
        title: mission ? `Tasks of ${mission}` : "Tasks",
        about: "Long work that workers pull, such as transcoding or exports.",
        actions: tabs("state", [["", "All"], ...states.map((name) => [name, capitalized(name)])]),
      }),
      card("", [list.items.length ? taskTable(list.items) : nothingHere(state), pager(list)]),
    ],
  };
}

const nothingHere = (state) =>
  empty(
    "tasks",
    state ? `No ${state} tasks` : "No tasks yet",
    !state && ["Submit one with ", mono("POST /v1/tasks"), ", and run it with ", mono("jmsg work"), "."],
  );

/** A bar with the percentage, above the worker's note or the task's error. */
export function progressOf({ state, progress, error, retryAt }) {
  const percent = state === "succeeded" ? 100 : progress?.percent;
  return h(
    "div.stack",
    percent !== undefined &&
      h(
        "div.progress",
        { class: toneOf(state) },
        h("progress", { max: 100, value: percent, "aria-label": "Progress" }),
        `${Math.floor(percent)}%`,
      ),
    error ? h("span.error", error) : progress?.note && muted(progress.note),
    retryAt && muted(["Retry from ", clock(retryAt)]),
  );
}

function taskTable(items) {
  return table({
    items,
    key: ({ missionID }) => missionID,
    href: ({ missionID }) => links.task(missionID),
    columns: [
      [
        "Task",
        ({ mission, missionID }) => h("div.stack", link(links.task(missionID), mono(missionID)), muted(mission)),
        "lead",
      ],
      ["State", ({ state }) => badge(state)],
      ["Progress", progressOf, "wide"],
      ["Submitted", ({ submittedAt }) => relative(submittedAt), "age"],
      ["Starts", ({ attempt }) => tally(attempt), "count"],
      actsAnywhereAs("sender") && ["", (task) => taskButtons(task, "small"), "controls"],
    ],
  });
}
