// Starts the console: finds out who is looking, and opens the page that the URL names.

import { apiEvents, get } from "./lib/api.js";
import { stopWatching, watch } from "./lib/live.js";
import { restorePosition, swapPosition } from "./lib/position.js";
import { ignoreRepeats } from "./lib/repeats.js";
import { place } from "./lib/router.js";
import { onLoginElsewhere } from "./lib/tabs.js";
import { restoreTheme } from "./lib/theme.js";
import { viewer } from "./lib/viewer.js";
import { loginPage, startFailure } from "./pages/login.js";
import { pageAt } from "./sections.js";
import { drawShell } from "./shell.js";
import { handleShortcut } from "./shortcuts.js";
import { closeDialogs } from "./ui/dialog.js";

const startRetryMs = 3000;
const app = document.getElementById("app");

let shownBase = null;

function openPage() {
  if (!viewer.role) return;
  closeDialogs();
  const { base } = place();
  const moved = base !== shownBase;
  shownBase = base;
  let position = swapPosition();
  watch(pageAt(place()), (view) => {
    drawShell(app, view);
    if (!position || !view.loadedAt) return;
    restorePosition(position);
    position = null;
  });
  if (moved) scrollTo(0, 0);
  document.querySelector("main").focus({ preventScroll: true });
}

function enter(identity) {
  stopWatching();
  Object.assign(viewer, { messages: null }, identity);
  app.replaceChildren();
  openPage();
}

// The URL stays as it is, so the viewer is back on the same page after logging in.
function askForLogin() {
  if (app.querySelector(".login form")) return;
  const ended = Boolean(viewer.role);
  viewer.role = "";
  stopWatching();
  closeDialogs();
  document.title = "Log in · jmsg";
  app.replaceChildren(loginPage(enter, ended));
  app.querySelector("input").focus();
}

async function start() {
  const identity = await get("v1/whoami").catch((error) => {
    if (error.code === "unauthorized") return;
    app.replaceChildren(startFailure(error));
    setTimeout(start, startRetryMs);
  });
  if (identity) enter(identity);
}

// The login in the other tab may be to another installation behind the same proxy, which changes nothing here.
async function followLogin() {
  const identity = await get("v1/whoami").catch(() => null);
  const who = ({ name, role, grants }) => JSON.stringify([name, role, grants]);
  if (identity && who(identity) !== who(viewer)) enter(identity);
}

apiEvents.addEventListener("unauthorized", askForLogin);
onLoginElsewhere(followLogin);
ignoreRepeats();
addEventListener("hashchange", openPage);
addEventListener("keydown", handleShortcut);
start();
restoreTheme();
