import { svg } from "./dom.js";

const ring = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const bell = "M12 4a5.5 5.5 0 0 0-5.5 5.5c0 4-1 5.5-2 7h15c-1-1.5-2-3-2-7A5.5 5.5 0 0 0 12 4zM10 20h4";

/** Outlines on a grid of 24. */
const outlines = {
  alert: "M12 4 2.8 19.5h18.4zM12 10v4M12 16.8v.1",
  back: "M14.5 5l-7 7 7 7",
  bell,
  bellOff: `${bell}M3.5 3.5l17 17`,
  bars: "M5 20v-8M12 20V4M19 20V9",
  calendar: "M4 6h16v14H4zM4 10.5h16M8 3.5v4M16 3.5v4",
  chart: "M4 4v16h16M8 14.5l3.5-4.5 3.5 3 4.5-6",
  check: "M5 12.5l4.5 4.5L19 7.5",
  checkAll: "M2.5 12.5 7 17l9-10M12 16l1 1 9-10",
  close: "M6 6l12 12M18 6 6 18",
  cluster: "M4 4.5h16v6H4zM4 13.5h16v6H4zM7.5 7.5h.1M7.5 16.5h.1",
  copy: "M9 9h11v11H9zM15 5V4H4v11h1",
  done: `${ring}M8 12.5l2.8 2.8L16 9.5`,
  download: "M12 4v11M7 10.5l5 5 5-5M5 20h14",
  forward: "M9.5 5l7 7-7 7",
  inbox: "M3.5 13 6 5h12l2.5 8v6h-17zM3.5 13h5l1.5 2.5h4l1.5-2.5h5",
  link: "M14 4h6v6M20 4l-9 9M18 14v6H4V6h6",
  map: "M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 13.5H20V20h-6.5z",
  note: "M4 5h16v11.5H10.5L6.5 20v-3.5H4zM8 9.2h8M8 12.5h5",
  plus: "M12 5v14M5 12h14",
  pulse: "M2.5 12h4.5l2.5-7 5 14 2.5-7h4.5",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5 20 20",
  sliders: "M4 7h9M19 7h1M4 17h1M11 17h9M16 4.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z" +
    "M8 14.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z",
  snooze: "M19.5 14.2A8 8 0 0 1 9.8 4.5a8 8 0 1 0 9.7 9.7z",
  team:
    "M9 5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7zM2.5 19.5c.7-3 3-4.5 6.5-4.5s5.8 1.5 6.5 4.5M16 5.3a3.5 3.5 0 0 1 0 6.4" +
    "M18.5 15.5c1.5.7 2.6 2 3 4",
  time: `${ring}M12 7.5V12l3 2`,
  undo: "M8.5 5 4.5 9l4 4M4.5 9h10a5 5 0 0 1 0 10H9",
  up: "M12 19V5M6 11l6-6 6 6",
  user: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4.5 20c.8-3.3 3.5-5 7.5-5s6.7 1.7 7.5 5",
};

/** @typedef {keyof typeof outlines} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: outlines[name] }));
}
