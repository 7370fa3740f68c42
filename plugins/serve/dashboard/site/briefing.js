// The briefing: how often each kind of note was said and acted on, and the latest in full.

import { ask } from "./daemon.js";
import { badge, card, h, number, titled } from "./elements.js";
import { toldOf } from "./incident.js";
import { figures, table, words } from "./tables.js";
import { IS_DEMO, t } from "./words.js";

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

/** @type {import("./elements.js").View} */
export const briefing = {
  topics: ["briefing.told"],
  everyMs: 10000,
  async render() {
    const [counts, told] = await Promise.all([ask("briefing.counts"), ask("briefing.list", { limit: 30 })]);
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
      card("What agents were told", told.length ? told.map(toldOf) : h("p.quiet", {}, t("None."))),
    ];
  },
};
