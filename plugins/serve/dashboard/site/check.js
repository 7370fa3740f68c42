// Is the project all right, and how do we know? The last verdict, with its evidence and what it could not try.

import { acting } from "./actions.js";
import { picturesOf } from "./check_pictures.js";
import { resultsOf } from "./check_results.js";
import { setupOf } from "./check_setup.js";
import { ask, askIfOn } from "./daemon.js";
import { badge, h, linkTo, moment, number, part, refresh, withCode } from "./elements.js";
import { shortList } from "./short_list.js";
import { sentence, t } from "./words.js";

/** The events after which the panel is drawn again. */
export const CHECK_TOPICS = ["check.finished", "files.changed", "servers.changed", "trust.changed", "logins.changed"];

/** @type {Record<string, string>} */
const VERDICTS = {
  ok: "The check found nothing newly broken",
  broken: "The project is broken",
  unchecked: "The project could not be checked in full",
};

let isRunning = false;

/** @param {any} one */
const problemLine = (one) =>
  h(
    "li",
    { "data-key": one.id },
    h("a", { href: linkTo("incidents", one.id) }, one.message.split("\n")[0]),
    one.location && h("span.mono.quiet", {}, ` ${one.location.file}:${one.location.line}`),
  );

/** @type {(subject: string | null, text: string, verdict: any) => Node} */
const saidOf = (subject, text, verdict) =>
  h("li", {}, subject && [h("code", {}, subject), ": "], withCode(sentence(text, verdict)));

const checkNow = async () => {
  isRunning = true;
  refresh();
  try {
    await ask("check.run");
  } finally {
    isRunning = false;
  }
};

/** @param {any} last */
const evidenceOf = async (last) => {
  const [pictures, results] = await Promise.all([picturesOf(last), resultsOf(last)]);
  const differences = [
    ...last.differences.map((/** @type {any} */ one) => saidOf(one.page, one.text, last)),
    ...last.without_effect.map((/** @type {string} */ text) => saidOf(null, text, last)),
  ];
  const unchecked = last.unchecked.map((/** @type {any} */ one) => saidOf(one.file, one.reason, last));
  const flaky = last.flaky.length > 0 && [
    shortList(last.flaky.map(problemLine), "flaky"),
    h("p.quiet", {}, t("These come and go on unchanged code, so they hold no stop.")),
  ];
  return [
    part("New problems", shortList(last.problems.map(problemLine), "new-problems")),
    pictures,
    part("Differences", shortList(differences, "differences")),
    part("Flaky", flaky),
    part("Not checked", shortList(unchecked, "unchecked")),
    results,
    last.baseline.length > 0 &&
      h(
        "details",
        { id: "baseline" },
        h("summary", {}, t("Problems from before any change: {0}", number(last.baseline.length))),
        h("ul.plain", {}, last.baseline.map(problemLine)),
      ),
  ];
};

/** @type {(verdict: string, ...content: import("./elements.js").Child[]) => Node} */
const panel = (verdict, ...content) =>
  h(`section.card.${verdict}`, { id: "check", "aria-label": t("App check") }, content);

export const checkPanel = async () => {
  const [isOn, last] = await Promise.all([askIfOn("check.describe", { search: false }), askIfOn("check.verdict")]);
  if (!isOn)
    return panel("", h("p.quiet", {}, t("The app check is switched off, so vagus knows only what is reported.")));
  const words = t(isRunning ? "Checking…" : "Check now");
  const button = h("button", { id: "check-now", "aria-disabled": isRunning && "true", click: acting(checkNow) }, words);
  if (!last) {
    const heading = h("div.row", {}, h("h2", {}, t("The project has not been checked yet")), button);
    const how = t("vagus runs its checks once you trust them, and tries any web app in a browser of its own.");
    return panel("", heading, h("p.quiet", {}, how), await setupOf(null));
  }
  const title = last.stale ? "The code has changed since the last check" : VERDICTS[last.verdict];
  const when = h("span.quiet", {}, t("checked {0}", moment(last.time)));
  const heading = h("div.row", {}, h("h2", {}, t(title)), last.stale && badge("outdated"), when, button);
  const caveat =
    last.stale &&
    h("p.quiet", {}, t("What follows was seen on the earlier code. A problem stays until a run shows it gone."));
  return panel(last.stale ? "" : last.verdict, heading, caveat, await Promise.all([evidenceOf(last), setupOf(last)]));
};
