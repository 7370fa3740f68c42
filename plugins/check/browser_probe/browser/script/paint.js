// What is painted behind each text, and what lies over each control.

const probe = /** @type {any} */ (window).__vagusProbe;
/** Only a text below this contrast is looked at closely. */
const FAINT = 1.25;
const MOST_FAINT = 40;
/** A test of what a point hits takes longer the larger the page is. */
const MOST_HIT_TESTS = 60;
/** As the daemon's `Element.cover`. */
const TAKES_NO_CLICKS = -2;
const REACHED = -3;
const SPOTS = [0.5, 0.15, 0.85];

/**
 * @typedef {import("./snapshot.js").Measured} Measured
 * @typedef {[number, number, number, number]} Color red, green and blue to 255, and alpha to 1
 */

/** @type {Map<string, Color>} */
const colors = new Map();
/** @type {OffscreenCanvasRenderingContext2D | null | undefined} */
let pen;

/** A computed colour may be in any colour space, so the browser is left to paint it. @param {string} written */
const colorOf = (written) => {
  let color = colors.get(written);
  if (color) return color;
  if (written.startsWith("rgb")) {
    const [red, green, blue, alpha = 1] = (written.match(/[\d.]+/g) ?? []).map(Number);
    color = [red, green, blue, alpha];
  } else {
    pen ??= new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    if (!pen) return /** @type {Color} */ ([0, 0, 0, 0]);
    pen.clearRect(0, 0, 1, 1);
    pen.fillStyle = written;
    pen.fillRect(0, 0, 1, 1);
    const [red, green, blue, alpha] = pen.getImageData(0, 0, 1, 1).data;
    color = [red, green, blue, alpha / 255];
  }
  colors.set(written, color);
  return color;
};

/** @type {(top: Color, below: Color) => Color} */
const blend = (top, below) => {
  const mixed = (/** @type {number} */ at) => top[at] * top[3] + below[at] * (1 - top[3]);
  return [mixed(0), mixed(1), mixed(2), 1];
};

/** @param {number} part */
const linear = (part) => (part <= 10 ? part / 3294 : ((part / 255 + 0.055) / 1.055) ** 2.4);

/** @param {Color} color */
const luminanceOf = (color) => 0.2126 * linear(color[0]) + 0.7152 * linear(color[1]) + 0.0722 * linear(color[2]);

/** As WCAG defines it. @type {(ink: Color, background: Color) => number} */
const contrastOf = (ink, background) => {
  const ratio = (luminanceOf(blend(ink, background)) + 0.05) / (luminanceOf(background) + 0.05);
  return Math.max(ratio, 1 / ratio);
};

/** @param {CSSStyleDeclaration} style */
const hasBackground = (style) => style.backgroundImage !== "none" || colorOf(style.backgroundColor)[3] > 0.02;

/** @param {Element} element */
const hasPaintedPseudo = (element) =>
  ["::before", "::after"].map((name) => getComputedStyle(element, name)).some((style) => style.content !== "none" && hasBackground(style));

/** Null over an image. @type {(style: CSSStyleDeclaration, below: Color | null) => Color | null} */
const backgroundOver = (style, below) => {
  if (style.backgroundImage !== "none") return null;
  const own = colorOf(style.backgroundColor);
  if (own[3] === 1) return own;
  return below && own[3] ? blend(own, below) : below;
};

/** @type {(box: import("./snapshot.js").Box) => number[]} */
const middleOf = (box) => [(box.left + box.right) / 2, (box.top + box.bottom) / 2];

/**
 * Whether anything but its ancestors' colours may set it off: an outline, or something else at the same spot.
 * @type {(text: Measured, all: Measured[]) => boolean}
 */
const mayStandOut = (text, all) => {
  const { style, box } = text;
  if (!style || !box || style.textShadow !== "none" || parseFloat(style.webkitTextStrokeWidth)) return true;
  if (text.element.closest(":disabled,[aria-disabled=true],[aria-busy=true]")) return true;
  const around = new Set();
  for (let one = text; one; one = all[one.parent]) around.add(one);
  if ([...around].some((one) => hasPaintedPseudo(one.element))) return true;
  const [x, y] = middleOf(box);
  return all.some((one) => {
    const isThere = one.box && one.box.left <= x && x <= one.box.right && one.box.top <= y && y <= one.box.bottom;
    if (!isThere || !one.style || around.has(one) || one.state !== "shown") return false;
    return probe.PICTURES.has(one.element.localName) || hasBackground(one.style);
  });
};

