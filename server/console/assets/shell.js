// The frame around every page: navigation, the search box, and banners about what is away.

import { apiEvents, post } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { patch } from "./lib/patch.js";
import { go, links, place } from "./lib/router.js";
import { announceLogin } from "./lib/tabs.js";
import { switchTheme } from "./lib/theme.js";
import { clock } from "./lib/time.js";
import { mayRead, roleInWords, viewer } from "./lib/viewer.js";
import { capitalized, compact, counted } from "./lib/words.js";
import { openSections } from "./sections.js";
import { showShortcuts } from "./shortcuts.js";
import { iconButton } from "./ui/buttons.js";
import { icon } from "./ui/icons.js";
import { callout, card, empty, link } from "./ui/parts.js";

export function drawShell(app, view) {
  const { page, link: key, status, data, loadedAt, error } = view;
  document.title = `${page.title} · jmsg`;
  const loading = !loadedAt && !error;
  patch(
    app,
    h(
      "div.shell",
      sidebar(status),
      topBar(view),
      h(
        "main",
        { tabindex: -1, "data-loading": loading },
        h("div.banners", { role: "alert" }, banners(view)),
        // The key keeps what was typed into one page out of the next.
        loadedAt && h("div.page", { "data-key": key, class: error && "stale" }, page.render(data, status)),
        isBadLink(view) && h("div.page", { "data-key": key }, badLink(view)),
        loading && h("p.loading", "Loading…"),
      ),
    ),
  );
}

const isBadLink = ({ loadedAt, error }) => !loadedAt && error?.code === "invalid";

function badLink({ page, error }) {
  const { base, section, query } = place();
  const wayOut = Object.keys(query).length ? link(base, "Open it without filters") : link(`#/${section}`, "Go to the list");
  return [page.controls?.(), card("", empty("alert", "This link is not valid", `${capitalized(error.message)}.`, wayOut))];
}

function sidebar(status) {
  const roles = `${viewer.grants.map(roleInWords).join(", ")} on ${status?.node ?? viewer.node}`;
  return h(
    "aside.sidebar",
    h("a.brand", { href: "#/" }, h("img", { src: "assets/logo.svg", alt: "" }), "jmsg"),
    h(
      "nav.sections",
      { "aria-label": "Sections" },
      openSections().map((section) => sectionLink(section, status)),
    ),
    h(
      "div.account",
      h("div.who", h("strong", viewer.name), h("span", { title: roles }, roles)),
      iconButton("keyboard", "Keyboard shortcuts", showShortcuts),
      iconButton("theme", "Switch between light and dark", switchTheme),
      !viewer.open && iconButton("logout", "Log out", logOut),
    ),
  );
}

function sectionLink(section, status) {
  const count = status && section.alarm ? section.alarm(status) : 0;
  return [
    section.group && h("span.group", section.group),
    h(
      "a",
      { href: `#/${section.name}`, "aria-current": section.name === place().section && "page" },
      icon(section.icon),
      section.label,
      count > 0 && h("span.alarm", compact(count)),
    ),
  ];
}

async function logOut() {
  await post("v1/logout");
  announceLogin();
  viewer.role = "";
  apiEvents.dispatchEvent(new Event("unauthorized"));
}

function topBar({ error }) {
  const away = error?.code === "away";
  return h(
    "div.top-bar",
    mayRead() && searchBox(),
    h("span.pulse", { class: away ? "bad" : "good" }, away ? "Offline" : "Live"),
  );
}

function searchBox() {
  const onsubmit = (event) => {
    event.preventDefault();
    const find = new FormData(event.target).get("find").trim();
    event.target.reset();
    go(links.search({ find }));
  };
  const label = "Find a message by ID, idempotency key, tag or name";
  return h(
    "form.finder",
    { role: "search", onsubmit },
    icon("search"),
    h("input", {
      id: "find",
      name: "find",
      placeholder: label,
      "aria-label": label,
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
    }),
    h("kbd", "/"),
  );
}

function banners(view) {
  const { status, error, loadedAt } = view;
  const shown = loadedAt && ["What you see is from ", clock(loadedAt), ". "];
  if (error?.code === "away") return callout("bad", error.message, [shown, "The console keeps trying."]);
  const databaseAway = status?.database.up === false;
  return [
    databaseAway &&
      backEndBanner(
        "database",
        status.database,
        `Sends are still accepted. ${withoutWrites(status.journal)} The history cannot be read.`,
      ),
    !databaseAway && status?.database.readOnly && readOnlyBanner(status.database, status.journal),
    status?.journal?.behind && journalBanner(status.journal),
    status?.broker.up === false &&
      backEndBanner("broker", status.broker, "Sends go to the spool, if the node has one."),
    error &&
      !isBadLink(view) &&
      !(databaseAway && error.code === "unavailable") &&
      callout("bad", "This page could not be loaded", [capitalized(error.message), ". ", shown]),
  ];
}

/** @typedef {{depth: number | null, behind: boolean, ready: boolean}} Journal */

/** @param {Journal} [journal] */
function withoutWrites(journal) {
  return journal?.ready
    ? "Retries and scheduled, ordered and keyed messages wait, while others are delivered."
    : "Deliveries wait.";
}

/** @param {Journal} journal */
function journalBanner({ depth }) {
  const held = depth ? `${counted(depth, "batch", "batches")} of outcomes` : "outcomes";
  return callout("warn", "The history is behind", [`The journal holds ${held}, which lists and counts lack so far.`]);
}

/**
 * @param {{kind: string, since: string, error: string}} database
 * @param {Journal} [journal]
 */
function readOnlyBanner(database, journal) {
  const sends = database.kind === "sqlite" ? "Sends are refused." : "Sends are still accepted.";
  return callout(
    "bad",
    ["The database is read-only since ", clock(database.since)],
    [`${sends} ${withoutWrites(journal)} Nothing can be changed.`, h("span.mono.cause", database.error)],
  );
}

function backEndBanner(name, backEnd, consequence) {
  return callout(
    "bad",
    [`The ${name} is away since `, clock(backEnd.since)],
    [consequence, backEnd.error && h("span.mono.cause", backEnd.error)],
  );
}
