// Editing a row of the configuration: shows what is wrong with it, saves only what was changed,
// and warns before that replaces what someone else has saved meanwhile.

import { get, getRow, path, write } from "../lib/api.js";
import { capitalized } from "../lib/words.js";
import { formDialog } from "../ui/dialog.js";
import { checkField } from "../ui/fields.js";
import { invalid, showErrors } from "../ui/form.js";
import { toast } from "../ui/toast.js";

/**
 * @typedef {"MessageConfig" | "MessageConsumersConfig" | "QueueSetting" | "MessageSchedule"} Table
 * @typedef {{table: Table, id: number, column?: string, value?: string, detail: string}} Problem
 * @typedef {{entry: object, etag: ?string}} Version
 * @typedef {Version & {table: Table, problems: Problem[], status: object}} Row
 */

/** The API shows this for a secret, and keeps what is stored when it is sent back. */
export const masked = "xxxxx";

const routes = {
  MessageConfig: "rows/messages",
  MessageConsumersConfig: "consumers",
  QueueSetting: "rows/queues",
  MessageSchedule: "rows/schedules",
};

/** @type {(table: Table, id: number) => string} */
export const rowURL = (table, id) => `v1/config/${routes[table]}/${path`${id}`}`;

const fieldOf = (column = "") =>
  column.replace(/^[A-Z]+/, (capitals) => capitals.toLowerCase());

/** @type {(status: object, table: Table, id: number) => Problem[]} */
export const problemsOf = ({ problems }, table, id) =>
  problems.filter((problem) => problem.table === table && problem.id === id);

/** What the cells hold that the API gives as null, because they are not of their column's type. */
export const unreadableCells = (problems) =>
  Object.fromEntries(problems.filter(({ value }) => value).map(({ column, value }) => [fieldOf(column), value]));

/** @returns {Promise<Version>} */
async function readVersion(table, id) {
  const { entry, etag } = await getRow(rowURL(table, id));
  return { entry: { ...entry, secret: entry.secret ?? (entry.hasSecret ? masked : null) }, etag };
}

/** @returns {Promise<Row>} whose entry has the unreadable cells as text */
export async function loadRow(table, id) {
  const { entry, etag } = await readVersion(table, id);
  const status = await get("v1/status");
  const problems = problemsOf(status, table, id);
  return { table, etag, entry: { ...entry, ...unreadableCells(problems) }, problems, status };
}

/** @type {(row: Row, column: string) => boolean} */
export const hasProblem = ({ problems }, column) => problems.some((problem) => problem.column === column);

const asJSON = (value) => JSON.stringify(value ?? null);
const maskCount = (value) => asJSON(value).split(masked).length;

function inWords(value) {
  if (value == null) return "empty";
  return typeof value === "object" ? Object.entries(value).map(([name, text]) => `${name}: ${text}`).join(", ") : value;
}

// The errors for the fields in which the changes would undo someone else's.
function clashes(changes, before, now) {
  const replace = "Save again to replace that with what is here.";
  return Object.entries(changes).flatMap(([field, value]) => {
    if (asJSON(now[field]) !== asJSON(before[field]) && asJSON(now[field]) !== asJSON(value))
      return invalid(field, `Someone else has changed this since you opened the form. It is now ${inWords(now[field])}. ${replace}`);
    if (maskCount(value) < maskCount(now[field]))
      return invalid(field, `Someone else has changed the row since you opened the form, perhaps a hidden value here. ${replace}`);
    return [];
  });
}

/** Returns a function that saves a form's values. After a warning, calling it again overrules that. */
function saver({ table, entry, etag, problems }) {
  const url = rowURL(table, entry.id);
  const faulty = problems.map(({ column }) => fieldOf(column));
  const unreadable = Object.keys(unreadableCells(problems));
  let seen = { entry: { ...entry, ...Object.fromEntries(unreadable.map((field) => [field, null])) }, etag };
  const patch = (changes) => write("PATCH", url, changes, seen.etag ? { "If-Match": seen.etag } : {});
  return async (values) => {
    // A broken cell may look empty, so a field that has a problem is saved also if it seems the same.
    const meant = ([field, value]) => faulty.includes(field) || asJSON(value) !== asJSON(entry[field]);
    const changes = Object.fromEntries(Object.entries(values).filter(meant));
    try {
      await patch(changes);
    } catch (error) {
      if (error.status !== 412) throw error;
      const before = seen.entry;
      seen = await readVersion(table, entry.id);
      const warnings = clashes(changes, before, seen.entry);
      if (warnings.length > 0) throw new AggregateError(warnings);
      await patch(changes);
    }
  };
}

function errorOf({ column, detail }) {
  const field = fieldOf(column);
  return invalid(field, column && detail.startsWith(`${column} `) ? field + detail.slice(column.length) : detail);
}

/** A box for each broken cell that looks empty because it may hold a secret. Only a tick lets the empty field erase it. */
function erasers({ entry, problems }) {
  const hidden = problems.filter(({ column }) => ["Headers", "OAuth"].includes(column) && !entry[fieldOf(column)]);
  return hidden.map(({ column }) => {
    const box = checkField(`erase${column}`, `Erase the stored ${column}`, {
      hint: "It is not shown, as it may hold a secret. It stays unless you erase it or enter a new one.",
    });
    return { field: fieldOf(column), ticked: box.read, box: Object.assign(box, { read: () => undefined }) };
  });
}

/**
 * Opens the form for a row; see formDialog for the options.
 * @param {Row} row
 */
export function rowDialog(row, options) {
  const [save, hidden] = [saver(row), erasers(row)];
  const dialog = formDialog({
    ...options,
    label: "Save",
    async submit(values) {
      for (const { field, ticked } of hidden) if (values[field] === null && !ticked()) delete values[field];
      await save(values);
      // It is saved, whether or not the status can be read.
      const status = await get("v1/status").catch(() => ({ problems: [] }));
      const [left] = problemsOf(status, row.table, row.entry.id);
      if (!left) return "Saved";
      toast(`Saved, but the row has a problem. ${capitalized(left.detail)}.`, "bad");
    },
  });
  const form = dialog.querySelector("form");
  const shown = (field) => form.querySelector(`.field[data-name="${field}"]`);
  for (const { field, box } of hidden) shown(field).after(box);
  showErrors(form, row.problems.map((problem) => (shown(fieldOf(problem.column)) ? errorOf(problem) : invalid("", problem.detail))));
}

/** Adds a row, unless one of that name has come meanwhile, which a plain PUT would replace without a word. */
export async function createRow(url, values, taken) {
  await write("PUT", url, values, { "If-None-Match": "*" }).catch((error) => {
    throw error.status === 412 ? taken : error;
  });
}
