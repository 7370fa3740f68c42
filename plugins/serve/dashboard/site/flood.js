// The messages of an incident that stands for many, all from one line.

import { askIfOn } from "./daemon.js";
import { h, number, part, refresh } from "./elements.js";
import { t } from "./words.js";

const SHOWN_AT_FIRST = 10;

/** The incident whose messages are all shown. */
let unfolded = "";

/** @param {any} one */
const line = (one) => h("li", {}, one.message, h("span.quiet", {}, ` ×${number(one.count)}`));

/** Those that a search finds, or else all. @type {(id: string, q: string) => Promise<import("./elements.js").Child>} */
export const floodMessages = async (id, q) => {
  let found = await askIfOn("incidents.flood_messages", { id, text: q });
  if (q && found?.messages.length === 0) found = await askIfOn("incidents.flood_messages", { id });
  if (!found) return null;
  const { messages, kept, not_kept } = found;
  const isWhole = unfolded === id;
  const toggle = () => {
    unfolded = isWhole ? "" : id;
    refresh();
  };
  const more = isWhole ? t("Show the first {0}", SHOWN_AT_FIRST) : t("Show all {0}", number(messages.length));
  const narrowed = t("The search finds {0} of these {1}.", number(messages.length), number(kept));
  const dropped = t("Not kept: {0} more, which came after the limit of {1} messages.", number(not_kept), number(kept));
  return part(
    "Messages from this line",
    h(
      "div",
      { id: "messages" },
      messages.length < kept && h("p.quiet", {}, narrowed),
      h("ul.plain", {}, messages.slice(0, isWhole ? Infinity : SHOWN_AT_FIRST).map(line)),
      messages.length > SHOWN_AT_FIRST && h("button.more", { click: toggle }, more),
      not_kept > 0 && h("p.quiet", {}, dropped),
    ),
  );
};
