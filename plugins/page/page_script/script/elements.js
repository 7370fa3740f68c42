// Names elements, and decides which of them promise to do something when clicked.

import { mask } from "./privacy.js";

const CONTROLS =
  "button,a[href],[type=button],[type=submit],[type=image],[role=button],[role=link],[role=tab],[role=switch]," +
  "[role=checkbox],[role=radio],[role=option],[role^=menuitem]";
export const FIELDS = "input:not([type=button],[type=submit],[type=image]),textarea,select,:read-write";
// The browser answers these itself, or their answer cannot be seen from here.
const SELF_ANSWERING = `${FIELDS},label,summary,option,canvas,video,audio,[type=reset],[role=slider],[draggable=true]`;
// Switched off, busy, or already in the state that a click would put them in.
const AT_REST =
  ":disabled,[disabled],[aria-disabled=true],[data-disabled],.disabled,[aria-busy=true],[aria-selected=true]," +
  "[aria-current]:not([aria-current=false]),[aria-pressed=true],[role$=radio][aria-checked=true]," +
  "[aria-haspopup][aria-expanded=true],.active,.selected";
const IGNORED = "[data-vagus-ignore],vite-error-overlay,nextjs-portal";
// Such as React's ":r1:" and "_r_1_", or a counter: they differ from one load to the next.
const GENERATED_ID = /[:«]|_r_|\d{3}/i;

/**
 * The elements that an event passed through, the innermost first. None if one of them has opted out.
 * @param {Event} event
 */
export const pathOf = (event) => {
  const path = /** @type {HTMLElement[]} */ (event.composedPath().filter((node) => node instanceof Element));
  return path.some((element) => element.matches(IGNORED)) ? [] : path;
};

/** @param {Element} [element] */
const showsHand = (element) => element && getComputedStyle(element).cursor === "pointer";

/**
 * The control or field on a path. The hand cursor is inherited, so it marks the outermost element that shows it.
 * @param {HTMLElement[]} path
 */
export const controlOn = (path) =>
  path.find((element) => element.matches(`${CONTROLS},${SELF_ANSWERING}`)) ??
  (showsHand(path[0])
    ? path.find((_, index) => !showsHand(path[index + 1]))
    : path.slice(0, 1).find((element) => element.matches("[onclick]:not(:empty,:has(*))")));

/**
 * Whether it is a fault if a click on this control does nothing.
 * @param {HTMLElement} control
 */
export const owesResponse = (control) =>
  !control.matches(`${SELF_ANSWERING},${AT_REST},html,body`) &&
  !control.closest("[aria-disabled=true]") &&
  // A link to the page that is already open.
  !(/** @type {HTMLAnchorElement} */ (control).href === location.href && !isPlaceholder(control)) &&
  !control.querySelector("canvas");

/** @param {Element} control */
export const isPlaceholder = (control) => /^(#$|javascript:)/.test(`${control.getAttribute("href")}`);

/**
 * A selector that names this element alone, if it has an id or a test id.
 * @param {Element} element
 */
const ownSelector = (element) => {
  const id = element.getAttribute("id");
  const testId = element.getAttribute("data-testid");
  return id && !GENERATED_ID.test(id) ? `#${CSS.escape(id)}` : testId && `[data-testid=${JSON.stringify(testId)}]`;
};

/**
 * @param {Element} element
 * @returns {string}
 */
const selectorOf = (element, depth = 3) => {
  const parent = element.parentElement;
  const alike = [...(parent?.children ?? [])].filter((sibling) => sibling.localName === element.localName);
  return (
    ownSelector(element) ||
    (parent && depth ? `${selectorOf(parent, depth - 1)} > ` : "") +
      element.localName +
      (alike.length > 1 ? `:nth-of-type(${alike.indexOf(element) + 1})` : "")
  );
};

/** @param {any} element */
const nameOf = (element) =>
  element.getAttribute("aria-label") ||
  (element.matches(FIELDS)
    ? element.labels?.[0]?.firstChild?.nodeValue || element.placeholder || element.name
    : element.matches("input")
      ? element.value
      : !element.querySelector("textarea,[contenteditable]") && element.textContent.trim()) ||
  element.title ||
  element.alt ||
  "";

/**
 * @param {Element} element
 * @param {string} action
 */
export const describe = (element, action) => {
  const selector = mask(selectorOf(element), 200);
  const name = mask(nameOf(element).replace(/\s+/g, " ").trim(), 60) || undefined;
  const [id, testId] = ["id", "data-testid"].map((attribute) => mask(element.getAttribute(attribute) ?? "", 99) || undefined);
  const tagName = element.localName;
  // A position shifts when markup is added, and a label may hold a count, so the key has neither if it can help it.
  const key = `${action} ${ownSelector(element) || !name ? selector : `${tagName} ${name.replace(/\d+/g, "0")}`}`;
  return { key, target: { selector, tagName, name, id, testId } };
};

/**
 * Where the element and the components around it were written, as React's development builds record it.
 * @param {any} element
 */
export const originOf = (element) => {
  let fiber = element[`${Object.keys(element).find((name) => name.startsWith("__reactFiber"))}`];
  const frames = [];
  // A library's button is made inside the library. The user's line is that of one of its owners.
  for (; fiber && frames.length < 9; fiber = fiber._debugOwner) {
    const source = fiber._debugSource;
    frames.push(
      source
        ? `    at ${source.fileName}:${source.lineNumber}:${source.columnNumber}`
        : fiber._debugStack?.stack.match(/.*:\d+:\d+.*/g)?.[1],
    );
  }
  return frames.filter(Boolean).join("\n") || undefined;
};
