// The tables of `vagus usage --by day`, `week`, `month` and `block`.

import { card, h, number, tabs } from "./elements.js";
import { settle } from "./redraw.js";
import { figures, table, words } from "./tables.js";
import { cost, modelName } from "./usage_figures.js";
import { t } from "./words.js";

/** Each grouping, and its heading. @type {Record<string, string>} */
export const PERIODS = { day: "Day", week: "Week", month: "Month", block: "Block" };

const FIRST_ROWS = 10;
const MARKS = ["unpriced_models", "agent_priced_models", "local_models"];

/** A row for each model of a period, with those marks that are its own. @type {(period: any) => any[]} */
const modelsOf = (period) =>
  period.models.map((/** @type {any} */ model) => {
    const marks = MARKS.map((mark) => [mark, period[mark].includes(model.key) ? [model.key] : []]);
    const row = { ...model, ...Object.fromEntries(marks) };
    return { ...row, name: modelName(row) };
  });

/** A block's key is its start, with the offset of the reader's time zone. @param {any} row */
const nameOf = (row) => (row.end ? `${row.key.slice(0, 16).replace("T", " ")} ${row.agent}` : row.key);

/** @param {any} block the current one of an agent */
const paceOf = (block) => {
  const { agent, minutes_left: left, tokens_per_minute: tokens } = block;
  const time = t("The current block of {0} has {1} h {2} min left.", agent, Math.floor(left / 60), left % 60);
  if (tokens == null) return h("p", {}, time);
  const rate = [number(Math.round(tokens)), cost(block.cost_per_hour, { unpriced_models: block.unpriced_models })];
  return h("p", {}, time, " ", t("Its burn rate is {0} tokens a minute, {1} an hour.", ...rate));
};

/** @param {string} by */
const meaningOf = (by) => {
  if (by === "week") return t("A week goes by its Monday, and counts only its days in this range.");
  return (
    by === "block" &&
    t("A block is five hours of one agent, from the hour of its first response. Subscriptions count limits this way.")
  );
};

/**
 * @param {any} report
 * @param {string} mark follows each count that is a sample
 * @param {boolean} withModels
 * @param {(change: object) => string} link to this view, with some parameters changed
 */
export const periodsCard = (report, mark, withModels, link) => {
  const heading = PERIODS[report.by];
  /** @type {any[]} */
  const rows = report.rows.map((/** @type {any} */ row) => ({ ...row, name: nameOf(row) }));
  const columns = [
    words(heading, (row) => row.name),
    figures("Input", (row) => row.input_tokens),
    figures("Output", (row) => row.output_tokens),
    figures("Cache write", (row) => row.cache_write_tokens),
    figures("Cache read", (row) => row.cache_read_tokens),
    figures("Tokens", (row) => row.total_tokens),
    figures(
      "Calls",
      (row) => row.tool_calls,
      (row) => number(row.tool_calls) + mark,
    ),
    figures(
      "Cost",
      (row) => row.cost_usd,
      (row) => cost(row.cost_usd, row),
    ),
  ];
  const options = {
    first: FIRST_ROWS,
    sortedBy: heading,
    main: "Cost",
    partsOf: withModels ? modelsOf : undefined,
    total: { ...report, ...report.totals, name: t("Total") },
  };
  const groupings = tabs(Object.entries(PERIODS).map(([by, name]) => [link({ by }), t(name), by === report.by]));
  /** @param {any} event */
  const change = ({ target }) => {
    settle(target);
    location.hash = link({ models: target.checked && 1 });
  };
  const toggle = h("input", { id: "models", type: "checkbox", checked: withModels, change });
  const meaning = meaningOf(report.by);
  return card(
    "By period",
    h("div.row.periods", {}, groupings, h("label", {}, toggle, " ", t("Each model"))),
    h("div", { id: "periods", "data-key": report.by }, table(heading, columns, rows, options)),
    rows.filter((row) => row.minutes_left).map(paceOf),
    meaning && h("p.quiet", {}, meaning),
  );
};
