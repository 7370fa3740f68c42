// What the user does: each action says what it did or why it failed, and offers the way back if there is one.

import { h, refresh } from "./elements.js";
import { forgetKeys, holdingKeys } from "./keys.js";
import { settle } from "./redraw.js";
import { closeToast, showToast } from "./toast.js";
import { reasonOf, t } from "./words.js";

/**
 * @typedef {object} Result
 * @property {string} said
 * @property {() => Promise<Done>} [undo] only if it puts back all that the action changed
 * @property {{words: string, work: () => Promise<Done>}} [offer] something else to do next
 * @property {() => Promise<boolean>} [holds] whether what it says is still so: another tab or program may undo it
 */
/** @typedef {Result | void} Done */

/** The buttons whose work is under way. */
const working = new WeakSet();
/** The control that the toast speaks of. An undo speaks of the same one. @type {Element} */
let subject;

/**
 * What is said of a field holds while the field shows what the first redraw after the change put there.
 * @param {any} control
 */
const whileUnchanged = (control) => {
  if (!control.matches("input, select")) return undefined;
  /** @type {string | undefined} */
  let saved;
  return () => {
    const now = `${control.value} ${control.checked}`;
    return (saved ??= now) === now;
  };
};

/** @type {(done: Result, control: Element) => void} */
const say = ({ said, undo, offer, holds }, control) => {
  if (control.id !== "undo") subject = control;
  const buttons = [
    undo && h("button", { id: "undo", "aria-keyshortcuts": "u", click: acting(undo) }, t("Undo"), " ", key("U")),
    offer && h("button", { id: "offer", click: acting(offer.work) }, t(offer.words)),
  ];
  showToast({ said, buttons, staysLonger: Boolean(offer), holds: holds ?? whileUnchanged(subject) });
};

/** @param {string} letter */
export const key = (letter) => h("kbd", { "aria-hidden": "true" }, letter);

/**
 * A listener that changes something, says so, and draws the view again. A double click counts once.
 * @type {(work: (event: any) => Promise<Done>) => (event: any) => Promise<void>}
 */
export const acting = (work) => async (event) => {
  const control = event.currentTarget;
  if (event.type === "click" && (working.has(control) || event.detail > 1)) return;
  working.add(control);
  if (event.isTrusted) forgetKeys(); // a U that still waits was not meant for this action
  try {
    // Keys wait only for an action that has a key, since a check may take minutes.
    // During any other, U must not undo the action before it.
    const hasKey = control.hasAttribute("aria-keyshortcuts");
    if (!hasKey) closeToast();
    const done = await (hasKey ? holdingKeys(() => work(event)) : work(event));
    if (done) say(done, control);
    else if (hasKey) closeToast();
  } catch (error) {
    showToast({ said: reasonOf(error), isError: true });
  }
  working.delete(control);
  settle(control);
  refresh();
};

/**
 * It stands outside the view, so that a redraw leaves it alone.
 * @param {string} label
 * @param {(close: (answer?: string) => void) => import("./elements.js").Child} content
 * @returns {Promise<string>}
 */
export const inDialog = (label, content) =>
  new Promise((resolve) => {
    const closed = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
    const inner = content((answer) => dialog.close(answer));
    /** @type {HTMLDialogElement} */
    const dialog = h("dialog", { "aria-label": label, close: closed }, inner);
    document.body.append(dialog);
    dialog.showModal();
  });

/** Ask the user to type a word. @type {(question: string, word: string) => Promise<boolean>} */
export const confirmed = async (question, word) => {
  const answer = await inDialog(t("Confirm"), (close) => {
    const sure = h("button.bad", { id: "confirm", disabled: true, click: () => close("yes") }, t("Confirm"));
    const input = () => (sure.disabled = typed.value.trim() !== word);
    const typed = h("input", { id: "confirmation", autocomplete: "off", input });
    return [
      h("p", {}, question),
      h("p", {}, h("label", {}, t("Type {0} to confirm:", word), " ", typed)),
      h("div.row", {}, sure, h("button", { click: () => close() }, t("Cancel"))),
    ];
  });
  // The focus has gone back to the button that asked, where a stray Enter or Space would ask again.
  if (answer === "yes" && document.activeElement instanceof HTMLButtonElement) document.activeElement.blur();
  return answer === "yes";
};
