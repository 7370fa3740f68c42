// Tables that sort by any column. A long one shows its first rows until the rest are asked for.

import { h, number, refresh, scroller } from "./elements.js";
import { t } from "./words.js";

/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {(row: any) => any} value what it sorts by, and shows unless `cell` is given
 * @property {(row: any) => import("./elements.js").Child} [cell]
 * @property {boolean} [isFigure] right-aligned, and the largest first
 */

/** What the user chose for each table. @type {Map<string, {heading?: string, isDescending?: boolean, isWhole?: boolean}>} */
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

/**
 * @param {string} label
 * @param {Column[]} columns
 * @param {any[]} rows
 * @param {{first?: number, sortedBy?: string, keyOf?: (row: any) => string}} [options] how many rows to show at
 *   first, the column of figures to sort by at first, and what tells the rows apart (by default, the first column)
 */
export const table = (label, columns, rows, { first = Infinity, sortedBy, keyOf = columns[0].value } = {}) => {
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
  const body = shown.map((row) => {
    const cells = columns.map(({ value, cell = value, isFigure }) => h(isFigure ? "td.number" : "td", {}, cell(row)));
    return h("tr", { "data-key": keyOf(row) }, cells);
  });
  const more = isWhole ? t("Show the first {0}", first) : t("Show all {0}", number(rows.length));
  return [
    scroller(label, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body))),
    rows.length > first && h("button.more", { click: choose({ isWhole: !isWhole }) }, more),
  ];
};
