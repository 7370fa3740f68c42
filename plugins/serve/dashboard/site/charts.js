// A bar chart and a treemap, in SVG.

import { h } from "./elements.js";

/**
 * @typedef {object} Scale
 * @property {(value: number) => string} exact
 * @property {(value: number, step: number) => string} onAxis
 * @property {number} leastStep between two lines of the grid: 1 for a count
 */

/** Enough for any character of a label, in pixels. */
const CHARACTER = 7;

/** The values of the grid's lines: from 0 to at least `most`, in at most four round steps. */
const ticksUpTo = (/** @type {number} */ most, /** @type {number} */ leastStep) => {
  const steps = [1, 2, 5, 10].map((size) => size * 10 ** Math.floor(Math.log10(most / 4)));
  const step = Math.max(steps.find((size) => size * 4 >= most) ?? most, leastStep);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, at) => at * step);
};

/**
 * @param {{day: string, value: number}[]} points oldest first
 * @param {Scale} scale
 * @param {string} name
 * @param {number} width
 */
export const bars = (points, scale, name, width) => {
  const ticks = ticksUpTo(Math.max(...points.map((point) => point.value)) || 1, scale.leastStep);
  const labels = ticks.map((tick) => scale.onAxis(tick, ticks[1]));
  const [left, top, height] = [CHARACTER * Math.max(...labels.map((label) => label.length)) + 16, 10, 170];
  const slot = (width - left) / points.length;
  const thickness = Math.min(Math.max(slot * 0.72, 0.8), 48);
  /** @param {number} value */
  const y = (value) => top + height * (1 - value / ticks[ticks.length - 1]);
  const grid = ticks.map((tick, at) => [
    h("line.grid", { x1: left, x2: width, y1: y(tick), y2: y(tick) }),
    h("text.tick", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, labels[at]),
  ]);
  const isOneYear = points[0].day.slice(0, 4) === points[points.length - 1].day.slice(0, 4);
  const labelWidth = CHARACTER * (isOneYear ? "12-31" : "2026-12-31").length;
  const every = Math.ceil((labelWidth + 30) / slot);
  const columns = points.map(({ day, value }, at) => {
    const middle = left + slot * (at + 0.5);
    const hasLabel = at % every === 0 && middle + labelWidth / 2 < width;
    const x = Math.max(middle, labelWidth / 2);
    return [
      value > 0 &&
        h(
          "rect.bar",
          { x: middle - thickness / 2, y: y(value), width: thickness, height: y(0) - y(value), rx: 1.5 },
          h("title", {}, `${day}: ${scale.exact(value)}`),
        ),
      hasLabel && h("text", { x, y: y(0) + 18, "text-anchor": "middle" }, isOneYear ? day.slice(5) : day),
    ];
  });
  return h("svg", { width, height: top + height + 26, role: "img", "aria-label": name }, grid, columns);
};

/** @typedef {{name: string, size: number, heat: number, note: string}} Tile */

/**
 * Halves the tiles by size, and the box along its longer side, until each has its own.
 * @param {Tile[]} tiles the largest first
 * @param {number[]} box
 * @returns {Node[]}
 */
const divide = (tiles, [x, y, width, height]) => {
  if (tiles.length === 1) {
    const [{ name, heat, note }] = tiles;
    const room = Math.floor((width - 12) / 6.8);
    const short = name
      .split("/")
      .slice(/^(index|mod|__init__)\./.test(name.split("/").pop() ?? "") ? -2 : -1)
      .join("/");
    const label =
      room > 3 &&
      height > 24 &&
      h("text", { x: x + 7, y: y + 18 }, short.length > room ? `${short.slice(0, room - 1)}…` : short);
    return [
      h(
        "g.tile",
        { "--heat": heat },
        h("title", {}, `${name}\n${note}`),
        h("rect", { x, y, width, height, rx: 4 }),
        label,
      ),
    ];
  }
  const whole = tiles.reduce((sum, tile) => sum + tile.size, 0);
  let [cut, part] = [1, tiles[0].size];
  while (cut < tiles.length - 1 && part + tiles[cut].size / 2 < whole / 2) part += tiles[cut++].size;
  const share = part / whole;
  const boxes =
    width > height * 1.3
      ? [
          [x, y, width * share, height],
          [x + width * share, y, width * (1 - share), height],
        ]
      : [
          [x, y, width, height * share],
          [x, y + height * share, width, height * (1 - share)],
        ];
  return [...divide(tiles.slice(0, cut), boxes[0]), ...divide(tiles.slice(cut), boxes[1])];
};

/** @type {(tiles: Tile[], name: string, width: number) => Node} */
export const treemap = (tiles, name, width) => {
  const height = tiles.length > 6 ? 320 : 160;
  return h("svg", { width, height, role: "img", "aria-label": name }, divide(tiles, [0, 0, width, height]));
};
