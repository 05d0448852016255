// Light or dark: as the system says, until the viewer chooses.

const storageKey = "jmsg-theme";
const root = document.documentElement;

export function restoreTheme() {
  root.dataset.theme = localStorage.getItem(storageKey) ?? "system";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const current = root.dataset.theme === "system" ? system : root.dataset.theme;
  const next = current === "dark" ? "light" : "dark";
  localStorage.setItem(storageKey, next === system ? "system" : next);
  restoreTheme();
}
