// Lessons: the review queue, and those that were accepted.

import { acting, key } from "./actions.js";
import { ask } from "./daemon.js";
import { advice, badge, empty, facts, h, linkTo, number, part, tabs, titled, warnings } from "./elements.js";
import { chosenId, following, PAGE, pageOf, pager, row, split } from "./split.js";
import { sentence, t } from "./words.js";

/** @type {Record<string, {topic: string, fields?: object, result: string, said: string}>} */
const DECISIONS = {
  Accept: { topic: "lessons.accept", result: "accepted", said: "Accepted: {0}" },
  Merge: { topic: "lessons.accept", fields: { merge: true }, result: "merged", said: "Merged: {0}" },
  Reject: { topic: "lessons.reject", result: "rejected", said: "Rejected: {0}" },
};

/** A candidate stays on show after it has left the queue, so that a second key press cannot hit an unread one. */
let shown = { id: "" };
/** What this tab decided, by candidate. @type {Map<string, string>} */
const results = new Map();

/** @param {any} one a candidate or a lesson */
const fieldsOf = (one) =>
  facts([
    ["When", one.trigger],
    ["Turned down", one.alternatives.join("\n")],
    ["Signal", one.signal],
    ["Fix", one.solution],
    ["Verify", one.verify],
    ["Files", one.pointers.join(", ")],
    ["Replaced by", one.replaced_by?.join(", ")],
    ["File", one.file],
  ]);

/** @param {any} one */
const statusOf = (one) => (one.status === "staged" && one.evaluation.requiresHumanJudgment ? "doubtful" : one.status);

/** @type {(one: any, words: string) => () => Promise<import("./actions.js").Done>} */
const deciding = (one, words) => async () => {
  const { topic, fields, result, said } = DECISIONS[words];
  await ask(topic, { ids: [one.id], ...fields });
  results.set(one.id, result);
  return { said: t(said, one.summary), undo: restoring(one) };
};

/** @type {(one: any) => () => Promise<import("./actions.js").Done>} */
const restoring = (one) => async () => {
  const { filtered } = await ask("lessons.restore", { ids: [one.id] });
  results.delete(one.id);
  if (filtered.length) return { said: t("It is among the filtered ones again: {0}", one.summary) };
  return { said: t("It waits for review again: {0}", one.summary) };
};

/** @param {any} one */
const choices = (one) => {
  const offered = ["Accept", ...(one.related?.relation === "repeats" ? ["Merge"] : []), "Reject"];
  const buttons = offered.map((words) => {
    const id = words.toLowerCase();
    const attributes = { id, click: acting(deciding(one, words)), "aria-keyshortcuts": id[0] };
    return h(id === "accept" ? "button.primary" : "button", attributes, t(words), " ", key(words[0]));
  });
  return [buttons, h("span.quiet", {}, key("J"), " ", key("K"), " ", t("next, previous"))];
};

/** @type {(one: any, next: string | undefined) => import("./elements.js").Child} */
const outcome = (one, next) => {
  const result = results.get(one.id);
  return [
    result ? badge(result) : h("span.warning", {}, t("It was decided somewhere else, and waits no longer.")),
    next && h("a", { id: "following", href: next }, t("Next candidate"), " ", key("J")),
    result && h("button", { id: "restore", click: acting(restoring(one)) }, t("Review it again")),
  ];
};

/** @param {any} evaluation */
const evaluationOf = ({ structuralIntegrity, decisionShapeQuality, reusability, depositionTarget, filterReason }) => {
  /** @param {any} dimension */
  const scored = (dimension) => `${dimension.score.toFixed(2)} · ${sentence(dimension.reason, dimension)}`;
  const targets = depositionTarget.recommended.map((/** @type {string} */ name) => t(name)).join(", ");
  return facts([
    ["Filtered", filterReason && sentence(filterReason, {})],
    ["Complete", sentence(structuralIntegrity.reason, structuralIntegrity)],
    ["Judgment", sentence(decisionShapeQuality.reason, decisionShapeQuality)],
    ["Lasting", scored(reusability.temporalDimension)],
    ["Portable", scored(reusability.spatialDimension)],
    ["General", scored(reusability.abstractionLevel)],
    ["Belongs in", `${targets} · ${sentence(depositionTarget.reason, depositionTarget)}`],
  ]);
};

