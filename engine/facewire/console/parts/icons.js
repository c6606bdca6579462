// Line icons on a grid of 24. Each stands beside words, or in a control that has a label.

const circle = (/** @type {number[]} */ ...[x, y, r]) =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const RING = circle(12, 12, 9);

const PATHS = {
  add: "M12 5v14M5 12h14",
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.2",
  back: "m14.5 6-6 6 6 6",
  camera: `M3 8h4l2-3h6l2 3h4v11H3z${circle(12, 13, 3.2)}`,
  check: "m5 12.5 4.5 4.5L19 7.5",
  clock: `${RING}M12 7v5l3.5 2`,
  close: "m6 6 12 12M18 6 6 18",
  code: "m8 7-5 5 5 5M16 7l5 5-5 5",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 20h14",
  edit: "m4 20 1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  erase: "M4 7h16M9.5 7V4h5v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  face: "M4 8V6a2 2 0 0 1 2-2h2M16 4h2a2 2 0 0 1 2 2v2M20 16v2a2 2 0 0 1-2 2h-2M8 20H6a2 2 0 0 1-2-2v-2M9.5 10v.8M14.5 10v.8M9 14.5q3 2.5 6 0",
  folder: "M3 19V5h6.5l2 2.5H21V19z",
  forward: "m9.5 6 6 6-6 6",
  leave: "M10 4H5v16h5M10 12h10m-4-4 4 4-4 4",
  merge: "M6 4v3c0 5 6 4 6 9v4M18 4v3c0 5-6 4-6 9",
  move: "M4 12h15m-5-5 5 5-5 5",
  people: `${circle(9, 8, 3.5)}M2.5 20c0-7 13-7 13 0M16 4.7a3.5 3.5 0 0 1 0 6.6M18 15c2.3.8 3.5 2.5 3.5 5`,
  photo: `M3 5h18v14H3zM3 16l5-5 5 5 3-2.5 5 4${circle(16, 9.2, 1)}`,
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  sliders: `M4 7h9m4 0h3M4 17h3m4 0h9${circle(15, 7, 2)}${circle(9, 17, 2)}`,
  theme: `${RING}M12 3v18M12 8l5-3.5M12 13l8-5.5M12 18l9-6`,
  video: "M3 6.5h13v11H3zM16 10.5 21 7.5v9l-5-3",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
