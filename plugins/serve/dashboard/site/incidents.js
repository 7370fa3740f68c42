// The first view: the check's verdict, and the incidents by status.

import { CHECK_TOPICS, checkPanel } from "./check.js";
import { ask } from "./daemon.js";
import {
  advice,
  badge,
  empty,
  failure,
  h,
  linkTo,
  moment,
  number,
  refresh,
  tabs,
  titled,
  warnings,
} from "./elements.js";
import { detailOf, idOf, placeOf } from "./incident.js";
import { settle } from "./redraw.js";
import { chosenId, following, PAGE, pageOf, pager, row, split } from "./split.js";
import { t } from "./words.js";

const ACTIVE = ["regressed", "open", "edited"];
const STATUSES = [...ACTIVE, "fixed", "dismissed"];

/** @type {(counts: Record<string, number>, status: string, q: string) => Node} */
const filters = (counts, status, q) => {
  /** @type {(name: string, words: string, statuses: string[]) => [string, string, boolean]} */
  const tab = (name, words, statuses) => {
    const count = statuses.reduce((sum, one) => sum + counts[one], 0);
    return [linkTo("incidents", "", { status: name, q }), `${t(words)} ${number(count)}`, name === status];
  };
  return tabs([tab("", "active", ACTIVE), ...STATUSES.map((one) => tab(one, one, [one])), tab("all", "all", STATUSES)]);
};

/** @type {(status: string, q: string) => Node} */
const searchBox = (status, q) => {
  /** @param {any} event */
  const input = ({ target }) => {
    history.replaceState(null, "", linkTo("incidents", "", { status, q: target.value }));
    settle(target);
    refresh();
  };
  const placeholder = t("Search by message, file, page or id");
  const labels = { placeholder, "aria-label": t("Search"), "aria-keyshortcuts": "/" };
  return h("div.row", { role: "search" }, h("input", { id: "find", type: "search", value: q, input, ...labels }));
};

/** @type {(one: any, message: string) => import("./elements.js").Child} */
const summaryOf = (one, message) => [
  h("span.clamp", {}, message),
  one.location && h("span.mono.quiet", {}, one.location.likely && `${t("likely")} `, placeOf(one.location)),
  h(
    "span.row.quiet",
    {},
    badge(one.status),
    one.flood && badge("flood"),
    one.noise && badge("noise"),
    one.baseline && badge("baseline"),
    one.flaky && badge("flaky"),
    one.undecided && badge("undecided"),
    h("code", {}, idOf(one)),
    `×${number(one.count)} · ${moment(one.last_seen)}`,
  ),
];

/** @type {(matches: Record<string, number>, q: string) => Node} */
const nothingFound = (matches, q) => {
  if (!q) return empty("None.");
  const elsewhere = STATUSES.reduce((sum, one) => sum + matches[one], 0);
  const link = h(
    "a",
    { href: linkTo("incidents", "", { status: "all", q }) },
    t("With another status: {0}", elsewhere),
  );
  return empty("Nothing here matches.", elsewhere > 0 && link);
};

/** @type {(place: import("./elements.js").Place) => Promise<import("./elements.js").Child>} */
const listing = async (place) => {
  const status = [...STATUSES, "all"].find((one) => one === place.params.get("status")) ?? "";
  const [q, page] = [place.params.get("q") ?? "", pageOf(place.params)];
  const only = STATUSES.filter((one) => one === status);
  const query = { status: only, all: status === "all", text: q, limit: PAGE, offset: page * PAGE };
  const found = await ask("incidents.list", query);
  /** @type {any[]} */
  const listed = found.incidents;
  const chosen = chosenId(place, listed[0]?.id);
  if (!chosen && !STATUSES.some((one) => found.counts[one])) {
    const words = "If the project has pages, hear from them too: add the script tag that this prints:";
    return [titled("Incidents"), empty("No incidents.", advice(words, "vagus doctor"))];
  }
  /** @param {string} id */
  const link = (id) => linkTo("incidents", id, { status, q, page });
  const rows = listed.map((one) =>
    row(one.id, link(one.id), one.id === chosen, summaryOf(one, found.found_in[one.id] ?? one.message)),
  );
  const ids = listed.map((one) => one.id);
  const next = following("incidents", ids, chosen);
  /** @param {any} error */
  const unknown = (error) => (error.status === 400 ? failure(error) : Promise.reject(error));
  const detail = chosen && (await detailOf(chosen, next && link(next), q).catch(unknown));
  const list = [
    searchBox(status, q),
    rows.length ? h("ul.card.list", { id: "incidents" }, rows) : nothingFound(found.matches, q),
    pager("incidents", { status, q }, page, found.total),
    found.evicted > 0 && h("p.quiet", {}, t("Forgotten to stay within 20,000 incidents: {0}", number(found.evicted))),
  ];
  return [titled("Incidents", filters(found.matches, status, q)), split(list, detail, place.id !== "")];
};

/** @type {import("./elements.js").View} */
export const incidents = {
  topics: ["incidents.changed", "briefing.told", "briefing.turn_changed", ...CHECK_TOPICS],
  everyMs: 15000,
  async render(place) {
    const [status, panel, list] = await Promise.all([ask("kernel.status"), checkPanel(), listing(place)]);
    return [warnings(status.warnings, status, "warning"), panel, list];
  },
};
