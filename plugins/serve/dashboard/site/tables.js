// Tables that sort by any column. A long one shows its first rows until the rest are asked for.
// In a window that is too narrow for it, each row folds: its name and main figure come first, and the rest below.

import { h, number, refresh, scroller } from "./elements.js";
import { t } from "./words.js";

/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {(row: any) => any} value what it sorts by, and shows unless `cell` is given
 * @property {(row: any) => import("./elements.js").Child} [cell]
 * @property {boolean} [isFigure] right-aligned, and the largest first
 */

/**
 * @typedef {object} Options
 * @property {number} [first] how many rows to show at first
 * @property {string} [sortedBy] the column to sort by at first, largest first
 * @property {string} [main] the column of the main figure: by default `sortedBy`, or the first figure after the name
 * @property {(row: any) => string} [keyOf] what tells the rows apart: by default, the first column
 * @property {(row: any) => any[]} [partsOf] the rows that stand under a row, and add up to it
 * @property {any} [total] the row at the foot
 */

/** A table folds in a window that has less than this for each column, and on any phone. */
const [COLUMN_PX, PHONE_PX] = [115, 500];

/**
 * What the user chose for each table.
 * @type {Map<string, {heading?: string, isDescending?: boolean, isWhole?: boolean}>}
 */
const choices = new Map();

/** @type {(heading: string, value: Column["value"], cell?: Column["cell"]) => Column} */
export const words = (heading, value, cell) => ({ heading, value, cell });

/** @type {(heading: string, value: Column["value"], cell?: Column["cell"]) => Column} */
export const figures = (heading, value, cell = (row) => number(value(row))) => ({
  heading,
  value,
  cell,
  isFigure: true,
});

/** Rows with no value come last, either way. @type {(rows: any[], column: Column, isDescending?: boolean) => any[]} */
const sorted = (rows, { value, isFigure }, isDescending) => {
  /** @type {(a: any, b: any) => number} */
  const compare = isFigure ? (a, b) => a - b : new Intl.Collator(undefined, { numeric: true }).compare;
  const known = rows.filter((row) => value(row) != null);
  known.sort((a, b) => compare(value(a), value(b)) * (isDescending ? -1 : 1));
  return [...known, ...rows.filter((row) => value(row) == null)];
};

/** @type {(columns: Column[], main: string | undefined) => (row: any) => Node[]} */
const cellsFor = (columns, main) => {
  const nameAt = columns.findIndex((column) => !column.isFigure);
  const figuresAfter = columns.filter((column, at) => column.isFigure && at > nameAt);
  const mainFigure = figuresAfter.find((column) => column.heading === main) ?? figuresAfter[0];
  const roles = new Map([
    [columns[nameAt], "name"],
    [mainFigure, "main"],
  ]);
  return (row) =>
    columns.map((column) => {
      const { heading, value, cell = value, isFigure } = column;
      return h(isFigure ? "td.number" : "td", { "data-label": t(heading), "data-part": roles.get(column) }, cell(row));
    });
};

/** @type {(label: string, columns: Column[], rows: any[], options?: Options) => import("./elements.js").Child} */
export const table = (label, columns, rows, options = {}) => {
  const { first = Infinity, sortedBy, main = sortedBy, keyOf = columns[0].value, partsOf, total } = options;
  if (!rows.length) return h("p.quiet", {}, t("None."));
  const { heading = sortedBy, isDescending = true, isWhole } = choices.get(label) ?? {};
  /** @param {object} change */
  const choose = (change) => () => {
    choices.set(label, { heading, isDescending, isWhole, ...change });
    refresh();
  };
  const head = columns.map((column) => {
    const isSorted = column.heading === heading;
    const click = choose({ heading: column.heading, isDescending: isSorted ? !isDescending : !!column.isFigure });
    const order = isSorted && (isDescending ? "descending" : "ascending");
    const button = h("button", { click }, t(column.heading));
    return h(column.isFigure ? "th.number" : "th", { scope: "col", "aria-sort": order }, button);
  });
  const by = columns.find((column) => column.heading === heading);
  const shown = (by ? sorted(rows, by, isDescending) : rows).slice(0, isWhole ? Infinity : first);
  const cellsOf = cellsFor(columns, main);
  const body = shown.map((row) => [
    h("tr", { "data-key": keyOf(row) }, cellsOf(row)),
    partsOf?.(row).map((part) => h("tr.part", { "data-key": `${keyOf(row)} ${keyOf(part)}` }, cellsOf(part))),
  ]);
  const whole = h(
    "table",
    { "data-folded": innerWidth < Math.max(columns.length * COLUMN_PX, PHONE_PX) },
    h("thead", {}, h("tr", { "data-label": t("Sort by") }, head)),
    h("tbody", {}, body),
    total && h("tfoot", {}, h("tr", {}, cellsOf(total))),
  );
  const more = isWhole ? t("Show the first {0}", first) : t("Show all {0}", number(rows.length));
  const moreButton = rows.length > first && h("button.more", { click: choose({ isWhole: !isWhole }) }, more);
  return [scroller(label, whole), moreButton];
};
