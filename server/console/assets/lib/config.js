// The configuration as far as the viewer may see it, and whose its names and consumers are.

import { get } from "./api.js";
import { actsAs, isEditor, ownFirst, viewer } from "./viewer.js";

async function listAll(table) {
  const items = [];
  for (let page = { next: null }; page.next !== ""; ) {
    page = await get(`v1/config/${table}`, { cursor: page.next });
    items.push(...page.items);
  }
  return items.reverse();
}

/**
 * An export has only a team's own rows, and is not for viewers. The lists also have the names that a team may subscribe to.
 * @returns {Promise<{messages: object[], consumers: object[], queues: object[]}>}
 */
export async function readConfig() {
  if (actsAs("reader")) return get("v1/config");
  const [messages, consumers, queues] = await Promise.all(["messages", "consumers", "queues"].map(listAll));
  return { messages, consumers, queues };
}

let entriesOfNames = new Map();
let teamsOfConsumers = new Map();

/** Only a viewer with a team needs to know whose the names are. A failure keeps what was known. */
export async function loadOwners() {
  if (!viewer.grants.some(({ team }) => team)) return;
  const messages = await listAll("messages").catch(() => null);
  if (messages) entriesOfNames = new Map(messages.reverse().map((entry) => [entry.messageName.toLowerCase(), entry]));
}

/** @param {{id: number, team?: string}[]} consumers as the status has them */
export function noteOwners(consumers) {
  teamsOfConsumers = new Map(consumers.map(({ id, team }) => [id, team]));
}

/** @typedef {{team?: ?string, subscribers?: ?string}} Owners of a name */

/** @type {(name?: string) => Owners} */
export const ownersOf = (name = "") => entriesOfNames.get(name.trim().toLowerCase()) ?? {};

/** @type {(name?: string) => ?string} */
export const teamOfName = (name) => ownersOf(name).team;

/** @param {Owners} owners */
export function maySubscribe({ team, subscribers }) {
  const admitted = [team, ...(subscribers?.toLowerCase().split(/[\s,;]+/) ?? [])];
  return isEditor() && (!subscribers || admitted.some((one) => actsAs("editor", one)));
}

/** @type {(delivery: {consumerId: number, name: string}) => ?string} also for a dead group or a held key */
export const teamOfDelivery = ({ consumerId, name }) => (consumerId ? teamsOfConsumers.get(consumerId) : teamOfName(name));

/** @type {(a: {consumerId: number, name: string}, b: {consumerId: number, name: string}) => number} */
export const ownDeliveriesFirst = (a, b) => ownFirst({ team: teamOfDelivery(a) }, { team: teamOfDelivery(b) });

/** @type {(mission: string) => string | undefined} */
export const teamOfMission = (mission) => mission.toLowerCase().match(/^([^.]*)\./)?.[1];

/** @type {(role: string, messages: {messageName: string, team: ?string}[]) => string[]} those for which the viewer has the role */
export const ownedNames = (role, messages) => messages.filter(({ team }) => actsAs(role, team)).map(({ messageName }) => messageName);
