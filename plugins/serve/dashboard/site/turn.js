// The story of one turn: what it changed, what it was told, and why each of its stops was held or not.

import { diffOf } from "./diff.js";
import { badge, facts, h, linkTo, moment, part, withCode } from "./elements.js";
import { shortList } from "./short_list.js";
import { conversationOf } from "./told.js";
import { sentence, t } from "./words.js";

/** @type {Record<string, string>} */
const BADGES = {
  held: "held",
  woken: "woken",
  ready: "went_through",
  unchecked: "went_through_unchecked",
  "nothing changed": "no_change",
};
/** @type {Record<string, string>} */
const NOT_HELD = {
  "hold_stop is false": "It went through. A problem would have held it, but [briefing] hold_stop is false.",
  muted: "It went through. A problem would have held it, but that kind of note is muted.",
  "already held once": "It went through with a problem open, since one problem holds a conversation only once.",
  "not deliverable": "It went through. A problem would have held it, but this hook could not tell the agent.",
};
/** Why a problem that did not hold the stop was not held against it. @type {Record<string, string>} */
const BLAMES = {
  other: "Another's change is blamed.",
  none: "No change is blamed.",
  own: "Its change is a suspect, but not certainly the cause: another's may be, a later edit may have fixed it, or it is a test that it has just written.",
};

/** @type {(outcome: string, verdict: string | null) => string} */
const stateOf = (outcome, verdict) =>
  verdict === "broken" && ["ready", "unchecked"].includes(outcome) ? "went_through_broken" : BADGES[outcome];

/** Only its last stop can have gone through. @param {{outcomes: string[], verdict: string | null}} turn */
export const outcomeBadges = ({ outcomes, verdict }) =>
  outcomes.length ? outcomes.map((one, at) => [at > 0 && "→", badge(stateOf(one, verdict))]) : badge("no_stop");

/** @param {any} stop */
const whyOf = (stop) => {
  if (stop.outcome === "woken") return t("A problem was confirmed after its stop, so the agent was woken.");
  if (stop.outcome === "held" && stop.incidents.length) return t("It was held, for a problem that its changes left.");
  if (stop.outcome === "held") return t("It was held by a plugin's note.");
  if (stop.not_held) return t(NOT_HELD[stop.not_held]);
  if (stop.outcome === "nothing changed") return t("It went through, since it had changed nothing.");
  if (stop.problems.length) return t("It went through, since no open problem is shown to be its doing.");
  if (stop.outcome === "unchecked") return t("It went through. No problem was found, but not everything was examined.");
  if (stop.examined.length) return t("It went through, since its changes were examined and nothing new broke.");
  if (!stop.file_count) return t("It went through, since it had undone all its changes.");
  return t("It went through. Nothing examined its changes: no check applies to them.");
};

/** @param {string} id */
const incidentLink = (id) => h("a.mono", { href: linkTo("incidents", id) }, id.slice(0, 6));

/** @param {any} stop */
const problemsOf = (stop) => {
  /** @type {any[]} */
  const listed = stop.problems;
  const lines = listed.map(({ id, message, blame }) => {
    const why = !stop.incidents.includes(id) && h("div.quiet", {}, t(BLAMES[blame]));
    return h("li", {}, h("a", { href: linkTo("incidents", id) }, message), why);
  });
  /** @type {string[]} */
  const others = stop.incidents.filter((/** @type {string} */ id) => !listed.some((one) => one.id === id));
  return shortList([...lines, ...others.map((id) => h("li", {}, incidentLink(id)))]);
};

/** @type {(stop: any, own: string[]) => import("./elements.js").Child} `own` are the files that this turn changed */
const filesOf = (stop, own) => {
  /** @type {Map<string, any>} */
  const known = new Map([...stop.examined_files, ...stop.unchecked_files].map((one) => [one.file, one]));
  /** @type {string[]} */
  const files = stop.files.toSorted(
    (/** @type {string} */ a, /** @type {string} */ b) => +own.includes(b) - +own.includes(a),
  );
  const wasCutShort = stop.coded.some((/** @type {any} */ one) => ["check.budget", "check.failed"].includes(one.code));
  const lines = files.map((file) => {
    const { by = [], reason = "" } = known.get(file) ?? {};
    const none = known.has(file) && !reason ? "needs no run" : "nothing";
    const means = by.length
      ? by.map(badge)
      : h("span.quiet", {}, t(wasCutShort ? "not known: the check had not ended" : none));
    const earlier = !own.includes(file) && h("span.quiet", {}, t("(from an earlier turn)"));
    const why = reason && h("div.warning", {}, withCode(sentence(reason, stop)));
    return h("li", { "data-key": file }, h("div.row", {}, h("code", {}, file), earlier, "←", means), why);
  });
  const isCut = stop.file_count > files.length;
  return [shortList(lines), isCut && h("p.quiet", {}, t("These are {0} of {1} files.", files.length, stop.file_count))];
};

