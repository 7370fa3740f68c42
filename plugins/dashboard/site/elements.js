// Building the page. Text only ever becomes text nodes, so nothing that a page or an agent wrote can be markup.

import { language, t } from "./words.js";

/** @typedef {Node | string | number | null | undefined | false | Child[]} Child */
/** @typedef {{params: URLSearchParams, id: string, width: number}} Place */
/** @typedef {{topics: string[], everyMs?: number, render: (place: Place) => Promise<Child>, onKey?: (key: string) => boolean}} View */

const SVG_TAGS = new Set(["svg", "g", "rect", "path", "line", "text", "title"]);

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
export const nodesOf = (child) =>
  Array.isArray(child)
    ? child.flatMap(nodesOf)
    : child instanceof Node
      ? [child]
      : child || child === 0
        ? [`${child}`]
        : [];

/**
 * @param {string} selector a tag and its classes, such as `p.quiet`
 * @param {Record<string, any>} [attributes] a function is a listener
 * @param {Child[]} children
 * @returns {any}
 */
export const h = (selector, attributes = {}, ...children) => {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(children));
  return element;
};

/** Draw the view again, from fresh answers. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/**
 * A listener that changes something, and then refreshes the view or shows why it failed.
 * @param {(event: any) => Promise<unknown>} work
 */
export const acting = (work) => (/** @type {any} */ event) =>
  work(event).then(refresh, (error) => dispatchEvent(new CustomEvent("trouble", { detail: error.message })));

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const card = (title, ...children) => h("section.card", {}, h("h2", {}, t(title)), children);

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const titled = (title, ...children) => h("div.row", {}, h("h1", {}, t(title)), children);

/** @type {(words: string, command: string) => HTMLElement} */
export const empty = (words, command) => h("div.card.empty", {}, h("p", {}, t(words)), h("code", {}, command));

/** @param {string} state */
export const badge = (state) => h(`span.badge.${state}`, {}, t(state));

/** @param {[string, Child][]} pairs those with no value are left out */
export const facts = (pairs) =>
  h(
    "dl",
    {},
    pairs.map(([name, value]) => nodesOf(value).length > 0 && [h("dt", {}, t(name)), h("dd", {}, value)]),
  );

/** @param {[string, Child, boolean][]} choices each one's link, its words, and whether it is the present one */
export const tabs = (choices) =>
  h(
    "div.tabs",
    {},
    choices.map(([href, words, isCurrent]) => h("a", { href, "aria-current": isCurrent && "true" }, words)),
  );

/**
 * @param {string} label
 * @param {string[]} headings one that starts with `>` heads a column of figures
 * @param {Child[][]} rows
 */
export const table = (label, headings, rows) => {
  const style = headings.map((heading) => (heading[0] === ">" ? ".number" : ""));
  const head = h(
    "tr",
    {},
    headings.map((heading, at) => h(`th${style[at]}`, { scope: "col" }, t(heading.replace(">", "")))),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      row.map((cell, at) => h(`td${style[at]}`, {}, cell)),
    ),
  );
  return rows.length
    ? scroller(label, h("table", {}, h("thead", {}, head), h("tbody", {}, body)))
    : h("p.quiet", {}, t("None."));
};

/** @type {(label: string, content: Child) => HTMLElement} */
export const scroller = (label, content) =>
  h("div.scroll", { tabindex: 0, role: "group", "aria-label": t(label) }, content);

/** @type {(value: number | null, options?: Intl.NumberFormatOptions) => string} */
export const number = (value, options) => (value == null ? "–" : value.toLocaleString(language(), options));
/** @param {number} value */
export const compact = (value) => number(value, { notation: "compact", maximumFractionDigits: 1 });
/** @param {number | null} value */
export const dollars = (value) =>
  value == null ? "–" : `$${number(value, { minimumFractionDigits: 2, maximumFractionDigits: 2 })}`;

/** @param {number} seconds since 1970 */
export const moment = (seconds) => {
  const date = new Date(seconds * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(
    language(),
    isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" },
  );
};
