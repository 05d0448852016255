// Who is looking at the console. Pages leave out the controls that the role would be refused.

/** The answer of GET /v1/whoami, once the viewer is logged in. */
export const viewer = { name: "", role: "", messages: null, open: false, node: "", version: "" };

export const isAdmin = () => viewer.role === "admin";
export const mayRead = () => isAdmin() || viewer.role === "reader";
