// The usage tables: by project, session, model, agent and tool.

import { card, compact, dollars, h, moment, number } from "./elements.js";
import { figures, table, words } from "./tables.js";
import { t } from "./words.js";

const FIRST_ROWS = 10;

/** @param {number | null} ms */
const duration = (ms) => {
  if (ms == null) return "–";
  return ms < 1000 ? `${ms} ms` : `${number(ms / 1000, { maximumFractionDigits: 1 })} s`;
};

/**
 * A cost, marked if it holds an agent's own figure (*) or leaves models out (+).
 * @type {(value: number | null, of: any) => string}
 */
export const cost = (value, of) => {
  if (value == null) return dollars(value);
  return dollars(value) + (of.agent_priced_models?.length ? "*" : "") + (of.unpriced_models?.length ? "+" : "");
};

/** @param {string} name */
const field = (name) => (/** @type {any} */ row) => row[name];

const modelName = (/** @type {any} */ row) => {
  if (!row.local_models.length) return row.key;
  return row.cost_usd ? t("{0} (partly local)", row.key) : t("{0} (local)", row.key);
};

/** @type {(found: any, mark: string) => import("./elements.js").Child} `mark` follows each count that is a sample */
export const tablesOf = (found, mark) => {
  /** @type {(heading: string, name: string) => import("./tables.js").Column} */
  const counted = (heading, name) => figures(heading, field(name), (row) => number(row[name]) + mark);
  const spent = [
    figures("Tokens", field("total_tokens"), (row) => compact(row.total_tokens)),
    figures("Cost", field("cost_usd"), (row) => cost(row.cost_usd, row)),
  ];
  const sessions = figures("Sessions", field("sessions"));
  /** @type {(title: string, rows: any[], sortedBy: string, ...columns: import("./tables.js").Column[]) => Node} */
  const listed = (title, rows, sortedBy, ...columns) =>
    card(title, table(title, columns, rows, { first: FIRST_ROWS, sortedBy }));
  /** @param {any} row */
  const projectName = (row) => h("span", { title: row.key }, row.project_name ?? row.key);
  return [
    h(
      "div.columns",
      {},
      listed("Projects", found.projects, "Cost", words("Project", field("key"), projectName), sessions, ...spent),
      h(
        "div.stack",
        {},
        listed("Models", found.models, "Cost", words("Model", modelName), ...spent),
        listed("Agents", found.agents, "Cost", words("Agent", field("key")), sessions, ...spent),
      ),
    ),
    listed(
      "Sessions",
      found.sessions,
      "Cost",
      words("Session", field("key"), (row) => h("code", {}, row.key)),
      figures("Last active", field("last"), (row) => moment(row.last / 1000)),
      words("Agent", field("agent")),
      words("Project", field("project_name")),
      words("Model", field("model")),
      counted("Calls", "tool_calls"),
      ...spent,
    ),
    h(
      "div.columns",
      {},
      listed(
        "Tools",
        found.tools,
        "Calls",
        words("Tool", field("key")),
        counted("Calls", "tool_calls"),
        counted("Errors", "tool_errors"),
        figures("Error rate", field("error_rate"), (row) => `${row.error_rate}%${mark}`),
        figures("p50", field("p50_ms"), (row) => duration(row.p50_ms)),
        figures("p95", field("p95_ms"), (row) => duration(row.p95_ms)),
      ),
      h(
        "div.stack",
        {},
        listed(
          "MCP servers and skills",
          found.capabilities,
          "Calls",
          words("Name", field("key")),
          words("Type", (row) => t(row.type)),
          counted("Calls", "calls"),
          counted("Errors", "errors"),
        ),
        found.counters.length > 0 &&
          listed(
            "Counters",
            found.counters,
            "Calls",
            words("Name", field("name")),
            words("Plugin", field("caller")),
            figures("Calls", field("count")),
          ),
      ),
    ),
  ];
};
