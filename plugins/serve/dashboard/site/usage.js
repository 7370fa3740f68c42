// Usage: the headline figures, what they leave out, and the trend.

import { acting } from "./actions.js";
import { bars } from "./charts.js";
import { ask } from "./daemon.js";
import {
  advice,
  card,
  compact,
  dollars,
  empty,
  h,
  linkTo,
  moment,
  number,
  tabs,
  titled,
  warnings,
} from "./elements.js";
import { settingsCard } from "./usage_settings.js";
import { cost, tablesOf } from "./usage_tables.js";
import { t } from "./words.js";

const caller_tz = Intl.DateTimeFormat().resolvedOptions().timeZone;
const RANGES = ["7", "30", "90", "366", "all"];
/** @type {Record<string, [string, (value: number) => string]>} */
const TRENDS = { cost_usd: ["Cost", dollars], total_tokens: ["Tokens", compact], tool_calls: ["Tool calls", compact] };
const SAMPLED = "†";
const SHOWN_PAUSES = 3;

/** @type {(format: string, since: string | null) => Node} */
const exportButton = (format, since) => {
  const download = async () => {
    const { name, mime, content } = await ask("usage.export", { format, since, caller_tz, bom: true });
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
  const tiles = [
    ["cost_usd", "Estimated cost", cost(totals.cost_usd, found)],
    ["total_tokens", "Tokens", totals.total_tokens < 1e6 ? number(totals.total_tokens) : compact(totals.total_tokens)],
    ["tool_calls", "Tool calls", number(totals.tool_calls) + mark],
    ["error_rate", "Error rate", `${totals.error_rate}%${mark}`],
    ["turns", "Turns", number(totals.turns)],
    ["sessions", "Sessions", number(totals.sessions)],
  ].map(([id, words, value]) => h("div.card", {}, h("dt", {}, t(words)), h("dd", { id, title: totals[id] }, value)));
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
    !found.collecting && t("Collecting is switched off, so new usage is missing."),
    found.stale && t("The agents' logs are being read."),
  ].filter(Boolean);
  const all = [...lines.map((line) => h("p.quiet", {}, line)), warnings(found.unreadable_files, found)];
  return lines.length + found.unreadable_files.length > 0 && h("div", { id: "caveats" }, all);
};

/** @type {import("./elements.js").View} */
export const usage = {
  topics: ["usage.changed"],
  everyMs: 30000,
  async render({ params, width }) {
    const days = RANGES.find((one) => one === params.get("days")) ?? "all";
    const trend = Object.keys(TRENDS).find((one) => one === params.get("trend")) ?? "cost_usd";
    const since = days === "all" ? null : `${days}d`;
    const [found, settings] = await Promise.all([
      ask("usage.overview", { since, top: null, sort: "cost", caller_tz }),
      ask("usage.settings"),
    ]);
    const ranges = tabs(
      RANGES.map((one) => [
        linkTo("usage", "", { days: one, trend }),
        one === "all" ? t("All time") : t("{0} days", one),
        one === days,
      ]),
    );
    if (!found.days.length) {
      const nothing = empty(
        "No usage in this range.",
        advice("To read logs that are kept elsewhere:", "vagus usage import PATH"),
      );
      return [titled("Usage", ranges), incompleteness(found), nothing, caveats(found, ""), settingsCard(settings)];
    }
    const mark = found.sampled_out_calls > 0 ? SAMPLED : "";
    const trends = tabs(
      Object.entries(TRENDS).map(([one, [words]]) => [
        linkTo("usage", "", { days, trend: one }),
        t(words),
        one === trend,
      ]),
    );
    const [name, format] = TRENDS[trend];
    const points = found.days.map((/** @type {any} */ day) => ({ label: day.key, value: day[trend] ?? 0 }));
    const exports = ["csv", "json", "ndjson"].map((kind) => exportButton(kind, since));
    return [
      titled("Usage", ranges, exports),
      incompleteness(found),
      headline(found, mark),
      caveats(found, mark),
      card(
        "By day",
        trends,
        bars(points, format, t(name), width),
        h("p.quiet", { id: "timezone" }, t("Time zone: {0}", found.timezone)),
      ),
      tablesOf(found, mark),
      settingsCard(settings),
    ];
  },
};
