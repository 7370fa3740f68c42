// Measures each element of the page as it is now. The daemon judges what that means.

const probe = /** @type {any} */ (window).__vagusProbe;
const MOST_ELEMENTS = 8000;
/** Tools are put into the body, or into the element at the app's root. */
const DEEPEST_DEV_TOOL = 5;
const LONGEST_TEXT = 240;
const UNSEEN = new Set(["script", "style", "template", "noscript", "link", "meta", "br", "source", "datalist"]);
const PICTURES = new Set(["img", "svg", "canvas", "video", "iframe", "object", "embed"]);
/** @type {Record<string, string>} */
const ROLE_OF_TAG = {
  ...Object.fromEntries(["h1", "h2", "h3", "h4", "h5", "h6"].map((tag) => [tag, "heading"])),
  ...Object.fromEntries(["pre", "code", "kbd", "samp", "var"].map((tag) => [tag, "code"])),
  ...Object.fromEntries([...PICTURES].map((tag) => [tag, "picture"])),
  ...{ button: "button", summary: "button", select: "field", textarea: "field", dialog: "dialog", main: "main" },
};
/** @type {Record<string, string>} */
const ROLE_OF_ROLE = {
  ...Object.fromEntries(["button", "tab", "switch", "checkbox", "radio", "menuitem"].map((role) => [role, "button"])),
  ...Object.fromEntries(["dialog", "alertdialog", "menu"].map((role) => [role, "dialog"])),
  ...{ heading: "heading", link: "link", combobox: "field", code: "code", main: "main" },
};
const CONTROLS = new Set(["button", "link", "field"]);
const CODE_CLASS = /(?:^|\s)(?:hljs|shiki|highlight|language-\w+|cm-editor|CodeMirror|monaco-editor|ace_editor)(?:\s|$)/;
const DIALOG_CLASS = /(?:^|\s)(?:modal|offcanvas|dropdown-menu)(?:\s|$)/;
const SHAPES = ":not(clipPath) > :is(path,rect,circle,polyline,polygon)";
/** Less than this, in either direction, shows nothing. */
const SLIVER = 3;

/**
 * @typedef {{left: number, top: number, right: number, bottom: number}} Box
 * @typedef {"shown" | "clipped" | "hidden"} State
 * @typedef {{element: Element, parent: number, role: string, text: string, state: State, box: Box | null,
 *   style: CSSStyleDeclaration | null, contrast: number, cover: number, sticksOut: boolean}} Measured
 * @typedef {{parent: number, depth: number, isHidden: boolean, clip: Box, clipOfAbsolute: Box, scrolls: boolean}} Around
 */

const windowScrolls = () => {
  const [ofRoot, ofBody] = [document.documentElement, document.body].map((element) => getComputedStyle(element).overflowX);
  return !/hidden|clip/.test(ofRoot === "visible" ? ofBody : ofRoot);
};

/** What lies below the window can be scrolled to, and most often what lies beside it. */
const everywhere = () => {
  const left = getComputedStyle(document.documentElement).direction === "rtl" ? -Infinity : -scrollX;
  return { left, top: -scrollY, right: windowScrolls() ? Infinity : innerWidth, bottom: Infinity };
};

/** @param {string | null | undefined} text */
const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, LONGEST_TEXT);

/** @param {any} element */
const roleOf = (element) => {
  const tag = element.localName;
  const stated = ROLE_OF_ROLE[element.getAttribute("role")];
  if (stated) return stated;
  if (tag === "a") return element.hasAttribute("href") ? "link" : "";
  if (tag === "input") return /^(?:button|submit|reset|image)$/.test(element.type) ? "button" : "field";
  const classes = element.getAttribute("class") ?? "";
  if (CODE_CLASS.test(classes) || element.getAttribute("contenteditable") === "true") return "code";
  return ROLE_OF_TAG[tag] ?? (DIALOG_CLASS.test(classes) ? "dialog" : "");
};

