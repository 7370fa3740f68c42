// Code: search, and the hotspots as a treemap and a table.

import { treemap } from "./charts.js";
import { ask } from "./daemon.js";
import { card, empty, h, number, table, tabs, titled } from "./elements.js";
import { t } from "./words.js";

const DAYS = [30, 90, 365];

/** @param {string} query */
const resultsFor = async (query) => {
  const { candidates, warnings } = await ask("index.search", { query });
  const hits = candidates.map((/** @type {any} */ hit) => [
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
    notes(warnings),
  );
};

/** @param {string[]} warnings */
const notes = (warnings) => warnings.map((warning) => h("p.quiet", {}, warning));

/** @type {(days: number, width: number) => Promise<import("./elements.js").Child>} */
const hotspotsOver = async (days, width) => {
  const found = await ask("code.hotspots", { days, top: 30 });
  /** @type {any[]} */
  const spots = found.hotspots;
  if (found.error) return h("div.card.empty", {}, found.message);
  if (!spots.length)
    return empty("No source files yet. Hotspots come from committed code:", "git add -A && git commit");
  const sized = spots.filter((spot) => spot.score > 0 || !spots[0].score);
  const busiest = Math.max(...spots.map((spot) => spot.frequency), 1);
  const tiles = sized.map((spot) => ({
    name: spot.file,
    size: spot.score || spot.complexity,
    heat: spot.frequency / busiest,
    note: `${t("Commits")} ${spot.frequency}, ${t("Complexity")} ${spot.complexity}`,
  }));
  const rows = spots.map(({ worst_function: worst, ...spot }) => [
    spot.rank,
    h("code", {}, spot.file),
    ...[spot.score, spot.frequency, spot.complexity].map((value) => number(value)),
    worst && [h("code", {}, `${worst.name}:${worst.line}`), h("span.quiet", {}, ` (${worst.complexity})`)],
    spot.coupled
      .slice(0, 2)
      .map((/** @type {any} */ other) =>
        h("div.mono", { title: other.file }, other.file.split("/").slice(-2).join("/")),
      ),
  ]);
  return [
    card(
      "Hotspots",
      treemap(tiles, t("Hotspots"), width),
      h("p.quiet", {}, t("Area is commits times complexity. The redder, the more commits.")),
      notes(found.warnings),
    ),
    h(
      "div.card",
      { id: "hotspots" },
      table("Hotspots", [">#", "File", ">Score", ">Commits", ">Complexity", "Worst function", "Changes with"], rows),
    ),
  ];
};

/** @type {import("./elements.js").View} */
export const code = {
  topics: ["index.updated"],
  async render({ params, width }) {
    const days = DAYS.find((one) => one === Number(params.get("days"))) ?? DAYS[0];
    const query = params.get("q")?.trim() ?? "";
    const box = h("input", {
      id: "query",
      type: "search",
      value: query,
      "aria-label": t("Search"),
      placeholder: t("Words, a name or a path"),
    });
    /** @param {Event} event */
    const submit = (event) => {
      event.preventDefault();
      location.hash = `#/code?${new URLSearchParams({ q: box.value, days: `${days}` })}`;
    };
    /** @param {any} error one plugin that is off must not take the other's part with it */
    const explain = (error) => (error.status === 503 ? h("div.card.empty", {}, error.message) : Promise.reject(error));
    return [
      titled("Code", tabs(DAYS.map((one) => [`#/code?days=${one}`, t("{0} days", one), one === days]))),
      h("form.row", { role: "search", submit }, box, h("button.primary", { id: "search" }, t("Search"))),
      await Promise.all([query && resultsFor(query).catch(explain), hotspotsOver(days, width).catch(explain)]),
    ];
  },
};
