// A list that shows its first few items, and folds the rest.

import { h, number } from "./elements.js";
import { t } from "./words.js";

const SHOWN = 5;

/** @type {(items: Node[], id?: string, style?: string) => import("./elements.js").Child} */
export const shortList = (items, id, style = "plain") => {
  const rest = items.slice(SHOWN);
  const folded = h("details", {}, h("summary", {}, t("The other {0}", number(rest.length))), h(`ul.${style}`, {}, rest));
  return items.length > 0 && h("div", { id }, h(`ul.${style}`, {}, items.slice(0, SHOWN)), rest.length > 0 && folded);
};