/** Those that are not about one of its files. @param {any} stop */
const otherReasons = (stop) => {
  const ofFiles = stop.unchecked_files.map((/** @type {any} */ one) => `${one.file}: ${one.reason}`);
  /** @type {string[]} */
  const others = stop.reasons.filter((/** @type {string} */ one) => !ofFiles.includes(one));
  return shortList(others.map((one) => h("li", {}, withCode(sentence(one, stop)))));
};

/** @param {string} text */
const quotation = (text) => (text ? h("pre.told", {}, text) : h("span.quiet", {}, t("Nothing.")));

/** @type {(stop: any, own: string[]) => Node} */
const stopStep = (stop, own) => {
  const waited = t("{0}, after {1} s", moment(stop.time), stop.seconds.toFixed(1));
  const examined = stop.examined.map((/** @type {string} */ one) => h("div", {}, sentence(one, stop)));
  const state = stateOf(stop.outcome, stop.verdict);
  return h(
    `li.stop.${state}`,
    { "data-key": stop.time },
    h("div.row", {}, badge(state), h("span.quiet", {}, waited)),
    h("p.why", {}, whyOf(stop)),
    !stop.delivered && h("p.warning", {}, t("The hook did not confirm that it passed this on.")),
    facts([
      ["Verdict", stop.verdict && badge(stop.verdict)],
      ["Problems", problemsOf(stop)],
      ["What ran", examined],
      ["Examined by", filesOf(stop, own)],
      ["Not checked", otherReasons(stop)],
      ["To the agent", quotation(stop.told_agent)],
      ["To the person", quotation(stop.told_person)],
    ]),
  );
};

/** @param {any} told */
const toldStep = (told) =>
  h(
    "li",
    { "data-key": told.time },
    h("div.row.quiet", {}, t("Told to the agent, {0}", moment(told.time)), told.incidents.map(incidentLink)),
    h("pre.told", {}, told.text),
  );

/** @type {(files: string[], changes: any[]) => import("./elements.js").Child} */
const changesOf = (files, changes) => {
  const lines = files.map((file) => {
    const change = changes.find((one) => one.path === file);
    const summary = [h("code", {}, file), change && change.kind !== "changed" && [" ", badge(change.kind)]];
    if (change?.diff)
      return h(
        "li",
        { "data-key": file },
        h("details", { open: files.length === 1 }, h("summary", {}, summary), diffOf(change.diff)),
      );
    const why = !change && h("span.quiet", {}, t("undone in this turn, or no longer kept"));
    return h("li", { "data-key": file }, summary, " ", why);
  });
  return shortList(lines, "changed", "bare") || h("p.quiet", {}, t("Nothing."));
};

/** @param {{turn: any, changes: any[], undone: any[], told: any[], stops: any[], is_latest: boolean}} detail */
export const storyOf = ({ turn, changes: standing, undone, told, stops, is_latest }) => {
  const changes = [...standing, ...undone.map((one) => ({ ...one, kind: "undone_after_its_stop" }))];
  const files = [...new Set([...turn.files, ...changes.map((one) => one.path)])];
  const steps = [...told, ...stops].sort((a, b) => a.time - b.time);
  const isOpen = [undefined, "held", "woken"].includes(turn.outcomes.at(-1));
  const end = is_latest
    ? t("It has not stopped since: it is at work, or was interrupted.")
    : t("The next prompt came before it stopped.");
  return h(
    "article.card",
    { id: "turn", "data-key": turn.id },
    h("h2.row", {}, t("Turn {0}", turn.number), outcomeBadges(turn)),
    h(
      "p.row.quiet",
      {},
      h("a", { href: linkTo("turns", "", { conversation: turn.conversation }) }, conversationOf(turn)),
      moment(turn.began),
    ),
    part("What it changed", changesOf(files, changes)),
    part(
      "What happened",
      stops.length < turn.outcomes.length && h("p.quiet", {}, t("The records of its first stops are no longer kept.")),
      steps.length > 0 &&
        h(
          "ol.steps",
          {},
          steps.map((one) => (one.outcome ? stopStep(one, files) : toldStep(one))),
        ),
      isOpen && h("p.quiet", {}, end),
    ),
  );
};
