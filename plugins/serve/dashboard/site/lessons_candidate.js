// One candidate: its fields, its evaluation, and the decisions on it.

import { acting, key } from "./actions.js";
import { ask } from "./daemon.js";
import { badge, facts, h, part } from "./elements.js";
import { sentence, t } from "./words.js";

/** @typedef {import("./actions.js").Done} Done */
/** @typedef {import("./elements.js").Child} Child */
/** @typedef {{result: "accepted" | "merged" | "rejected", retired: string[]}} Decision `retired` holds titles */

/** What this tab decided, by candidate. The daemon's list overrules it. @type {Map<string, Decision>} */
const decisions = new Map();
/** The status of each candidate in the daemon's latest list. @type {Map<string, string>} */
let statuses = new Map();

/** Every candidate and lesson. It forgets each decision that has been undone or changed since, here or elsewhere. */
export const listAll = async () => {
  const earlier = [...decisions]; // the answer may not hold one that is made while it is on its way
  const found = await ask("lessons.list", { filtered: true, rejected: true });
  statuses = new Map(found.candidates.map((/** @type {any} */ one) => [one.id, one.status]));
  for (const [id, decision] of earlier) {
    const stands = decision.result === "rejected" ? statuses.get(id) === "rejected" : !statuses.has(id);
    if (!stands && decisions.get(id) === decision) decisions.delete(id);
  }
  return found;
};

/** @param {any} one a candidate or a lesson */
export const fieldsOf = (one) =>
  facts([
    ["Decided", one.title && one.decision !== one.title && one.decision],
    ["When", one.trigger],
    ["Turned down", one.alternatives.join("\n")],
    ["Signal", one.signal],
    ["Fix", one.solution],
    ["Verify", one.verify],
    ["Files", one.pointers.join(", ")],
    ["Replaces", one.replaces?.join(", ")],
    ["Replaced by", one.replaced_by?.join(", ")],
    ["File", one.file],
  ]);

/** @param {any} one */
export const summaryOf = (one) => (one.decision || one.trigger || one.solution ? one.summary : t("(no decision)"));

/** @param {string[]} titles */
const quoted = (titles) => titles.map((title) => `“${title}”`).join(", ");

/** @param {string[]} ids */
const titlesOf = async (ids) => {
  /** @type {any[]} */
  const lessons = ids.length ? (await ask("lessons.list")).lessons : [];
  return ids.map((id) => lessons.find((one) => one.id === id)?.title ?? id);
};

/** @type {(one: any) => () => Promise<Done>} */
const restoring = (one) => async () => {
  const { filtered, reactivated } = await ask("lessons.restore", { ids: [one.id] });
  const back = filtered.length
    ? t("It is among the filtered ones again: {0}", summaryOf(one))
    : t("It waits for review again: {0}", summaryOf(one));
  const titles = await titlesOf(reactivated);
  const holds = async () => statuses.get(one.id) === (filtered.length ? "filtered" : "staged");
  return { said: titles.length ? `${t("Active again: {0}.", quoted(titles))} ${back}` : back, holds };
};

/** @type {(one: any, decision: Decision, said: string) => Done} */
const decided = (one, decision, said) => {
  decisions.set(one.id, decision);
  return { said, undo: restoring(one), holds: async () => decisions.get(one.id) === decision };
};

/** @type {(one: any, merge: boolean) => () => Promise<Done>} */
const accepting = (one, merge) => async () => {
  const [{ merged, deprecated }] = (await ask("lessons.accept", { ids: [one.id], merge })).accepted;
  const retired = await titlesOf(deprecated);
  const done = merged ? t("Merged: {0}", summaryOf(one)) : t("Accepted: {0}", summaryOf(one));
  // A long notice is cut at its end, so what was retired comes first.
  const said = retired.length ? `${t("Retired: {0}.", quoted(retired))} ${done}` : done;
  return decided(one, { result: merged ? "merged" : "accepted", retired }, said);
};

/** @type {(one: any) => () => Promise<Done>} */
const rejecting = (one) => async () => {
  await ask("lessons.reject", { ids: [one.id] });
  return decided(one, { result: "rejected", retired: [] }, t("Rejected: {0}", summaryOf(one)));
};

