// A bar chart and a treemap, in SVG.

import { h } from "./elements.js";

/**
 * @param {{label: string, value: number}[]} points
 * @param {(value: number) => string} format
 * @param {string} name
 * @param {number} width
 */
export const bars = (points, format, name, width) => {
  const [left, top, height] = [58, 10, 170];
  const most = Math.max(...points.map((point) => point.value)) || 1;
  const step =
    [1, 2, 5, 10].map((size) => size * 10 ** Math.floor(Math.log10(most / 4))).find((size) => size * 4 >= most) ?? most;
  const ceiling = Math.ceil(most / step) * step;
  const slot = (width - left) / points.length;
  const thickness = Math.min(Math.max(slot * 0.72, 0.8), 48);
  const every = Math.ceil(70 / slot);
  /** @param {number} value */
  const y = (value) => top + height * (1 - value / ceiling);
  const grid = Array.from({ length: Math.round(ceiling / step) + 1 }, (_, at) => [
    h("line.grid", { x1: left, x2: width, y1: y(at * step), y2: y(at * step) }),
    h("text", { x: left - 8, y: y(at * step) + 4, "text-anchor": "end" }, format(at * step)),
  ]);
  const columns = points.map(({ label, value }, at) => {
    const middle = left + slot * (at + 0.5);
    return [
      value > 0 &&
        h(
          "rect.bar",
          { x: middle - thickness / 2, y: y(value), width: thickness, height: y(0) - y(value), rx: 1.5 },
          h("title", {}, `${label}: ${format(value)}`),
        ),
      at % every === 0 &&
        middle < width - 16 &&
        h("text", { x: middle, y: y(0) + 18, "text-anchor": "middle" }, label.slice(5)),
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
