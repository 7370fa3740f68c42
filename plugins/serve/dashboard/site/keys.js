// The keyboard. A key may come before the page shows what the one before it did. It then waits its turn, so that it
// acts on what the user has moved to.

import { chooseEnd, focusRow, move } from "./split.js";

const WAITING_KEYS = ["j", "k", "escape", "a", "m", "r", "u"];
// After this long, the user no longer expects a key to act.
const PATIENCE_MS = 10000;

/** @type {{key: string, time: number}[]} */
let waiting = [];
/** The address that the waiting keys were pressed for. Only they themselves may change it. */
let pressedAt = "";
/** The address that the page shows. Null while it must be drawn again. @type {string | null} */
let shown = null;
let actionsUnderWay = 0;

/** Letters mean nothing to these, so all keys work there. style.css hides the keys' hints by the same rules. */
const TICKS = "input:is([type=checkbox], [type=radio])";
/** A change to one of these can be undone on the spot. No other key works there. */
const CHOICES = "select, input:is([type=number], [type=range], [type=date], [type=month])";

export const isTyping = () => Boolean(document.activeElement?.closest(`input:not(${TICKS}), select, textarea`));

/** @type {(key: string) => HTMLElement | null} */
const controlOf = (key) => document.querySelector(`[aria-keyshortcuts="${key}"]`);

/** @param {string} key */
const worksHere = (key) => {
  if (document.querySelector("dialog[open]")) return false;
  if (document.activeElement?.matches(CHOICES)) return key === "u" && controlOf(key) !== null;
  return !isTyping();
};

/** @param {1 | -1} step */
const moveOn = (step) => {
  const hasTurnedThePage = move(step);
  if (hasTurnedThePage) waiting.unshift({ key: step > 0 ? "first row" : "last row", time: performance.now() });
};

/** @param {string} key */
const press = (key) => {
  if (key === "j" || key === "k") moveOn(key === "j" ? 1 : -1);
  else if (key === "first row" || key === "last row") chooseEnd(key === "first row" ? 0 : -1);
  else if (key === "escape") focusRow();
  else controlOf(key)?.click();
};

const pressWaiting = () => {
  if (location.hash !== pressedAt || waiting.some(({ time }) => performance.now() - time > PATIENCE_MS)) waiting = [];
  while (waiting.length && shown === location.hash && !actionsUnderWay) {
    press(waiting.splice(0, 1)[0].key);
    pressedAt = location.hash;
  }
};

export const forgetKeys = () => (waiting = []);

/** Keys wait for this work. @type {<T>(work: () => Promise<T>) => Promise<T>} */
export const holdingKeys = (work) => {
  actionsUnderWay++;
  return work().finally(() => actionsUnderWay--);
};

/** Keys wait until the page has been drawn again. */
export const markOutdated = () => (shown = null);

/** @param {string} address the one that the page has just been drawn for */
export const markShown = (address) => {
  shown = address;
  pressWaiting();
};

/** @param {KeyboardEvent} event */
export const onKey = (event) => {
  const key = event.key?.toLowerCase(); // a browser's autofill sends none
  if (!worksHere(key) || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const searchBox = key === "/" && controlOf(key);
  if (searchBox) {
    searchBox.focus(); // at once, or the letters that follow would be taken for keys
  } else if (WAITING_KEYS.includes(key)) {
    pressWaiting(); // forgets those that no longer apply
    pressedAt = location.hash;
    waiting.push({ key, time: performance.now() });
    pressWaiting();
  } else return;
  event.preventDefault();
};