/** @type {(one: any, controls: import("./elements.js").Child) => HTMLElement} */
const reviewOf = (one, controls) =>
  h(
    "article.card",
    { id: "candidate", "data-key": one.id },
    h("h2", {}, one.decision || one.summary),
    h("div.row.controls", {}, controls),
    one.related && h("p", {}, badge(one.related.relation), " ", one.related.title),
    fieldsOf(one),
    part("Evaluation, by heuristics", h("div", { id: "evaluation" }, evaluationOf(one.evaluation))),
  );

/** @type {(place: import("./elements.js").Place, candidates: any[], filtered: boolean) => import("./elements.js").Child} */
const queueOf = (place, candidates, filtered) => {
  const params = { filtered: filtered && "1" };
  const ids = candidates.map((one) => one.id);
  const chosen = chosenId(place, ids[pageOf(place.params) * PAGE]);
  const page = pageOf(place.params);
  /** @param {string} id */
  const link = (id) => linkTo("lessons", id, { ...params, page: Math.floor(ids.indexOf(id) / PAGE) });
  const waiting = candidates.find((one) => one.id === chosen);
  const next = following("lessons", ids, chosen);
  let detail = chosen ? empty("No such candidate waits for review.") : null;
  if (waiting) {
    shown = waiting;
    detail = reviewOf(waiting, choices(waiting));
  } else if (chosen && shown.id === chosen) {
    detail = reviewOf(shown, outcome(shown, next && link(next)));
  }
  const rows = candidates
    .slice(page * PAGE, (page + 1) * PAGE)
    .map((one) =>
      row(
        one.id,
        link(one.id),
        one.id === chosen,
        h("span.clamp", {}, one.summary),
        h("span", {}, badge(statusOf(one))),
      ),
    );
  const collect = advice("Agents propose lessons, or you can collect them from a reply:", "vagus lessons collect FILE");
  const list = rows.length ? h("ul.card.list", { id: "queue" }, rows) : empty("Nothing waits for review.", collect);
  return split([list, pager("lessons", params, page, candidates.length)], detail, true);
};

/** @type {(place: import("./elements.js").Place, all: any[]) => import("./elements.js").Child} */
const acceptedOf = ({ params }, all) => {
  const page = pageOf(params);
  const items = all.slice(page * PAGE, (page + 1) * PAGE).map((one) => {
    const badges = [one.status !== "active" && badge(one.status), one.stale && badge("stale")];
    const decision = one.decision !== one.title && h("p", {}, one.decision);
    return h("details", { id: `lesson-${one.id}` }, h("summary", {}, one.title, " ", badges), decision, fieldsOf(one));
  });
  return [
    items.length ? h("div.card.stack", { id: "accepted" }, items) : empty("No lesson has been accepted yet."),
    pager("lessons", { accepted: 1 }, page, all.length),
  ];
};

/** @type {import("./elements.js").View} */
export const lessons = {
  topics: ["lessons.staged", "lessons.accepted", "lessons.rejected"],
  everyMs: 15000,
  async render(place) {
    const [filtered, accepted] = [place.params.has("filtered"), place.params.has("accepted")];
    const found = await ask("lessons.list", { filtered: true });
    /** @type {any[]} */
    const all = found.candidates;
    const staged = all.filter((one) => one.status === "staged");
    const heading = titled(
      "Lessons",
      tabs([
        ["#/lessons", `${t("Waiting")} ${number(staged.length)}`, !filtered && !accepted],
        ["#/lessons?filtered=1", `${t("With filtered ones")} ${number(all.length)}`, filtered],
        ["#/lessons?accepted=1", `${t("Accepted")} ${number(found.lessons.length)}`, accepted],
      ]),
    );
    const body = accepted ? acceptedOf(place, found.lessons) : queueOf(place, filtered ? all : staged, filtered);
    return [heading, warnings(found.problems, found, "warning"), body];
  },
};
