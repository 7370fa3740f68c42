// The briefing: how often each kind of note was said and acted on, and the latest in full.

import { ask } from "./daemon.js";
import { badge, card, h, linkTo, number, titled } from "./elements.js";
import { figures, table, words } from "./tables.js";
import { stopOf, toldOf } from "./told.js";
import { IS_DEMO, t } from "./words.js";

const MOST_ENTRIES = 30;

/** @param {any} row */
const share = (row) => (row.actionable ? row.acted_on / row.actionable : null);

const COLUMNS = [
  words(
    "Kind",
    (row) => row.kind,
    (row) => [h("code", {}, row.kind), " ", row.muted && badge("muted")],
  ),
  figures("Said", (row) => row.said),
  figures("Named a file", (row) => row.actionable),
  figures("Acted on", (row) => (row.actionable ? row.acted_on : null)),
  figures("Share", share, (row) => number(share(row), { style: "percent" })),
];

/** With the stops that went through, so that a hold which is over is not the last word. */
const latestEntries = async () => {
  const limit = MOST_ENTRIES + 1;
  /** @type {any[][]} */
  const [told, stops] = await Promise.all([ask("briefing.list", { limit }), ask("briefing.stops", { limit })]);
  const entries = [...told, ...stops.filter((one) => !one.told_agent)].sort((a, b) => b.time - a.time);
  const all = h("a", { href: linkTo("turns") }, t("The others are with their turns."));
  return [
    entries.slice(0, MOST_ENTRIES).map((one) => (one.outcome ? stopOf(one) : toldOf(one))),
    !entries.length && h("p.quiet", {}, t("None.")),
    entries.length > MOST_ENTRIES && h("p.quiet", {}, t("These are the latest {0}.", MOST_ENTRIES), " ", all),
  ];
};

/** @type {import("./elements.js").View} */
export const briefing = {
  topics: ["briefing.told", "briefing.turn_changed"],
  everyMs: 10000,
  async render() {
    const [counts, latest] = await Promise.all([ask("briefing.counts"), latestEntries()]);
    return [
      titled("Briefing"),
      card(
        "Notes by kind",
        h("div", { id: "notes" }, table("Notes by kind", COLUMNS, counts, { sortedBy: "Said" })),
        h("p.quiet", {}, t("A note was acted on if the agent went on to read or change a file that it named.")),
        !IS_DEMO &&
          h(
            "p.quiet",
            {},
            t("To switch a kind off, in vagus.toml:"),
            " ",
            h("code", {}, '[briefing] mute = ["partner"]'),
          ),
      ),
      card("What agents were told", h("div", { id: "told" }, latest)),
    ];
  },
};
