// The usage tables: by project, session, model, agent and tool.

import { card, h, moment, number } from "./elements.js";
import { figures, table, words } from "./tables.js";
import { cost, modelName } from "./usage_figures.js";
import { t } from "./words.js";

const FIRST_ROWS = 10;

/** @param {number | null} ms */
const duration = (ms) => {
  if (ms == null) return "–";
  return ms < 1000 ? `${ms} ms` : `${number(ms / 1000, { maximumFractionDigits: 1 })} s`;
};

/** @param {string} name */
const field = (name) => (/** @type {any} */ row) => row[name];

/** @type {(found: any, mark: string) => import("./elements.js").Child} `mark` follows each count that is a sample */
export const tablesOf = (found, mark) => {
  /** @type {(heading: string, name: string) => import("./tables.js").Column} */
  const counted = (heading, name) => figures(heading, field(name), (row) => number(row[name]) + mark);
  const spent = [
    figures("Tokens", field("total_tokens")),
    figures("Cost", field("cost_usd"), (row) => cost(row.cost_usd, row)),
  ];
  const sessions = figures("Sessions", field("sessions"));
  /** @type {(title: string, rows: any[], sortedBy: string, ...columns: import("./tables.js").Column[]) => Node} */
  const listed = (title, rows, sortedBy, ...columns) =>
    card(title, table(title, columns, rows, { first: FIRST_ROWS, sortedBy }));
  const folder = words("Folder", field("key"), (row) => h("code.quiet", {}, row.key));
  const project = words("Project", (row) => row.project_name ?? row.key);
  return [
    listed("Projects", found.projects, "Cost", project, folder, sessions, ...spent),
    h(
      "div.columns",
      {},
      listed("Models", found.models, "Cost", words("Model", modelName), ...spent),
      listed("Agents", found.agents, "Cost", words("Agent", field("key")), sessions, ...spent),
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
