// Knows which elements have click handlers, and which of those ask for confirmation.

const page = /** @type {any} */ (window);
const CONFIRMS = /\bconfirm\s*\(/i;

/** @type {WeakMap<object, {type: string, listener: unknown}[]>} */
const listeners = new WeakMap();
EventTarget.prototype.addEventListener = new Proxy(EventTarget.prototype.addEventListener, {
  apply(original, self, args) {
    const [type, listener] = args;
    if (self && /click$/.test(type)) listeners.set(self, [...(listeners.get(self) ?? []), { type, listener }]);
    return Reflect.apply(original, self, args);
  },
});

/**
 * @param {any} element
 * @param {string} prefix React ends its keys with a random text
 */
const reactPart = (element, prefix) => element[`${Object.keys(element).find((key) => key.startsWith(prefix))}`];

/**
 * An element's own handlers, however its framework attaches them.
 * @param {any} element
 * @param {"click" | "dblclick"} type
 * @returns {unknown[]}
 */
const handlersOf = (element, type) => {
  const added = (listeners.get(element) ?? []).filter((one) => one.type === type).map((one) => one.listener);
  const events = Object.getOwnPropertySymbols(element).filter((key) => key.description === "events");
  const inReact = reactPart(element, "__reactProps")?.[type === "click" ? "onClick" : "onDoubleClick"];
  const inSvelte = [element[`__${type}`], ...events.map((key) => element[key]?.[type])];
  return [...added, element[`on${type}`], inReact, ...inSvelte].filter(Boolean);
};

/**
 * @param {Element} element
 * @param {string} selector
 */
const isWithin = (element, selector) => {
  try {
    return !!element.closest(selector);
  } catch {
    return false; // one of jQuery's own
  }
};

/**
 * The handlers that a click on an element reaches, as text: its own, and those above it that pick it by a selector.
 * @param {Element} element
 */
const clickHandlersOf = (element) => {
  const texts = handlersOf(element, "click").map(String);
  /** @type {any[]} */
  const above = [document];
  for (let node = /** @type {Element | null} */ (element); node; node = node.parentElement) above.push(node);
  for (const node of above) {
    for (const { selector, handler } of page.jQuery?._data?.(node, "events")?.click ?? []) {
      if (selector ? selector !== "a" && isWithin(element, selector) : node === element) texts.push(String(handler));
    }
    for (const text of node === element ? [] : handlersOf(node, "click").map(String)) {
      const selectors = [...text.matchAll(/(?:closest|matches)\((["'`])(.+?)\1\)/g)].map((found) => found[2]);
      const isPicked = selectors.some((selector) => isWithin(element, selector));
      if (CONFIRMS.test(text) && (isPicked || !selectors.length)) texts.push(text);
    }
  }
  return texts;
};

/** @param {Element} element */
const asksToConfirm = (element) => clickHandlersOf(element).some((text) => CONFIRMS.test(text));

Object.assign(page.__vagusProbe, { reactPart, handlersOf, clickHandlersOf, asksToConfirm });
