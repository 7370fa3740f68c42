// Turns the user's events into clicks, edits, scrolls and hovers.

import { controlOn, describe, FIELDS, isPlaceholder, owesResponse, pathOf } from "./elements.js";
import { later, listen, now } from "./hooks.js";
import { send } from "./outbox.js";
import { code, newRecord } from "./page.js";
import { begin, handling, watches } from "./verdicts.js";

// A pointer that travels further while it is down is dragging or selecting.
const DRAG_PIXELS = 8;
const HOVER_MS = 500;
const SCROLL_MS = 500;

/** @type {PointerEvent} */
let press;
/** @type {HTMLElement | undefined} */
let pressedControl;

/** @param {MouseEvent | KeyboardEvent} event */
const isPlain = (event) => event.isTrusted && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);

/**
 * Watching starts here and not at the click, since many menus open on the way down.
 * @param {PointerEvent} event
 */
const onPointerDown = (event) => {
  press = event;
  pressedControl = controlOn(pathOf(event));
  if (pressedControl && !event.button) begin(pressedControl, "click").held = true;
};

/** @param {KeyboardEvent} event */
const onKeyDown = (event) => {
  const [element] = pathOf(event);
  if (!element || event.repeat) return;
  if (element.matches(FIELDS)) {
    if (event.key === "Enter") begin(element, "edit").responded = true;
  } else if ((event.key === "Enter" || (event.key === " " && !element.matches("a"))) && controlOn([element])) {
    // Counted here, since no click follows on an element that only has the role of a button.
    const watch = begin(element, "click");
    watch.clicks++;
    watch.held = true;
    watch.owed = isPlain(event) && owesResponse(element);
  }
};

/** @param {MouseEvent} event */
const onClick = (event) => {
  const path = pathOf(event);
  const control = controlOn(path);
  const element = control ?? path[0];
  const last = watches.at(-1);
  // The page's own handler is passing the user's click on.
  if (!element || (!event.isTrusted && handling())) return;
  // Pressing opened something that now lies under the pointer.
  if (!control && pressedControl && event.detail) return;
  const byKey = !event.detail && last?.element === element && last.clicks && event.isTrusted;
  const watch = byKey ? last : begin(element, "click");
  if (!byKey) watch.clicks++;
  const dragged = event.isTrusted && event.detail && Math.hypot(event.x - press.x, event.y - press.y) > DRAG_PIXELS;
  // Two or three clicks select a word or a line. More are impatience.
  const selecting = event.detail < 4 && !element.matches("button,a,[role]") && getSelection()?.containsNode(element, true) && `${getSelection()}`;
  watch.owed = !!control && isPlain(event) && owesResponse(control) && !dragged && !selecting;
  if (event.detail) watch.record.position = { x: event.x, y: event.y };
  // Only after the page's handlers is it known whether the browser will follow a link.
  later(() => {
    if (element.matches("a[href]") && !isPlaceholder(element) && !event.defaultPrevented) watch.responded = true;
  });
};

/**
 * @param {"scroll" | "hover"} type
 * @param {Element} element
 * @param {object} data
 */
const sendMotion = (type, element, data) =>
  send("behaviors", { ...newRecord(code.appliedAt), type, target: describe(element, type).target, data });

const watchScrolling = () => {
  let timer = 0;
  listen("scroll", (event) => {
    const element = event.target.scrollingElement ?? pathOf(event)[0];
    const report = () => {
      const depth = (element.scrollTop + element.clientHeight) / element.scrollHeight;
      sendMotion("scroll", element, { depth: Math.round(100 * depth) });
    };
    clearTimeout(timer);
    timer = later(report, SCROLL_MS);
  });
};

const watchHovering = () => {
  /** @type {HTMLElement | undefined} */
  let hovered;
  let since = 0;
  listen("pointerover", (event) => {
    const control = controlOn(pathOf(event));
    if (control === hovered) return;
    const duration = now() - since;
    if (hovered && duration >= HOVER_MS) sendMotion("hover", hovered, { duration });
    hovered = control;
    since = now();
  });
};

export const watchGestures = () => {
  listen("pointerdown", onPointerDown);
  listen("keydown", onKeyDown);
  listen("click", onClick);
  listen("pointerup pointercancel keyup", () => watches.forEach((watch) => (watch.held = false)));
  listen("input", (event) => (begin(pathOf(event)[0], "edit").responded = true));
  watchScrolling();
  watchHovering();
};