/** Its own, without that of the elements in it. Of a field's value, only what no person would type is read. @param {any} element */
const textOf = (element) => {
  if (element.localName === "input" || element.localName === "textarea") {
    const isOdd = element.type !== "password" && /^(?:undefined|NaN|Invalid Date|\[object \w+\])$/.test(element.value);
    return tidy(isOdd || roleOf(element) === "button" ? element.value : element.placeholder);
  }
  if (element.localName === "select") return tidy(element.selectedOptions[0]?.textContent);
  let text = "";
  for (let node = element.firstChild; node; node = node.nextSibling) {
    if (node.nodeType === Node.TEXT_NODE) text += node.data;
  }
  return text && tidy(text);
};

/** @param {any} element @param {string} role */
const nameOf = (element, role) => {
  if (role !== "heading" && !CONTROLS.has(role)) return "";
  const isField = /^(?:input|select|textarea)$/.test(element.localName);
  const own = isField ? (role === "button" && element.value) || element.labels?.[0]?.textContent : element.textContent;
  const others = () => element.placeholder || element.title || element.querySelector("img[alt]")?.alt;
  return tidy(element.getAttribute("aria-label") || tidy(own) || others());
};

/** @type {(box: Box, clip: Box) => boolean} */
const isCutOff = (box, clip) =>
  Math.min(box.right, clip.right) - Math.max(box.left, clip.left) < SLIVER ||
  Math.min(box.bottom, clip.bottom) - Math.max(box.top, clip.top) < SLIVER;

/**
 * What a scroller holds can be scrolled to, unless the scroller itself has no room.
 * @type {(box: Box, style: CSSStyleDeclaration, clip: Box) => Box}
 */
const clipWithin = (box, { overflowX, overflowY }, clip) => {
  if (isCutOff(box, clip)) return { left: 0, top: 0, right: 0, bottom: 0 };
  /** @type {(overflow: string, own: number[], outer: number[]) => number[]} */
  const range = (overflow, own, outer) => {
    if (overflow === "visible") return outer;
    return overflow === "auto" || overflow === "scroll" ? [-Infinity, Infinity] : [Math.max(own[0], outer[0]), Math.min(own[1], outer[1])];
  };
  const [left, right] = range(overflowX, [box.left, box.right], [clip.left, clip.right]);
  const [top, bottom] = range(overflowY, [box.top, box.bottom], [clip.top, clip.bottom]);
  return { left, top, right, bottom };
};

/** @param {Element} element @returns {Iterable<Element>} */
const childrenOf = (element) => {
  if (element.localName === "svg") return element.querySelectorAll("text,tspan");
  if (element.localName === "select" || element instanceof SVGElement) return [];
  if (element instanceof HTMLSlotElement) return element.assignedElements({ flatten: true });
  return (probe.shadowOf(element) ?? element).children;
};

/**
 * @param {Element} element
 * @param {Around} around
 * @param {Measured[]} found
 */
