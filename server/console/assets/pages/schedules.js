// The recurring messages, with their last and next ticks.

import { editSchedule, newSchedule, scheduleURL } from "../forms/schedule.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { links } from "../lib/router.js";
import { clock, relative } from "../lib/time.js";
import { isEditor, ownFirst } from "../lib/viewer.js";
import { capitalized } from "../lib/words.js";
import { editorButton, teamButton } from "../ui/buttons.js";
import { confirmAction } from "../ui/dialog.js";
import { badge, card, empty, heading, link, mono, muted } from "../ui/parts.js";
import { badRows } from "../ui/problems.js";
import { pager, pageSize, table } from "../ui/table.js";

/**
 * @typedef {object} Schedule as GET /v1/schedules has it
 * @property {number} id
 * @property {string} scheduleName
 * @property {string} messageName
 * @property {string} cron
 * @property {string} timeZone
 * @property {string} [team]
 * @property {boolean} paused
 * @property {string} [problem]
 * @property {string[]} next
 * @property {string} [lastAt]
 * @property {string} [lastId]
 */

export function schedulesPage({ cursor }) {
  return { title: "Schedules", load: () => get("v1/schedules", { cursor, limit: pageSize }), render };
}

function render(list, status) {
  const ignored = status.problems.filter(({ table, column }) => table === "MessageSchedule" && column === "ScheduleName");
  return [
    heading({
      title: "Schedules",
      about: "Messages that jmsg sends by the clock. Times are shown in your own zone.",
      actions: editorButton("New schedule", newSchedule, "primary"),
    }),
    badRows(ignored, editSchedule),
    card("", [
      list.items.length
        ? scheduleTable(list.items)
        : empty("schedules", "No schedules yet", "A schedule sends a message every night, or every few seconds, once for all nodes."),
      pager(list),
    ]),
  ];
}

/** @param {Schedule} schedule */
function nextTicks({ problem, paused, next }) {
  if (problem) return h("div.stack", h("span", badge("invalid")), h("span.error", capitalized(problem)));
  if (paused) return badge("paused");
  return h("div.stack", h("span", clock(next[0]), ", ", relative(next[0])), next.slice(1).map((tick) => muted(clock(tick))));
}

/** @param {Schedule} schedule */
function confirmRun({ scheduleName, messageName }) {
  confirmAction({
    title: `Run ${scheduleName} now?`,
    text: h("p", `This sends one ${messageName} message, beside those of its ticks.`),
    label: "Send message",
    async action() {
      await post(`${scheduleURL(scheduleName)}/run`);
      return `Sent ${messageName}`;
    },
  });
}

/** @param {Schedule[]} items */
function scheduleTable(items) {
  const what = ({ scheduleName, messageName }) =>
    h("div.stack", h("strong", scheduleName), link(links.search({ name: messageName }), messageName));
  const controls = (schedule) => [
    !schedule.problem && teamButton(schedule.team, "Run now…", () => confirmRun(schedule), "small"),
    teamButton(schedule.team, "Edit", () => editSchedule(schedule.id), "small"),
  ];
  return table({
    items: items.toSorted(ownFirst),
    key: ({ id }) => id,
    columns: [
      ["Schedule", what, "lead"],
      items.some(({ team }) => team !== items[0].team) && ["Team", ({ team }) => team ?? muted("Admins")],
      ["When", ({ cron, timeZone }) => h("div.stack", mono(cron), muted(timeZone))],
      ["Next", nextTicks, "wide"],
      ["Last", ({ lastAt, lastId }) => (lastAt ? link(links.message(lastId), relative(lastAt)) : muted("Not yet")), "age"],
      isEditor() && ["", controls, "controls"],
    ],
  });
}