/** @param {Measured[]} all each after its parent */
const measureContrast = (all) => {
  const root = getComputedStyle(document.documentElement);
  const canvas = backgroundOver(root, /^(?:only )?dark/.test(root.colorScheme) ? [18, 18, 18, 1] : [255, 255, 255, 1]);
  /** @type {(Color | null)[]} */
  const backgrounds = [];
  let faint = 0;
  for (const one of all) {
    const background = one.style && one.box && backgroundOver(one.style, one.parent < 0 ? canvas : backgrounds[one.parent]);
    backgrounds.push(background);
    if (!(background && one.style && one.text) || one.state !== "shown" || one.role === "field" || one.element instanceof SVGElement) continue;
    const ink = colorOf(one.style.webkitTextFillColor);
    const contrast = contrastOf(ink, background);
    if (contrast >= FAINT) one.contrast = Math.round(contrast * 100) / 100;
    // As the daemon's `Element.contrast`.
    else if (faint++ < MOST_FAINT && !mayStandOut(one, all)) one.contrast = ink[3] ? Math.floor(contrast * 100) / 100 : -1;
  }
};

/** @type {(x: number, y: number) => Element | null} */
const elementAt = (x, y) => {
  let hit = document.elementFromPoint(x, y);
  for (let inner; hit && (inner = probe.shadowOf(hit)?.elementFromPoint(x, y)) && inner !== hit; ) hit = inner;
  return hit;
};

/** @type {(inner: Measured | undefined, outer: Measured, all: Measured[]) => boolean} */
const isIn = (inner, outer, all) => !!inner && (inner === outer || isIn(all[inner.parent], outer, all));

/**
 * Whether a person sees nothing of it, or of what holds it, where it lies over the control.
 * @type {(cover: Measured, control: Measured, all: Measured[]) => boolean}
 */
const isInvisible = (cover, control, all) => {
  if (cover.state === "hidden") return true;
  for (let one = cover; one && !isIn(control, one, all); one = all[one.parent]) {
    const { style, element } = one;
    if (!style || one.text || one.role === "picture" || hasBackground(style) || hasPaintedPseudo(element)) return false;
    if (style.backdropFilter !== "none") return false;
  }
  return true;
};

/** What a scroller has scrolled away lies under something else, too. @type {(control: Measured, all: Measured[]) => boolean} */
const isInView = (control, all) => {
  const [x, y] = control.box ? middleOf(control.box) : [-1, -1];
  for (let one = all[control.parent]; one && one.parent >= 0; one = all[one.parent]) {
    const { box, style } = one;
    if (box && style?.overflow !== "visible" && !(box.left < x && x < box.right && box.top < y && y < box.bottom)) return false;
  }
  return 0 < x && x < innerWidth && 0 < y && y < innerHeight;
};

/** A bar at the window's foot always lies over something. @type {(cover: Measured, control: Measured, all: Measured[]) => boolean} */
const canBeScrolledFrom = (cover, control, all) => {
  let bar = cover;
  while (bar && !/fixed|sticky/.test(bar.style?.position ?? "")) bar = all[bar.parent];
  if (!(bar?.box && control.box) || isIn(control, bar, all) || bar.box.top < innerHeight / 2) return false;
  const scrollers = [];
  let one = control;
  for (; one && one.style?.position !== "fixed"; one = all[one.parent]) {
    if (/auto|scroll/.test(one.style?.overflowY ?? "")) scrollers.push(one.element);
  }
  if (!one) scrollers.push(document.scrollingElement ?? document.documentElement);
  const needed = middleOf(control.box)[1] - bar.box.top;
  return scrollers.some((scroller) => scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop > needed);
};

/**
 * Notes on each control in view what a click on it would hit instead. Gives the places of the covers that are invisible.
 * @param {Measured[]} controls
 * @param {Measured[]} all
 */
const findCovers = (controls, all) => {
  const places = new Map(all.map((one, at) => [one.element, at]));
  const invisible = new Set();
  const usable = controls.filter((one) => one.state === "shown" && isInView(one, all) && !one.element.closest(":disabled,[aria-disabled=true],[inert]"));
  for (const control of usable.slice(0, MOST_HIT_TESTS)) {
    const { left, width, top, height } = control.element.getClientRects()[0] ?? new DOMRect();
    const hitAt = (/** @type {number} */ across) => all[places.get(/** @type {Element} */ (elementAt(left + width * across, top + height / 2))) ?? -1];
    const reaches = (/** @type {Measured} */ hit) => isIn(hit, control, all) || hit?.element.closest("label")?.control === control.element;
    if (SPOTS.some((across) => reaches(hitAt(across)))) {
      control.cover = REACHED;
    } else if (control.style?.pointerEvents === "none") {
      control.cover = TAKES_NO_CLICKS;
    } else {
      const cover = hitAt(SPOTS[0]);
      if (!cover || canBeScrolledFrom(cover, control, all)) continue; // a dev tool is not among them all
      control.cover = places.get(cover.element) ?? -1;
      if (isIn(control, cover, all) ? !hasPaintedPseudo(cover.element) : isInvisible(cover, control, all)) invisible.add(control.cover);
    }
  }
  return [...invisible];
};

Object.assign(probe, { measureContrast, findCovers });
