// The line drawings.

const ICONS = {
  overview: "M4 11l8-7 8 7v9h-5v-6H9v6H4z",
  chat: "M4 5h16v11H9l-5 4z",
  terminal: "M3 5h18v14H3zM7 10l3 2.5L7 15M13 15h4",
  activity: "M3 12h4l2.5-7 5 14 2.5-7h4",
  findings: "M5 21V4h13l-3 4.5 3 4.5H5",
  reports: "M5 3h14v18H5zM9 8h6M9 12h6M9 16h3",
  reach: "M3 9.5h5v5H3zM16 3h5v5h-5zM16 16h5v5h-5zM8 12h4M16 5.5h-4v13h4",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M13 5h4v4h-4zM7 15h4v4H7z",
  shield: "M12 3l8 3v5.5c0 4.5-3.2 8.1-8 9.5-4.8-1.4-8-5-8-9.5V6z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6 6 18",
  blocked: "M12 3a9 9 0 1 0 .01 0zM6 6l12 12",
  warning: "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  pencil: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  stop: "M7 7h10v10H7z",
  menu: "M4 7h16M4 12h16M4 17h16",
  undo: "M9 5 4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  pause: "M8 5v14M16 5v14",
};

/** @typedef {keyof typeof ICONS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}
