// The one notice of what an action did. It goes when it has been read, or is no longer true.

import { h, show } from "./elements.js";
import { t } from "./words.js";

const SHOWN_MS = 8000;
/** For what takes longer to read or to decide: an error, or an offer. */
const SHOWN_LONGER_MS = 20000;

/**
 * @typedef {object} Toast
 * @property {string} said
 * @property {import("./elements.js").Child} [buttons]
 * @property {boolean} [isError]
 * @property {boolean} [staysLonger]
 * @property {() => boolean | Promise<boolean>} [holds] whether what it says is still so
 */

const holder = /** @type {HTMLElement} */ (document.getElementById("toast"));
/** @type {Toast | null} */
let shown = null;
let timer = 0;

export const closeToast = () => {
  clearTimeout(timer);
  shown = null;
  show(holder, []);
};

/** @param {number} ms */
const closeAfter = (ms) => {
  timer = setTimeout(() => (holder.matches(":hover, :focus-within") ? closeAfter(ms) : closeToast()), ms);
};

/** @param {Toast} toast */
export const showToast = (toast) => {
  closeToast(); // a button that stayed would keep the focus, and so keep the new toast for ever
  shown = toast;
  const close = h("button", { "aria-label": t("Close"), click: closeToast }, "×");
  show(holder, h(`div.card.row.${toast.isError ? "bad" : ""}`, {}, h("span", {}, toast.said), toast.buttons, close));
  closeAfter(toast.isError || toast.staysLonger ? SHOWN_LONGER_MS : SHOWN_MS);
};

/** Call this after each redraw. One that cannot be shown to hold goes too. */
export const closeOutdatedToast = async () => {
  const toast = shown;
  const holds = await Promise.resolve(toast?.holds?.() ?? true).catch(() => false);
  if (!holds && toast === shown) closeToast();
};
