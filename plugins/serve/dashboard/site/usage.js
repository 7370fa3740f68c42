// Usage: the headline figures, what they leave out, and the trend.

import { acting } from "./actions.js";
import { bars } from "./charts.js";
import { ask, Failure } from "./daemon.js";
import { advice, card, compact, empty, h, linkTo, moment, number, tabs, titled, warnings } from "./elements.js";
import { cost, dollars, dollarsOnAxis } from "./usage_figures.js";
import { PERIODS, periodsCard } from "./usage_periods.js";
import { rangeIn, rangePicker, rangeProblem } from "./usage_range.js";
import { settingsCard } from "./usage_settings.js";
import { tablesOf } from "./usage_tables.js";
import { reasonOf, t } from "./words.js";

const caller_tz = Intl.DateTimeFormat().resolvedOptions().timeZone;
/** @type {import("./charts.js").Scale} */
const COUNTS = { exact: number, onAxis: compact, leastStep: 1 };
/** @type {Record<string, [string, import("./charts.js").Scale]>} */
const TRENDS = {
  cost_usd: ["Cost", { exact: dollars, onAxis: dollarsOnAxis, leastStep: 0 }],
  total_tokens: ["Tokens", COUNTS],
  tool_calls: ["Tool calls", COUNTS],
};
const SAMPLED = "†";
const SHOWN_PAUSES = 3;
/** The status with which the daemon answers a range that is backwards, or is no range. */
const REFUSED = 400;

/** @type {(format: string, days: object) => Node} */
const exportButton = (format, days) => {
  const download = async () => {
    const { name, mime, content } = await ask("usage.export", { format, ...days, bom: true });
    const href = URL.createObjectURL(new Blob([content], { type: mime }));
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
    return { said: t("Exported as {0}", name) };
  };
  const attributes = { id: `export-${format}`, click: acting(download), "aria-label": `${t("Export")} ${format}` };
  return h("button", attributes, `↓ ${format.toUpperCase()}`);
};

/** @type {(found: any, mark: string) => Node} */
const headline = (found, mark) => {
  const { totals } = found;
  const [tokens, isLong] = [number(totals.total_tokens), totals.total_tokens >= 1e6];
  /** @type {[string, string, string, (string | false)?][]} */
  const shown = [
    ["cost_usd", "Estimated cost", cost(totals.cost_usd, found)],
    ["total_tokens", "Tokens", isLong ? compact(totals.total_tokens) : tokens, isLong && tokens],
    ["tool_calls", "Tool calls", number(totals.tool_calls) + mark],
    ["error_rate", "Error rate", `${totals.error_rate}%${mark}`],
    ["turns", "Turns", number(totals.turns)],
    ["sessions", "Sessions", number(totals.sessions)],
  ];
  const tiles = shown.map(([id, words, value, exact]) =>
    h("div.card", {}, h("dt", {}, t(words)), h("dd", { id }, value), exact && h("dd.exact", {}, exact)),
  );
  return h("dl.figures", {}, tiles);
};

/** @param {{start: number, end: number | null}} pause */
const pauseInWords = ({ start, end }) =>
  end === null
    ? t("Collecting has been off since {0}.", moment(start / 1000))
    : t("Collecting was off from {0} to {1}.", moment(start / 1000), moment(end / 1000));

/** @type {(found: any) => Node | false} */
const incompleteness = ({ incomplete, dropped_events: dropped, pauses }) => {
  const sentences = [
    t("These figures are incomplete."),
    dropped > 0 && t("Live events that could not be counted, past a limit: {0}.", number(dropped)),
    ...pauses.slice(-SHOWN_PAUSES).map(pauseInWords),
    pauses.length > SHOWN_PAUSES && t("Earlier times that it was off: {0}.", pauses.length - SHOWN_PAUSES),
  ];
  return incomplete && h("p.warning", { id: "incomplete" }, sentences.filter(Boolean).join(" "));
};

