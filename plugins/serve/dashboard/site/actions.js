// What the user does: each action says what it did or why it failed, and offers the way back if there is one.

import { h, refresh, show } from "./elements.js";
import { holdingKeys } from "./keys.js";
import { settle } from "./redraw.js";
import { reasonOf, t } from "./words.js";

/**
 * @typedef {object} Result
 * @property {string} said
 * @property {() => Promise<Done>} [undo] only if it puts back all that the action changed
 * @property {{words: string, work: () => Promise<Done>}} [offer] something else to do next
 */
/** @typedef {Result | void} Done */

const toast = /** @type {HTMLElement} */ (document.getElementById("toast"));
/** The buttons whose work is under way. */
const working = new WeakSet();

export const closeToast = () => show(toast, []);

/** @type {(done: Result, style?: string) => void} */
const say = ({ said, undo, offer }, style = "") =>
  show(
    toast,
    h(
      `div.card.row.${style}`,
      {},
      h("span", {}, said),
      undo && h("button", { id: "undo", "aria-keyshortcuts": "u", click: acting(undo) }, t("Undo"), " ", key("U")),
      offer && h("button", { id: "offer", click: acting(offer.work) }, t(offer.words)),
      h("button", { "aria-label": t("Close"), click: closeToast }, "×"),
    ),
  );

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
  try {
    // Keys wait only for an action that has a key, since a check may take minutes.
    // During any other, U must not undo the action before it.
    const hasKey = control.hasAttribute("aria-keyshortcuts");
    if (!hasKey) closeToast();
    const done = await (hasKey ? holdingKeys(() => work(event)) : work(event));
    if (done) say(done);
  } catch (error) {
    say({ said: reasonOf(error) }, "bad");
  }
  working.delete(control);
  settle(control);
  refresh();
};

/**
 * It stands outside the view, so that a redraw leaves it alone.
 * @type {(label: string, content: (close: (answer?: string) => void) => import("./elements.js").Child) => Promise<string>}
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
  return answer === "yes";
};
