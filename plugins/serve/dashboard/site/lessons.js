// Lessons: the review queue, the candidates that were rejected, and the lessons that were accepted.

import { advice, badge, empty, h, linkTo, number, tabs, titled, warnings } from "./elements.js";
import {
  departedCard,
  fieldsOf,
  listAll,
  rejectedCard,
  restoredCard,
  summaryOf,
  waitingCard,
} from "./lessons_candidate.js";
import { chosenId, following, PAGE, pageOf, pager, row, split } from "./split.js";
import { t } from "./words.js";

/** The statuses that each list of candidates holds, by its parameter in the address. */
const LISTS = { waiting: ["staged"], filtered: ["staged", "filtered"], rejected: ["rejected"] };
/** @typedef {keyof typeof LISTS} List */

/** A candidate stays on show after it has left the queue, so that a second key press cannot hit an unread one. */
let shown = { id: "" };

/** @param {any} one */
const statusOf = (one) => (one.status === "staged" && one.evaluation.requiresHumanJudgment ? "doubtful" : one.status);

/** @type {(list: List, all: any[]) => any[]} */
const membersOf = (list, all) => all.filter((one) => LISTS[list].includes(one.status));

/** @type {(list: List, all: any[], id: string) => string} */
const linkIn = (list, all, id) => {
  const page = Math.floor(membersOf(list, all).findIndex((one) => one.id === id) / PAGE);
  return linkTo("lessons", id, { [list]: list !== "waiting" && 1, page });
};

/** @type {(list: List, all: any[], id: string, next: string | undefined) => import("./elements.js").Child} */
const detailOf = (list, all, id, next) => {
  const current = all.find((one) => one.id === id);
  shown = current ?? shown;
  if (shown.id !== id) return empty("No such candidate waits for review.");
  if (!current) return departedCard(shown, undefined, next);
  if (current.status === "rejected") {
    return list === "rejected" ? rejectedCard(current) : departedCard(current, current.status, next);
  }
  if (list !== "rejected") return waitingCard(current);
  return restoredCard(current, linkIn(current.status === "staged" ? "waiting" : "filtered", all, id), next);
};

/** @param {List} list */
const nothingIn = (list) => {
  if (list === "rejected") return empty("No candidate has been rejected.");
  const collect = advice("Agents propose lessons, or you can collect them from a reply:", "vagus lessons collect FILE");
  return empty("Nothing waits for review.", collect);
};

/** @type {(place: import("./elements.js").Place, list: List, all: any[]) => import("./elements.js").Child} */
const queueOf = (place, list, all) => {
  const candidates = membersOf(list, all);
  const ids = candidates.map((one) => one.id);
  const page = pageOf(place.params);
  const chosen = chosenId(place, ids[page * PAGE]);
  const next = following("lessons", ids, chosen);
  const detail = chosen ? detailOf(list, all, chosen, next && linkIn(list, all, next)) : null;
  const rows = candidates
    .slice(page * PAGE, (page + 1) * PAGE)
    .map((one) =>
      row(
        one.id,
        linkIn(list, all, one.id),
        one.id === chosen,
        h("span.clamp", {}, summaryOf(one)),
        h("span", {}, badge(statusOf(one)), " ", one.related && badge(one.related.relation)),
      ),
    );
  const queue = rows.length ? h("ul.card.list", { id: "queue" }, rows) : nothingIn(list);
  return split([queue, pager("lessons", { [list]: list !== "waiting" && 1 }, page, candidates.length)], detail, true);
};

/** @type {(place: import("./elements.js").Place, all: any[]) => import("./elements.js").Child} */
const acceptedOf = ({ params }, all) => {
  const page = pageOf(params);
  const items = all.slice(page * PAGE, (page + 1) * PAGE).map((one) => {
    const badges = [one.status !== "active" && badge(one.status), one.stale && badge("stale")];
    return h("details", { id: `lesson-${one.id}` }, h("summary", {}, one.title, " ", badges), fieldsOf(one));
  });
  return [
    items.length ? h("div.card.stack", { id: "accepted" }, items) : empty("No lesson has been accepted yet."),
    pager("lessons", { accepted: 1 }, page, all.length),
  ];
};

/** @type {import("./elements.js").View} */
export const lessons = {
  topics: ["lessons.staged", "lessons.accepted", "lessons.rejected", "lessons.restored"],
  // Other work trees and other programs change the same files, and no event tells of that.
  everyMs: 15000,
  async render(place) {
    const tab = /** @type {const} */ (["accepted", "rejected", "filtered"]).find((one) => place.params.has(one));
    const found = await listAll();
    const all = found.candidates;
    /** @param {List} list */
    const count = (list) => number(membersOf(list, all).length);
    const heading = titled(
      "Lessons",
      tabs([
        ["#/lessons", `${t("Waiting")} ${count("waiting")}`, !tab],
        ["#/lessons?filtered=1", `${t("With filtered ones")} ${count("filtered")}`, tab === "filtered"],
        ["#/lessons?accepted=1", `${t("Accepted")} ${number(found.lessons.length)}`, tab === "accepted"],
        ["#/lessons?rejected=1", `${t("Rejected")} ${count("rejected")}`, tab === "rejected"],
      ]),
    );
    const body = tab === "accepted" ? acceptedOf(place, found.lessons) : queueOf(place, tab ?? "waiting", all);
    return [heading, warnings(found.problems, found, "warning"), body];
  },
};
