// Brings the viewer back to where they were on a page, after Back or Forward.
// The browser cannot do that itself, because the page is empty until its data has come.

const maxRemembered = 100;

/** @typedef {{top: number, row?: string}} Position How far the page is scrolled, and the row that has the focus. */

/** @type {Map<number, Position>} */
const positions = new Map();
let visit = 0;

history.scrollRestoration = "manual";

/**
 * Notes the position on the page that is being left.
 * @returns {Position | undefined} that on the page which the URL now names, if the viewer is coming back to it
 */
export function swapPosition() {
  positions.set(visit, { top: scrollY, row: document.activeElement.closest("[data-row]")?.dataset.key });
  if (positions.size > maxRemembered) positions.delete(positions.keys().next().value);
  visit = history.state?.visit ?? Math.random();
  history.replaceState({ visit }, "");
  return positions.get(visit);
}

/** @param {Position} position */
export function restorePosition({ top, row }) {
  scrollTo(0, top);
  [...document.querySelectorAll("[data-row]")].find(({ dataset }) => dataset.key === row)?.focus({ preventScroll: true });
}