/** @type {(selector: string, id: string, words: string, work: () => Promise<Done>) => Node} */
const keyedButton = (selector, id, words, work) =>
  h(selector, { id, click: acting(work), "aria-keyshortcuts": id[0] }, words, " ", key(id[0].toUpperCase()));

/** @type {(one: any, words: string) => Node} */
const restoreButton = (one, words) => h("button", { id: "restore", click: acting(restoring(one)) }, words);

/** @param {string | undefined} href */
const nextLink = (href) => href && h("a", { id: "following", href }, t("Next candidate"), " ", key("J"));

const keyHint = () => h("span.quiet", {}, key("J"), " ", key("K"), " ", t("next, previous"));

/** @param {any} candidate */
const evaluationOf = (candidate) => {
  const { structuralIntegrity, decisionShapeQuality, reusability, depositionTarget } = candidate.evaluation;
  /** @param {{reason: string}} check */
  const why = ({ reason }) => sentence(reason, candidate);
  /** @param {any} dimension */
  const scored = (dimension) => `${dimension.score.toFixed(2)} · ${why(dimension)}`;
  const targets = depositionTarget.recommended.map((/** @type {string} */ name) => t(name)).join(", ");
  return facts([
    ["Filtered", sentence(candidate.evaluation.filterReason ?? "", candidate)],
    ["Complete", why(structuralIntegrity)],
    ["Judgment", why(decisionShapeQuality)],
    ["Lasting", scored(reusability.temporalDimension)],
    ["Portable", scored(reusability.spatialDimension)],
    ["General", scored(reusability.abstractionLevel)],
    ["Belongs in", `${targets} · ${why(depositionTarget)}`],
  ]);
};

/** @type {(one: any, controls: Child, remarks?: Child) => HTMLElement} */
const cardOf = (one, controls, remarks) =>
  h(
    "article.card",
    { id: "candidate", "data-key": one.id },
    h("h2", {}, one.decision || summaryOf(one)),
    h("div.row.controls", {}, controls),
    remarks,
    fieldsOf(one),
    part("Evaluation, by heuristics", h("div", { id: "evaluation" }, evaluationOf(one))),
  );

/** @param {string} words */
const retirement = (words) => h("p", { id: "retirement" }, badge("contradicts"), " ", words);

/** @param {any} one a candidate that is staged or filtered */
export const waitingCard = (one) => {
  const repeats = one.related?.relation === "repeats";
  const titles = one.deprecates.map((/** @type {any} */ lesson) => lesson.title);
  const controls = [
    keyedButton("button.primary", "accept", t("Accept"), accepting(one, false)),
    repeats && keyedButton("button", "merge", t("Merge"), accepting(one, true)),
    keyedButton("button", "reject", t("Reject"), rejecting(one)),
    keyHint(),
  ];
  return cardOf(one, controls, [
    repeats && h("p", {}, badge("repeats"), " ", one.related.title),
    titles.length > 0 && retirement(t("Accepting this retires {0}, which is then no longer recalled.", quoted(titles))),
  ]);
};

/** @param {any} one a candidate in the list of rejected ones */
export const rejectedCard = (one) => cardOf(one, [badge("rejected"), restoreButton(one, t("Restore")), keyHint()]);

/**
 * A candidate that has left the list on show.
 * @param {any} one as it was last seen
 * @param {string | undefined} status the one that the daemon lists it with now, if it does
 * @param {string | undefined} next the link to the candidate that followed it
 */
export const departedCard = (one, status, next) => {
  const decision = decisions.get(one.id);
  const result = decision?.result ?? status;
  const controls = [
    result && badge(result),
    !decision && h("span.warning", {}, t("It was decided somewhere else, and waits no longer.")),
    nextLink(next),
    result && restoreButton(one, t("Review it again")),
  ];
  const retired = decision?.retired ?? [];
  return cardOf(one, controls, retired.length > 0 && retirement(t("Retired: {0}.", quoted(retired))));
};

/**
 * A candidate that has been restored, and so has left the list of rejected ones.
 * @type {(one: any, here: string, next: string | undefined) => HTMLElement} `here` links to where it waits now
 */
export const restoredCard = (one, here, next) =>
  cardOf(one, [badge(one.status), h("a", { id: "review", href: here }, t("Review it")), nextLink(next)]);
