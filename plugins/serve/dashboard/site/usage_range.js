// The range of days that the Usage view shows: read from the address, and chosen by tabs or by two date fields.

import { h, linkTo, refresh, tabs } from "./elements.js";
import { settle } from "./redraw.js";
import { t } from "./words.js";

/**
 * @typedef {object} Range
 * @property {Record<string, string | undefined>} params how the address names it
 * @property {string | null} since the first day, in the reader's time zone
 * @property {string | null} until the last day, included
 */

const DAYS = ["7", "30", "90", "366"];
/** Each calendar month on offer, and how many months ago it is. */
const MONTHS = new Map(Object.entries({ this: 0, last: 1 }));
const FIELDS = { from: "First day", to: "Last day" };

/** The label of the field that held half a date when the form was last sent. */
let halfTyped = "";

/** A month or a day that is out of its range rolls over. @type {(month: number, day: number) => string} */
const dayThisYear = (month, day) => new Date(Date.UTC(new Date().getFullYear(), month, day)).toISOString().slice(0, 10);

/** @type {(params: URLSearchParams) => Range} */
export const rangeIn = (params) => {
  const [from, to, month, days] = ["from", "to", "month", "days"].map((name) => params.get(name) ?? "");
  const [today, monthsAgo] = [new Date(), MONTHS.get(month)];
  if (from || to) return { params: { from, to }, since: from || null, until: to || null };
  if (monthsAgo !== undefined) {
    const shown = today.getMonth() - monthsAgo;
    return { params: { month }, since: dayThisYear(shown, 1), until: dayThisYear(shown + 1, 0) };
  }
  if (!DAYS.includes(days)) return { params: { days: "all" }, since: null, until: null };
  return { params: { days }, since: dayThisYear(today.getMonth(), today.getDate() - Number(days) + 1), until: null };
};

const dateFields = () => /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll("#range input")]);

// What was typed gives way to the range that the user goes to.
addEventListener("hashchange", () => {
  halfTyped = "";
  for (const field of dateFields()) {
    if (field.validity.badInput) field.value = "";
    settle(field);
  }
});

/** @type {(range: Range, others: Record<string, any>) => import("./elements.js").Child} `others` stay in the address */
export const rangePicker = (range, others) => {
  /** @type {(params: Record<string, string>, words: string) => [string, string, boolean]} */
  const choice = (params, words) => [
    linkTo("usage", "", { ...params, ...others }),
    words,
    Object.entries(params).every(([name, value]) => range.params[name] === value),
  ];
  const presets = tabs([
    choice({ month: "this" }, t("This month")),
    choice({ month: "last" }, t("Last month")),
    ...DAYS.map((days) => choice({ days }, t("{0} days", days))),
    choice({ days: "all" }, t("All time")),
  ]);
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    const [from, to] = dateFields();
    const unfinished = [from, to].find((field) => !field.validity.valid);
    halfTyped = unfinished ? FIELDS[unfinished === from ? "from" : "to"] : "";
    if (unfinished) unfinished.focus();
    else location.hash = linkTo("usage", "", { from: from.value, to: to.value, ...others });
    refresh();
  };
  /** @type {(id: keyof typeof FIELDS, value: string | null) => Node} */
  const field = (id, value) =>
    h("label", {}, t(FIELDS[id]), h("input", { id, type: "date", value, min: "1970-01-01", max: "2199-12-31" }));
  const form = h(
    "form.row",
    { id: "range", novalidate: true, "aria-label": t("Range of days"), submit },
    field("from", range.since),
    field("to", range.until),
    h("button", { id: "show-range" }, t("Show this range")),
  );
  return [
    h("div.row.ranges", {}, presets, form),
    halfTyped &&
      rangeProblem(
        t("“{0}” is not a whole date from 1970 to 2199. Finish it, or clear it to leave that end open.", t(halfTyped)),
      ),
  ];
};

/** @param {string} words */
export const rangeProblem = (words) => h("p.warning.range-problem", { role: "alert" }, words);
