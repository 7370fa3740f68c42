// Usage: the headline figures, the trend, the tables, and the settings.

import { bars } from "./charts.js";
import { ask } from "./daemon.js";
import { acting, card, compact, dollars, empty, h, moment, number, table, tabs, titled } from "./elements.js";
import { t } from "./words.js";

const caller_tz = Intl.DateTimeFormat().resolvedOptions().timeZone;
const MOST_DAYS = 400;
const RANGES = ["7", "30", "90", "366", "all"];
/** @type {Record<string, [string, (value: number) => string]>} */
const TRENDS = { cost_usd: ["Cost", dollars], total_tokens: ["Tokens", compact], tool_calls: ["Tool calls", compact] };

/** @param {number | null} ms */
const duration = (ms) =>
  ms == null ? "–" : ms < 1000 ? `${ms} ms` : `${number(ms / 1000, { maximumFractionDigits: 1 })} s`;

/** A cost, marked if it leaves models out (+) or holds an agent's own figure (*).
 * @type {(value: number | null, of: any) => string} */
const cost = (value, of) =>
  dollars(value) +
  (value != null && of.agent_priced_models?.length ? "*" : "") +
  (value != null && of.unpriced_models?.length ? "+" : "");

/** @param {object} query */
const download = async (query) => {
  const { name, mime, content } = await ask("usage.export", query);
  const href = URL.createObjectURL(new Blob([content], { type: mime }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
};

/**
 * It stands outside the view, so that a refresh leaves it alone.
 * @param {string} question
 * @param {string} word to be typed
 * @returns {Promise<boolean>}
 */
const confirmed = (question, word) =>
  new Promise((resolve) => {
    const sure = h("button.bad", { id: "confirm", disabled: true, click: () => dialog.close("yes") }, t("Confirm"));
    const typed = h("input", {
      id: "confirmation",
      autocomplete: "off",
      input: () => (sure.disabled = typed.value.trim() !== word),
    });
    /** @type {HTMLDialogElement} */
    const dialog = h(
      "dialog",
      { "aria-label": t("Confirm"), close: () => (dialog.remove(), resolve(dialog.returnValue === "yes")) },
      h("p", {}, question),
      h("p", {}, h("label", {}, t("Type {0} to confirm:", word), " ", typed)),
      h("div.row", {}, sure, h("button", { click: () => dialog.close() }, t("Cancel"))),
    );
    document.body.append(dialog);
    dialog.showModal();
  });

/** @param {any} settings */
const settingsCard = (settings) => {
  /** @type {(id: string, value: any) => Promise<void>} */
  const save = async (id, value) => {
    const days = Math.floor(value);
    const isInRange = value >= 1 && value <= MOST_DAYS;
    const shortens = id === "retention_days" && isInRange && value < (settings[id] || Infinity);
    if (shortens && !(await confirmed(t("This deletes all usage that is more than {0} days old.", days), "DELETE")))
      return;
    if (
      id === "panel_enabled" &&
      !value &&
      !(await confirmed(t("This closes the dashboard until you run: vagus open --enable"), "OFF"))
    )
      return;
    await ask("usage.change_settings", { [id]: value });
  };
  /** @param {string} id */
  const tick = (id) =>
    h("input", {
      id,
      type: "checkbox",
      checked: settings[id],
      change: acting(({ target }) => save(id, target.checked)),
    });
  /** @type {(id: string, max: number, step: number) => Node} */
  const figure = (id, max, step) =>
    h("input", {
      id,
      type: "number",
      min: 0,
      max,
      step,
      value: settings[id],
      change: acting(async ({ target }) => {
        const typed = target.valueAsNumber;
        target.value = settings[id]; // until it is saved, so that a refused number does not look accepted
        if (!Number.isNaN(typed)) await save(id, typed);
      }),
    });
  const modes = ["local", "remote", "opt-in"].map((mode) => h("option", { selected: mode === settings.mode }, mode));
  /** @type {[string, Node][]} */
  const controls = [
    ["Collect usage", tick("collect")],
    ["Leave out vagus's own tools", tick("self_exclude")],
    ["Show this dashboard", tick("panel_enabled")],
    ["Days to keep (0 keeps all)", figure("retention_days", MOST_DAYS, 1)],
    ["Share of tool calls sampled", figure("sample_rate", 1, 0.05)],
    [
      "Mode (each stays on this machine)",
      h("select", { id: "mode", change: acting(({ target }) => save("mode", target.value)) }, modes),
    ],
  ];
  const wipe = async () =>
    (await confirmed(t("This deletes the usage of every project, for good."), "DELETE")) &&
    ask("usage.delete", { confirm: "DELETE" });
  return card(
    "Settings",
    h(
      "div.settings",
      {},
      controls.map(([words, control]) => h("label", {}, t(words), control)),
    ),
    h("button.bad", { id: "delete", click: acting(wipe) }, t("Delete all usage…")),
  );
};

/** @param {any} found */
const tablesOf = (found) => {
  /** @type {(title: string, headings: string[], rows: any[], cells: (row: any) => any[]) => Node} */
  const listed = (title, headings, rows, cells) => card(title, table(title, headings, rows.map(cells)));
  /** @param {any} row */
  const spent = (row) => [compact(row.total_tokens), cost(row.cost_usd, row)];
  return [
    h(
      "div.columns",
      {},
      listed("Top tools", ["Tool", ">Calls", ">Errors", ">p50", ">p95"], found.tools, (row) => [
        row.key,
        number(row.tool_calls),
        number(row.tool_errors),
        duration(row.p50_ms),
        duration(row.p95_ms),
      ]),
      h(
        "div.stack",
        {},
        listed("Models", ["Model", ">Tokens", ">Cost"], found.models, (row) => [row.key, ...spent(row)]),
        listed(
          "MCP servers and skills",
          ["Name", "Type", ">Calls", ">Errors"],
          found.capabilities.slice(0, 10),
          (row) => [row.key, t(row.type), number(row.calls), number(row.errors)],
        ),
        found.counters.length > 0 &&
          listed("Counters", ["Name", "Plugin", ">Calls"], found.counters, (row) => [
            row.name,
            row.caller,
            number(row.count),
          ]),
      ),
    ),
    listed(
      "Costliest sessions",
      ["Session", "Last active", "Agent", "Project", "Model", ">Calls", ">Tokens", ">Cost"],
      found.sessions,
      (row) => [
        h("code", {}, row.key),
        ...[moment(row.last / 1000), row.agent, row.project_name, row.model, number(row.tool_calls)],
        ...spent(row),
      ],
    ),
  ];
};

/** @type {import("./elements.js").View} */
export const usage = {
  topics: ["usage.changed"],
  async render({ params, width }) {
    const range = RANGES.find((one) => one === params.get("days")) ?? "all";
    const trend = Object.keys(TRENDS).find((one) => one === params.get("trend")) ?? "cost_usd";
    const since = range === "all" ? null : `${range}d`;
    const [found, settings] = await Promise.all([
      ask("usage.overview", { since, top: 10, sort: "cost", caller_tz }),
      ask("usage.settings"),
    ]);
    const { totals } = found;
    const ranges = tabs(
      RANGES.map((one) => [
        `#/usage?days=${one}&trend=${trend}`,
        one === "all" ? t("All time") : t("{0} days", one),
        one === range,
      ]),
    );
    const unreadable = found.unreadable_files.map((/** @type {string} */ problem) => h("p.quiet", {}, problem));
    if (!found.days.length) {
      const words = found.stale
        ? "The agents' logs are being read."
        : "No usage in this range. To read logs that are kept elsewhere:";
      return [titled("Usage", ranges), empty(words, "vagus usage import PATH"), unreadable, settingsCard(settings)];
    }
    const exports = ["csv", "json", "ndjson"].map((format) =>
      h(
        "button",
        {
          id: `export-${format}`,
          click: acting(() => download({ format, since, caller_tz })),
          "aria-label": `${t("Export")} ${format}`,
        },
        `↓ ${format.toUpperCase()}`,
      ),
    );
    const figures = [
      ["cost_usd", "Estimated cost", cost(totals.cost_usd, found)],
      [
        "total_tokens",
        "Tokens",
        totals.total_tokens < 1e6 ? number(totals.total_tokens) : compact(totals.total_tokens),
      ],
      ["tool_calls", "Tool calls", number(totals.tool_calls)],
      ["error_rate", "Error rate", `${totals.error_rate}%`],
      ["turns", "Turns", number(totals.turns)],
      ["sessions", "Sessions", number(totals.sessions)],
    ];
    const [name, format] = TRENDS[trend];
    const points = found.days.map((/** @type {any} */ day) => ({ label: day.key, value: day[trend] ?? 0 }));
    return [
      titled("Usage", ranges, exports),
      h(
        "dl.figures",
        {},
        figures.map(([id, words, value]) =>
          h("div.card", {}, h("dt", {}, t(words)), h("dd", { id, title: totals[id] }, value)),
        ),
      ),
      found.unpriced_models.length > 0 &&
        h("p.quiet", {}, "+ ", t("The cost leaves out models with no known price: {0}", found.unpriced_models.join(", "))),
      found.agent_priced_models.length > 0 &&
        h("p.quiet", {}, "* ", t("The cost is the agent's own figure for: {0}", found.agent_priced_models.join(", "))),
      unreadable,
      found.unreadable_lines > 0 &&
        h("p.quiet", {}, t("Lines of logs that could not be read: {0}", number(found.unreadable_lines))),
      card(
        "By day",
        tabs(
          Object.entries(TRENDS).map(([one, [words]]) => [
            `#/usage?trend=${one}&days=${range}`,
            t(words),
            one === trend,
          ]),
        ),
        bars(points, format, t(name), width),
        h("p.quiet", { id: "timezone" }, t("Time zone: {0}", found.timezone)),
      ),
      tablesOf(found),
      settingsCard(settings),
    ];
  },
};
