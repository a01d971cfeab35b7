import { h } from "./dom.js";

/** @param {number} x @param {number} y @param {number} r */
const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

/** Outlines on a 24 by 24 grid. */
export const PATHS = {
  overview: "M4 6l1.5 1.5L8 5M4 12l1.5 1.5L8 11M5 18h2M12 6.5h8M12 12.5h8M12 18h8",
  plan: "M4 4h16v16H4zM4 12h5M13 12h7M13 4v4M13 12v8",
  monitor: `${ring(12, 12, 1.5)}M8 8a5.7 5.7 0 0 0 0 8M16 8a5.7 5.7 0 0 1 0 8M5 5a10 10 0 0 0 0 14M19 5a10 10 0 0 1 0 14`,
  survey: `${ring(6, 18, 2)}${ring(18, 6, 2)}M8 18h7.5a3 3 0 0 0 0-6h-7a3 3 0 0 1 0-6H16`,
  diagnose: `M4 4v16h16${ring(9, 15, 1)}${ring(11, 9, 1)}${ring(16, 13, 1)}${ring(18, 6, 1)}`,
  maps: "M12 4l9 4.5-9 4.5-9-4.5zM3 12.5l9 4.5 9-4.5M3 16.5l9 4.5 9-4.5",
  signals: "M5 20v-3M10 20v-7M15 20V9M20 20V4",
  live: `M12 21c-4-4-7-7.3-7-11a7 7 0 0 1 14 0c0 3.7-3 7-7 11z${ring(12, 10, 2.5)}`,
  history: `${ring(12, 12, 8.5)}M12 7.5V12l3 2`,
  device: `M4 4h8l8 8-8 8-8-8z${ring(8.5, 8.5, 1)}`,
  audit: "M6 3h12v18H6zM9 8h6M9 12h6M9 16h3",
  settings: `M4 7h9M17 7h3M4 17h3M11 17h9${ring(15, 7, 2)}${ring(9, 17, 2)}`,
  good: "M5 12.5l4.5 4.5L19 7.5",
  warn: "M12 4l9 16H3zM12 10v4M12 17v.1",
  bad: `${ring(12, 12, 8.5)}M9 9l6 6M15 9l-6 6`,
  info: `${ring(12, 12, 8.5)}M12 11v5M12 8v.1`,
  plain: ring(12, 12, 6),
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  undo: "M8 5L4 9l4 4M4 9h10a5 5 0 0 1 0 10h-4",
  redo: "M16 5l4 4-4 4M20 9H10a5 5 0 0 0 0 10h4",
  again: "M19 4v5h-5M19 9a7.5 7.5 0 1 0 .5 5",
  turn: "M4 12h9v8H4zM12 3L9 6l3 3M9 6h5a6 6 0 0 1 6 6v1",
  pointer: "M6 4l13 7-6 2-2 6z",
  polygon: "M5 8l8-4 7 6-3 10H7z",
  lasso: "M7 15c-2-1-3-2.7-3-4.5C4 7.5 7.5 5 12 5s8 2.5 8 5.5-3.5 5.5-8 5.5H9a2 2 0 1 0-2 2v3",
  move: "M12 3v18M3 12h18M9.5 5.5L12 3l2.5 2.5M9.5 18.5L12 21l2.5-2.5M5.5 9.5L3 12l2.5 2.5M18.5 9.5L21 12l-2.5 2.5",
  ruler: "M3 16L16 3l5 5L8 21zM8 11l2 2M11 8l2 2M14 5l2 2M5 14l2 2",
  upload: "M12 16V4M7.5 8.5L12 4l4.5 4.5M4 16v4h16v-4",
  download: "M12 4v12M7.5 11.5L12 16l4.5-4.5M4 16v4h16v-4",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  remove: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  merge: "M5 4v4l7 6v6M19 4v4l-7 6",
  pause: "M9 5v14M15 5v14",
  phone: "M7 3h10v18H7zM11 18h2",
  menu: "M4 7h16M4 12h16M4 17h16",
  back: "M14 6l-6 6 6 6",
  theme: `${ring(12, 12, 8)}M12 4v16M12 9l5-3M12 14l7.5-4.5M12 19l7.5-4.5`,
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  code: "M8 7l-5 5 5 5M16 7l5 5-5 5",
  key: `${ring(8, 15, 4)}M11 12l8-8M16 7l3 3`,
};

/** @param {IconName} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: PATHS[name] }));
}
