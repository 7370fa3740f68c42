// Turns: each conversation's, the latest first, beside the story of one of them.

import { ask } from "./daemon.js";
import { advice, empty, failure, h, linkTo, moment, number, titled } from "./elements.js";
import { settle } from "./redraw.js";
import { chosenId, PAGE, pageOf, pager, row, split } from "./split.js";
import { conversationOf } from "./told.js";
import { outcomeBadges, storyOf } from "./turn.js";
import { t } from "./words.js";

const SHOWN_FILES = 3;

/** @param {string[]} files */
const filesOf = (files) => {
  const named = files.slice(0, SHOWN_FILES).join(", ");
  return files.length > SHOWN_FILES ? t("{0} and {1} more", named, files.length - SHOWN_FILES) : named;
};

/** @param {any} turn */
const summaryOf = (turn) => [
  h("span.row", {}, conversationOf(turn), h("span.quiet", {}, `${t("Turn {0}", turn.number)} · ${moment(turn.began)}`)),
  turn.files.length > 0 && h("span.clamp.mono", {}, filesOf(turn.files)),
  h("span.row", {}, outcomeBadges(turn)),
];

/** @type {(latest: any[], chosen: string) => Node} `latest` has each conversation's last turn */
const conversations = (latest, chosen) => {
  /** @param {any} event */
  const change = ({ target }) => {
    settle(target);
    location.hash = linkTo("turns", "", { conversation: target.value });
  };
  const options = latest.map(({ agent, conversation, number: count, began }) => {
    const words = `${agent} ${conversation} · ${t("turns: {0}", number(count))} · ${moment(began)}`;
    return h("option", { value: conversation, selected: conversation === chosen }, words);
  });
  const all = h("option", { value: "" }, t("All conversations ({0})", number(latest.length)));
  return h("select", { id: "conversation", "aria-label": t("Conversation"), change }, all, options);
};

/** @param {any} error */
const unknown = (error) => (error.status === 400 ? failure(error) : Promise.reject(error));

/** @type {import("./elements.js").View} */
export const turns = {
  topics: ["briefing.turn_changed", "briefing.told"],
  everyMs: 15000,
  async render(place) {
    const [conversation, page] = [place.params.get("conversation") ?? "", pageOf(place.params)];
    const found = await ask("briefing.turns", { conversation: conversation || null, limit: PAGE, offset: page * PAGE });
    if (!found.latest.length && !place.id) {
      const next = advice("To see whether your agent's hooks report here:", "vagus doctor");
      return [titled("Turns"), empty("No agent has taken a turn here yet.", next)];
    }
    /** @type {any[]} */
    const listed = found.turns;
    const chosen = chosenId(place, listed[0]?.id);
    const rows = listed.map((one) =>
      row(one.id, linkTo("turns", one.id, { conversation, page }), one.id === chosen, summaryOf(one)),
    );
    const list = [
      rows.length ? h("ul.card.list", { id: "turns" }, rows) : empty("None."),
      pager("turns", { conversation }, page, found.total),
    ];
    const detail = chosen && (await ask("briefing.turn", { id: chosen }).then(storyOf, unknown));
    return [titled("Turns", conversations(found.latest, conversation)), split(list, detail, place.id !== "")];
  },
};
