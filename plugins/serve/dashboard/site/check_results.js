// What the check ran, side by side: the project's own checks, journeys, requests, and the routes that those reached.

import { screenshotButton } from "./check_pictures.js";
import { badge, h, number } from "./elements.js";
import { remembered } from "./remembered.js";
import { shortList } from "./short_list.js";
import { sentence, t } from "./words.js";

/** Results in the order in which they are listed and counted, each with its badge. */
const OF_A_SUBJECT = { failed: "failed", limited: "limited", passed: "passed", not_run: "not_current" };
const OF_A_ROUTE = { failed: "failed", reached: "reached", earlier: "reached_earlier", not_reached: "not_reached" };
/** @type {Record<string, string>} */
const TITLES = { journey: "Journeys", request: "Requests" };

const askOnce = remembered();

/** @type {(id: string, title: string, lines: Node[], counts?: string) => import("./elements.js").Child} */
const column = (id, title, lines, counts) =>
  lines.length > 0 &&
  h("div", { id }, h("h3", {}, t(title)), counts && h("p.quiet", {}, counts), shortList(lines, undefined, "results"));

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
 * @type {(id: string, title: string, rows: any[], badges: Record<string, string>, nameOf: (row: any) => string)
 *   => import("./elements.js").Child}
 */
const byResult = (id, title, rows, badges, nameOf) => {
  const groups = Object.entries(badges)
    .map(([result, state]) => ({ state, own: rows.filter((row) => row.result === result) }))
    .filter(({ own }) => own.length);
  const lines = groups.flatMap(({ state, own }) =>
    own.map((row) =>
      h("li", {}, badge(state), h("div", {}, h("span.mono", {}, nameOf(row)), " ", screenshotButton(row))),
    ),
  );
  return column(id, title, lines, groups.map(({ state, own }) => `${number(own.length)} ${t(state)}`).join(" · "));
};

/** @param {{time: number, stale: boolean, origins: string[], checks: any[], journeys: any[]}} verdict */
export const resultsOf = async ({ time, stale, origins, checks, journeys }) => {
  const hasAnApp = origins.length + journeys.length > 0;
  const routes = (hasAnApp && (await askOnce(`${time} ${stale}`, "check.routes"))) || [];
  const subjects = [...new Set(journeys.map((one) => one.noun))].sort().map((noun) => {
    const own = journeys.filter((one) => one.noun === noun);
    return byResult(`${noun}s`, TITLES[noun] ?? noun, own, OF_A_SUBJECT, (one) => one.name);
  });
  const columns = [
    column("checks", "Checks", checks.map(checkLine)),
    ...subjects,
    byResult("routes", "Routes in the source", routes, OF_A_ROUTE, (one) => `${one.method} ${one.path}`),
  ];
  return columns.some(Boolean) && h("div.side-by-side", {}, columns);
};
