// A unified diff, in colour.

import { h } from "./elements.js";

/** @type {Record<string, string>} */
const STYLES = { "+": "added", "-": "removed", "@": "quiet" };

/** @param {string} diff */
export const diffOf = (diff) => {
  const lines = diff.split("\n").map((line) => h(`span.change.${STYLES[line[0]] ?? ""}`, {}, line || " "));
  return h("pre.told", {}, lines);
};
