// Light or dark: the system's choice until the user makes one. Canvases take their colours from here.

const KEY = "roomprint.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
/** @type {Map<string, string>} */
const colours = new Map();

export const isDark = () => document.documentElement.dataset.theme === "dark";

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? (system.matches ? "dark" : "light");
  colours.clear();
  dispatchEvent(new Event("theme"));
}

export function followTheme() {
  system.addEventListener("change", apply);
  apply();
}

export function switchTheme() {
  if (isDark() === system.matches) localStorage.setItem(KEY, isDark() ? "light" : "dark");
  else localStorage.removeItem(KEY);
  apply();
}

/** @param {string} name of a custom property in theme.css */
export function colour(name) {
  const value = colours.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  colours.set(name, value);
  return value;
}

const SERIES = 7;

/** The name of a colour for the nth of several things. @param {number} index */
export const series = (index) => `series-${index % SERIES}`;
