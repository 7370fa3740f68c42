// Code: search, and the hotspots as a treemap and a table.

import { treemap } from "./charts.js";
import { ask } from "./daemon.js";
import { advice, card, empty, h, linkTo, tabs, titled, warnings } from "./elements.js";
import { settle } from "./redraw.js";
import { figures, table, words } from "./tables.js";
import { reasonOf, sentence, t } from "./words.js";

const DAYS = [30, 90, 365];

/** @param {any} other */
const partner = (other) => h("div.mono", { title: other.file }, other.file.split("/").slice(-2).join("/"));
/** @param {any} spot */
const worstFunction = ({ worst_function: worst }) =>
  worst && [h("code", {}, `${worst.name}:${worst.line}`), h("span.quiet", {}, ` (${worst.complexity})`)];

const COLUMNS = [
  figures("#", (spot) => spot.rank),
  words(
    "File",
    (spot) => spot.file,
    (spot) => h("code", {}, spot.file),
  ),
  figures("Score", (spot) => spot.score),
  figures("Commits", (spot) => spot.frequency),
  figures("Complexity", (spot) => spot.complexity),
  words("Worst function", (spot) => spot.worst_function?.complexity, worstFunction),
  words(
    "Changes with",
    (spot) => spot.coupled[0]?.file,
    (spot) => spot.coupled.slice(0, 2).map(partner),
  ),
];

/** @param {string} query */
const resultsFor = async (query) => {
  const found = await ask("index.search", { query });
  const hits = found.candidates.map((/** @type {any} */ hit) => [
    h("h3.mono", {}, `${hit.file}:${hit.line_range[0]} ${hit.symbol ?? ""}`),
    hit.lines.length > 0 &&
      h(
        "pre",
        { tabindex: 0 },
        hit.lines.map((/** @type {any} */ one) => h("span.line", { "data-number": one.line }, one.text)),
      ),
  ]);
  return card(
    "Results",
    h("div", { id: "results" }, hits.length ? hits : h("p.quiet", {}, t("None."))),
    warnings(found.warnings, found),
  );
};

/** @type {(days: number, all: boolean, width: number) => Promise<import("./elements.js").Child>} */
const hotspotsOver = async (days, all, width) => {
  const found = await ask("code.hotspots", { days, all, top: 30 });
  /** @type {any[]} */
  const spots = found.hotspots;
  if (found.error) return h("div.card.empty", {}, sentence(found.message, found));
  if (!spots.length)
    return empty("No source files yet.", advice("Hotspots come from committed code:", "git add -A && git commit"));
  const sized = spots.filter((spot) => spot.score > 0 || !spots[0].score);
  const busiest = Math.max(...spots.map((spot) => spot.frequency), 1);
  const tiles = sized.map((spot) => ({
    name: spot.file,
    size: spot.score || spot.complexity,
    heat: spot.frequency / busiest,
    note: `${t("Commits")} ${spot.frequency}, ${t("Complexity")} ${spot.complexity}`,
  }));
  return [
    card(
      "Hotspots",
      treemap(tiles, t("Hotspots"), width),
      h("p.quiet", {}, t("Area is commits times complexity. The redder, the more commits.")),
      warnings(found.warnings, found),
    ),
    h("div.card", { id: "hotspots" }, table("Hotspots", COLUMNS, spots, { keyOf: (spot) => spot.file })),
  ];
};

/** @type {import("./elements.js").View} */
export const code = {
  topics: ["index.updated"],
  everyMs: 60000,
  async render({ params, width }) {
    const days = DAYS.find((one) => one === Number(params.get("days"))) ?? DAYS[0];
    const [q, all] = [params.get("q")?.trim() ?? "", params.has("all")];
    /** @param {object} change */
    const link = (change) => linkTo("code", "", { q, days, all: all && 1, ...change });
    /** @param {any} event */
    const submit = (event) => {
      event.preventDefault();
      const box = event.target.elements.query;
      settle(box);
      location.hash = link({ q: box.value });
    };
    /** @param {any} event */
    const filter = ({ target }) => {
      settle(target);
      location.hash = link({ all: target.checked && 1 });
    };
    const labels = { "aria-label": t("Search"), placeholder: t("Words, a name or a path"), "aria-keyshortcuts": "/" };
    const box = h("input", { id: "query", type: "search", value: q, ...labels });
    const tick = h("input", { id: "all", type: "checkbox", checked: all, change: filter });
    const ranges = tabs(DAYS.map((one) => [link({ days: one }), t("{0} days", one), one === days]));
    /** @param {any} error one plugin that is off must not take the other's part with it */
    const explain = (error) =>
      [400, 503].includes(error.status) ? h("div.card.empty", {}, reasonOf(error)) : Promise.reject(error);
    return [
      titled("Code", h("label.row", {}, tick, t("Rank tests, docs and configuration too")), ranges),
      h("form.row", { role: "search", submit }, box, h("button.primary", { id: "search" }, t("Search"))),
      await Promise.all([q && resultsFor(q).catch(explain), hotspotsOver(days, all, width).catch(explain)]),
    ];
  },
};