/** @type {(found: any, mark: string) => Node | false} */
const caveats = (found, mark) => {
  const { unpriced_models: unpriced, agent_priced_models: agentPriced, local_models: local } = found;
  const lines = [
    unpriced.length > 0 && `+ ${t("The cost leaves out models with no known price: {0}", unpriced.join(", "))}`,
    agentPriced.length > 0 && `* ${t("The cost is the agent's own figure for: {0}", agentPriced.join(", "))}`,
    local.length > 0 && t("Models that run locally cost nothing: {0}", local.join(", ")),
    mark &&
      `${mark} ${t("A sample, which is not scaled up. Tool calls left out: {0}", number(found.sampled_out_calls))}`,
    found.unreadable_lines > 0 && t("Lines of logs that could not be read: {0}", number(found.unreadable_lines)),
    found.refused_counts > 0 &&
      t("Calls of track() that were refused, by rate or track_names: {0}", number(found.refused_counts)),
    !found.durable && t("The disk cannot be written, so new usage is only in memory."),
    !found.collecting && t("Collecting is switched off, so new usage is missing."),
    found.stale && t("The agents' logs are being read."),
  ].filter(Boolean);
  const all = [...lines.map((line) => h("p.quiet", {}, line)), warnings(found.unreadable_files, found)];
  return lines.length + found.unreadable_files.length > 0 && h("div", { id: "caveats" }, all);
};

/** @type {(found: any, trend: string, link: (change: object) => string, width: number) => Node} */
const trendCard = (found, trend, link, width) => {
  const trends = tabs(Object.entries(TRENDS).map(([one, [words]]) => [link({ trend: one }), t(words), one === trend]));
  const [name, scale] = TRENDS[trend];
  const points = found.days.map((/** @type {any} */ day) => ({ day: day.key, value: day[trend] ?? 0 }));
  const zone = h("p.quiet", { id: "timezone" }, t("Time zone: {0}", found.timezone));
  return card("By day", trends, bars(points, scale, t(name), width), zone);
};

/** @type {import("./elements.js").View} */
export const usage = {
  topics: ["usage.changed"],
  everyMs: 30000,
  async render({ params, width }) {
    const range = rangeIn(params);
    const trend = Object.keys(TRENDS).find((one) => one === params.get("trend"));
    const by = Object.keys(PERIODS).find((one) => one === params.get("by"));
    const others = { trend, by, models: params.has("models") && 1 };
    /** @param {object} change */
    const link = (change) => linkTo("usage", "", { ...range.params, ...others, ...change });
    const days = { since: range.since, until: range.until, caller_tz };
    let answers;
    try {
      answers = await Promise.all([
        ask("usage.overview", { ...days, top: null, sort: "cost" }),
        ask("usage.report", { ...days, by, wait: false }),
        ask("usage.settings"),
      ]);
    } catch (error) {
      if (!(error instanceof Failure) || error.status !== REFUSED) throw error;
      return [titled("Usage"), rangePicker(range, others), rangeProblem(reasonOf(error))];
    }
    const [found, report, settings] = answers;
    const picker = rangePicker(range, others);
    if (!found.days.length) {
      const nothing = empty(
        "No usage in this range.",
        advice("To read logs that are kept elsewhere:", "vagus usage import PATH"),
      );
      return [titled("Usage"), picker, incompleteness(found), nothing, caveats(found, ""), settingsCard(settings)];
    }
    const mark = found.sampled_out_calls > 0 ? SAMPLED : "";
    const exports = ["csv", "json", "ndjson"].map((kind) => exportButton(kind, days));
    return [
      titled("Usage", exports),
      picker,
      incompleteness(found),
      headline(found, mark),
      caveats(found, mark),
      trendCard(found, trend ?? "cost_usd", link, width),
      periodsCard(report, mark, params.has("models"), link),
      tablesOf(found, mark),
      settingsCard(settings),
    ];
  },
};
