// A browser's tabs share one login, so each tells the others when it has logged in or out.

const tabs = new BroadcastChannel("jmsg-login");

export const announceLogin = () => tabs.postMessage("changed");

/** @param {() => void} listener */
export const onLoginElsewhere = (listener) => tabs.addEventListener("message", listener);
