// What the check ran, side by side: the project's own checks, journeys, requests, and the routes that those reached.

import { screenshotButton } from "./check_pictures.js";
import { badge, h, number } from "./elements.js";
import { remembered } from "./remembered.js";
import { shortList } from "./short_list.js";
import { sentence, t } from "./words.js";

/** Results in the order in which they are listed, each with its badge. */
const OF_A_SUBJECT = { failed: "failed", limited: "limited", passed: "passed", not_run: "not_current" };
const OF_A_ROUTE = { failed: "failed", reached: "reached", earlier: "reached_earlier", not_reached: "not_reached" };
/** @type {Record<string, string>} */
const TITLES = { journey: "Journeys", request: "Requests" };
const SHORT = 4;

const askOnce = remembered();

/** @type {(id: string, title: string, content: import("./elements.js").Child) => Node} */
const column = (id, title, content) => h("div", { id }, h("h3", {}, t(title)), content);

/** @param {any} check */
const checkLine = (check) => {
  const facts = [
    check.seconds > 0 && t("{0} s", check.seconds.toFixed(1)),
    check.old > 0 && t("old failures: {0}", number(check.old)),
    check.reason && sentence(check.reason, check),
  ];
  const name = h("span.mono", {}, check.name);
  const command = check.command !== check.name && h("div.mono.quiet", {}, check.command);
  const about = h("div", {}, name, " ", h("span.quiet", {}, facts.filter(Boolean).join(" · ")), command);
  return h("li", { "data-key": check.name }, badge(check.verdict), about);
};

/**
 * A fold for each result. Those that are short, or have failed, are open at first.
 * @type {(rows: any[], badges: Record<string, string>, nameOf: (row: any) => string) => import("./elements.js").Child}
 */
const byResult = (rows, badges, nameOf) =>
  Object.entries(badges).map(([result, state]) => {
    const lines = rows
      .filter((row) => row.result === result)
      .map((row) => h("li", {}, h("span.mono", {}, nameOf(row)), " ", screenshotButton(row)));
    const attributes = { "data-key": state, open: result === "failed" || lines.length <= SHORT };
    const summary = h("summary", {}, badge(state), " ", number(lines.length));
    return lines.length > 0 && h("details", attributes, summary, h("ul.names", {}, lines));
  });

/** @param {any} route */
const nameOfRoute = ({ method, path }) => `${method} ${path}`;

/** @param {{time: number, stale: boolean, origins: string[], checks: any[], journeys: any[]}} verdict */
export const resultsOf = async ({ time, stale, origins, checks, journeys }) => {
  const hasAnApp = origins.length + journeys.length > 0;
  const routes = (hasAnApp && (await askOnce(`${time} ${stale}`, "check.routes"))) || [];
  const subjects = [...new Set(journeys.map((one) => one.noun))].sort().map((noun) => {
    const own = journeys.filter((one) => one.noun === noun);
    return column(
      `${noun}s`,
      TITLES[noun] ?? noun,
      byResult(own, OF_A_SUBJECT, (one) => one.name),
    );
  });
  const columns = [
    checks.length > 0 && column("checks", "Checks", shortList(checks.map(checkLine), undefined, "results")),
    ...subjects,
    routes.length > 0 && column("routes", "Routes in the source", byResult(routes, OF_A_ROUTE, nameOfRoute)),
  ];
  return columns.some(Boolean) && h("div.side-by-side", {}, columns);
};
