// Building the page. Text only ever becomes text nodes, so nothing that a page or an agent wrote can be markup.

import { listen, redraw } from "./redraw.js";
import { IS_DEMO, language, reasonOf, sentence, t } from "./words.js";

/** @typedef {Node | string | number | null | undefined | false | Child[]} Child */
/** @typedef {{params: URLSearchParams, id: string, width: number}} Place */
/**
 * @typedef {object} View
 * @property {string[]} topics the events after which it is drawn again
 * @property {number} everyMs how often it is drawn anyway: no event tells of other programs' changes, or of midnight
 * @property {(place: Place) => Promise<Child>} render
 */

const SVG_TAGS = new Set(["svg", "g", "rect", "path", "line", "text", "title"]);

/**
 * @param {Child} child
 * @returns {ChildNode[]}
 */
const nodesOf = (child) => {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child instanceof Node) return [/** @type {ChildNode} */ (child)];
  return child || child === 0 ? [document.createTextNode(`${child}`)] : [];
};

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
  /** @type {Record<string, (event: any) => void>} */
  const listeners = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") listeners[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  listen(element, listeners);
  for (const node of nodesOf(children)) element.append(node);
  return element;
};

/** @type {(holder: Element, content: Child) => void} */
export const show = (holder, content) => redraw(holder, nodesOf(content));

/** Draw the view again, from fresh answers. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const card = (title, ...children) => h("section.card", { "data-key": title }, h("h2", {}, t(title)), children);

/** A headed part of a card, left out if it has no content. @type {(title: string, ...children: Child[]) => Child} */
export const part = (title, ...children) =>
  nodesOf(children).length > 0 && h("div", { "data-key": title }, h("h3", {}, t(title)), children);

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const titled = (title, ...children) => h("div.row", {}, h("h1", {}, t(title)), children);

/** No command reaches the demo's daemon, so there this is left out. @type {(words: string, command: string) => Child} */
export const advice = (words, command) => !IS_DEMO && [t(words), " ", h("code", {}, command)];

/** @type {(words: string, next?: Child) => HTMLElement} */
export const empty = (words, next) => h("div.card.empty", {}, h("p", {}, t(words)), next && h("p", {}, next));

/** The daemon puts names and commands between backticks. @param {string} text */
export const withCode = (text) => text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? h("code", {}, piece) : piece));

/** Why a view, or a part of one, cannot be shown. @param {unknown} error */
export const failure = (error) => h("div.card.empty.failure", {}, withCode(reasonOf(error)));

/** The first few, and a fold with the rest. @type {(items: Child[], first: number) => Child} */
export const folded = (items, first) => [
  items.slice(0, first),
  items.length > first &&
    h("details", {}, h("summary", {}, t("The other {0}", number(items.length - first))), items.slice(first)),
];

/** What the daemon warns of, in `answer`. @type {(warnings: string[], answer: object, style?: string) => Child} */
export const warnings = (all, answer, style = "quiet") =>
  all.map((one) => h(`p.${style}`, {}, withCode(sentence(one, answer))));

/** @param {string} state */
export const badge = (state) => h(`span.badge.${state}`, {}, t(state));

/** @param {[string, Child][]} pairs those with no value are left out */
export const facts = (pairs) =>
  h(
    "dl",
    {},
    pairs.map(
      ([name, value]) =>
        nodesOf(value).length > 0 && [h("dt", { "data-key": name }, t(name)), h("dd", { "data-key": name }, value)],
    ),
  );

/** @param {[string, Child, boolean][]} choices each one's link, its words, and whether it is the present one */
export const tabs = (choices) =>
  h(
    "div.tabs",
    {},
    choices.map(([href, words, isCurrent]) => h("a", { href, "aria-current": isCurrent && "true" }, words)),
  );

/** @type {(label: string, content: Child) => HTMLElement} */
export const scroller = (label, content) =>
  h("div.scroll", { tabindex: 0, role: "group", "aria-label": t(label) }, content);

/**
 * The address of a place on this page. Empty parameters are left out.
 * @type {(view: string, id?: string, params?: Record<string, string | number | false | undefined>) => string}
 */
export const linkTo = (view, id = "", params = {}) => {
  const given = Object.entries(params).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, `${value}`]));
  return `#/${view}${id && `/${encodeURIComponent(id)}`}${given.length ? `?${query}` : ""}`;
};

/** @type {(value: number | null, options?: Intl.NumberFormatOptions) => string} */
export const number = (value, options) => (value == null ? "–" : value.toLocaleString(language(), options));
/** @param {number} value */
export const compact = (value) => number(value, { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} seconds since 1970 */
export const moment = (seconds) => {
  const date = new Date(seconds * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(
    language(),
    isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" },
  );
};