const measure = (element, around, found) => {
  if (UNSEEN.has(element.localName) || found.length >= MOST_ELEMENTS) return;
  if (around.depth < DEEPEST_DEV_TOOL && probe.isDevTool(element)) return;
  const style = around.isHidden ? null : getComputedStyle(element);
  const isFolded = element.parentElement?.localName === "details" && !element.checkVisibility();
  const isHidden = !style || style.display === "none" || style.opacity === "0" || isFolded;
  const box = isHidden ? null : element.getBoundingClientRect();
  let { clip, clipOfAbsolute, scrolls } = around;
  /** @type {State} */
  let state = "hidden";
  const role = roleOf(element);
  const text = textOf(element);
  if (style && box) {
    const { position } = style;
    if (position === "fixed") [clip, scrolls] = [{ left: 0, top: 0, right: innerWidth, bottom: innerHeight }, true];
    else if (position === "absolute") clip = clipOfAbsolute;
    // The page's own overflow is the window's.
    const clips = style.overflow !== "visible" && element !== document.body;
    // Text spills out of a box that is too small, unless that clips it.
    const spills = text && !clips && parseFloat(style.fontSize) >= SLIVER;
    const room = spills ? { ...box.toJSON(), right: box.right + SLIVER, bottom: box.bottom + SLIVER } : box;
    if (style.visibility === "visible") state = style.display !== "contents" && isCutOff(room, clip) ? "clipped" : "shown";
    if (clips) [clip, scrolls] = [clipWithin(box, style, clip), role !== "main"];
    if (position !== "static") clipOfAbsolute = clip;
  }
  const sticksOut = !!box && !around.scrolls && style?.position !== "fixed" && box.right + scrollX > innerWidth + 1;
  const parent = found.push({ element, parent: around.parent, role, text, state, box, style, contrast: 0, cover: -1, sticksOut }) - 1;
  const within = { parent, depth: around.depth + 1, isHidden, clip, clipOfAbsolute, scrolls };
  for (const child of childrenOf(element)) measure(child, within, found);
};

const mains = () => [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("main,[role=main]"))];

/** @param {Element} element */
const isAScroller = (element) => /auto|scroll/.test(getComputedStyle(element).overflowX);

const scrolledWidth = () => {
  const root = document.documentElement;
  const inner = [...(getComputedStyle(root).overflowX === "visible" ? [] : [document.body]), ...mains()];
  const scrollers = inner.filter(isAScroller);
  if (windowScrolls()) scrollers.push(/** @type {HTMLElement} */ (document.scrollingElement ?? root));
  return Math.max(0, ...scrollers.map((one) => one.scrollWidth - one.clientWidth));
};

/** @type {(one: Measured | undefined, all: Measured[]) => boolean} */
const isInFlow = (one, all) => {
  if (!one?.style) return true;
  const { position, transform, translate } = one.style;
  return position !== "absolute" && transform === "none" && translate === "none" && isInFlow(all[one.parent], all);
};

/** A page hides its overflow for the sake of drawers and ornaments, so only `main` and controls count. @param {Measured[]} all */
const cutOffWidth = (all) => {
  const cut = windowScrolls() ? [] : all.filter((one) => one.sticksOut && one.state === "shown");
  const counted = cut.filter((one) => (one.role === "main" || CONTROLS.has(one.role)) && isInFlow(one, all));
  return Math.max(0, ...counted.map(({ box }) => Math.round((box?.right ?? 0) - innerWidth)));
};

/** In the order of the fields of the daemon's `Element`. @param {Measured} one */
const rowOf = ({ element, parent, role, text, state, box, contrast, cover, sticksOut }) => [
  parent,
  element.localName,
  element.getAttribute("id") ?? "",
  element.getAttribute("class") ?? "",
  role,
  nameOf(element, role),
  text,
  state,
  box ? Math.round(box.right - box.left) : 0,
  box ? Math.round(box.bottom - box.top) : 0,
  contrast,
  cover,
  sticksOut,
  element.localName === "svg" ? element.querySelectorAll(SHAPES).length : 0,
];

const layout = () => {
  if (!document.body) return null;
  probe.finishAnimations();
  /** @type {Measured[]} */
  const found = [];
  measure(document.body, { parent: -1, depth: 0, isHidden: false, clip: everywhere(), clipOfAbsolute: everywhere(), scrolls: false }, found);
  probe.measureContrast(found);
  const invisible = probe.findCovers(found.filter((one) => CONTROLS.has(one.role)), found);
  const [scrolled, cutOff] = [scrolledWidth(), cutOffWidth(found)];
  const overflow = { overflow: Math.max(scrolled, cutOff), hides_overflow: cutOff > scrolled, main_is_a_scroller: mains().some(isAScroller) };
  return { width: innerWidth, ...overflow, elements: found.map(rowOf), invisible, is_cut: found.length >= MOST_ELEMENTS };
};

Object.assign(probe, { layout, PICTURES });
