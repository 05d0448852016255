// Who is looking at the console. Pages leave out the controls that the node would refuse.

/** @typedef {{role: string, team?: string}} Right a role for one team, or without one for all */

/**
 * The answer of GET /v1/whoami, once the viewer is logged in.
 * @type {{name: string, role: string, messages: ?string[], grants: Right[], rights: Right[], open: boolean, node: string, version: string}}
 */
export const viewer = { name: "", role: "", messages: null, grants: [], rights: [], open: false, node: "", version: "" };

/** @type {(role: string, team?: ?string) => boolean} for what is that team's, or without one the admins' */
export const actsAs = (role, team) => viewer.rights.some((right) => right.role === role && (!right.team || right.team === team));

/** @type {(role: string) => boolean} */
export const actsAnywhereAs = (role) => viewer.rights.some((right) => right.role === role);

/** @type {(role: string) => string[]} empty also where the role is for all */
export const teamsAs = (role) => viewer.rights.filter((right) => right.role === role && right.team).map(({ team }) => team);

export const isAdmin = () => actsAs("admin");
export const isEditor = () => actsAnywhereAs("editor");
export const mayRead = () => actsAnywhereAs("viewer");
export const seesAllTeams = () => actsAs("viewer");

/** @type {(team?: ?string) => boolean} */
export const isOwnTeam = (team) => Boolean(team) && viewer.grants.some((grant) => grant.team === team);

/** @type {(a: {team?: ?string}, b: {team?: ?string}) => number} sorts the things of the viewer's own teams first */
export const ownFirst = (a, b) => isOwnTeam(b.team) - isOwnTeam(a.team);

/** @type {(right: Right) => string} */
export const roleInWords = ({ role, team }) => (team ? `${role} of ${team}` : role);
