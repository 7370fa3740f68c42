// Code: search, and the hotspots as a treemap and a table.

import { treemap } from "./charts.js";
import { ask } from "./daemon.js";
import { advice, card, empty, failure, folded, h, linkTo, number, tabs, titled, warnings } from "./elements.js";
import { settle } from "./redraw.js";
import { figures, table, words } from "./tables.js";
import { t } from "./words.js";

const DAYS = [30, 90, 365];
/** How many are shown at first. "Show more" multiplies that. */
const [RESULTS, HOTSPOTS, GROWTH] = [10, 30, 5];
/** The daemon gives 1,000 results at most, and one more than is shown tells whether there are others. */
const MOST_ROWS = 999;
const MOST_PARTNERS = 5;

/** @typedef {{count: number, more: string}} Limit how many rows to show, and the address that shows more */

/** @type {(found: unknown[], limit: Limit) => import("./elements.js").Child} */
const leftOut = (found, { count, more }) =>
  found.length > count &&
  h(
    "p.quiet",
    {},
    t("Only the first {0} are shown.", number(count)),
    " ",
    count < MOST_ROWS && h("a", { href: more }, t("Show more")),
  );

/** @param {{file: string}} other */
const partner = ({ file }) => h("div.mono", { title: file }, file.replace(/^.+(?=(\/[^/]+){2}$)/, "…"));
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
    (spot) => folded(spot.coupled.map(partner), 1),
  ),
];

/** @type {(query: string, limit: Limit) => Promise<Node>} */
const resultsFor = async (query, limit) => {
  const found = await ask("index.search", { query, limit: limit.count + 1 });
  const hits = found.candidates.slice(0, limit.count).map((/** @type {any} */ hit) => [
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
    leftOut(found.candidates, limit),
    warnings(found.warnings, found),
  );
};

/** @type {(days: number, all: boolean, width: number, limit: Limit) => Promise<import("./elements.js").Child>} */
const hotspotsOver = async (days, all, width, limit) => {
  const found = await ask("code.hotspots", { days, all, top: limit.count + 1 });
  /** @type {any[]} */
  const spots = found.hotspots.slice(0, limit.count);
  if (found.error) return failure(found);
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
    h(
      "div.card",
      { id: "hotspots" },
      table("Hotspots", COLUMNS, spots, { keyOf: (spot) => spot.file }),
      leftOut(found.hotspots, limit),
      spots.some((spot) => spot.coupled.length >= MOST_PARTNERS) &&
        h("p.quiet", {}, t("For each file, no more than {0} others that change with it are kept.", MOST_PARTNERS)),
    ),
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
    /** @type {(name: string, usual: number) => Limit} */
    const limitOf = (name, usual) => {
      const count = Math.min(Math.max(Math.floor(Number(params.get(name))) || 0, usual), MOST_ROWS);
      return { count, more: link({ ...Object.fromEntries(params), [name]: count * GROWTH }) };
    };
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
    const explain = (error) => ([400, 503].includes(error.status) ? failure(error) : Promise.reject(error));
    return [
      titled("Code", h("label.row", {}, tick, t("Rank tests, docs and configuration too")), ranges),
      h("form.row", { role: "search", submit }, box, h("button.primary", { id: "search" }, t("Search"))),
      await Promise.all([
        q && resultsFor(q, limitOf("results", RESULTS)).catch(explain),
        hotspotsOver(days, all, width, limitOf("top", HOTSPOTS)).catch(explain),
      ]),
    ];
  },
};
