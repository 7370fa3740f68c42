// Who was told what, and when.

import { askIfOn } from "./daemon.js";
import { h, linkTo, moment } from "./elements.js";
import { t } from "./words.js";

/** Of a conversation. A turn before those is a click away. */
const LATEST_STOPS = 50;

/** Each conversation has a colour of its own. @param {{agent: string, conversation: string}} one */
export const conversationOf = ({ agent, conversation }) =>
  h("span.conversation", { "--hue": parseInt(conversation, 16) % 360 }, agent, " ", h("code", {}, conversation));

/** @type {(one: any, what: string | false) => Node} */
const heading = (one, what) =>
  h(
    "p.quiet",
    {},
    conversationOf(one),
    [moment(one.time), what].filter(Boolean).map((words) => ` · ${words}`),
    one.turn && [" · ", h("a", { href: linkTo("turns", one.turn) }, t("its turn"))],
  );

/** @param {any} one a briefing */
export const toldOf = (one) =>
  h("div", { "data-key": one.time }, heading(one, one.hold && t("its stop was held")), h("pre.told", {}, one.text));

/** @param {any} one a stop at which the agent was told nothing */
export const stopOf = (one) => h("div", { "data-key": one.time }, heading(one, t("its stop went through")));

/** The stop that ended the turn in which a briefing held one. @param {any} briefing */
export const stopAfter = async ({ hold, turn, conversation }) => {
  /** @type {any[] | null} */
  const stops = hold && turn ? await askIfOn("briefing.stops", { conversation, limit: LATEST_STOPS }) : null;
  const last = stops?.find((one) => one.turn === turn);
  return last && !last.told_agent && stopOf(last);
};
