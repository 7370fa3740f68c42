// Is the project all right, and how do we know? The last verdict, its checks and journeys, and what it could not try.

import { acting, inDialog } from "./actions.js";
import { ask, askIfOn } from "./daemon.js";
import { badge, h, linkTo, moment, number, part, refresh } from "./elements.js";
import { sentence, t } from "./words.js";

const SHOWN_FAILURES = 3;
const SHOWN_LINES = 5;
/** @type {Record<string, string>} */
const VERDICTS = {
  ok: "The check found nothing newly broken",
  broken: "The project is broken",
  unchecked: "The project could not be checked in full",
};

let isRunning = false;
/** The screenshots of one check, by journey. @type {{time: number, byJourney: Map<string, string | null>}} */
let pictures = { time: 0, byJourney: new Map() };

/** @type {(time: number, journey: string) => Promise<string | null | undefined>} */
const pictureOf = async (time, journey) => {
  if (pictures.time !== time) pictures = { time, byJourney: new Map() };
  const { byJourney } = pictures;
  if (!byJourney.has(journey)) byJourney.set(journey, await askIfOn("check.screenshot", { journey }));
  return byJourney.get(journey);
};

/** @param {any} journey */
const captionOf = (journey) => t("The page after: {0}", journey.failed_step);

/** @type {(journey: any) => () => Promise<void>} */
const enlarging = (journey) => async () => {
  const src = await ask("check.screenshot", { journey: journey.id });
  await inDialog(captionOf(journey), (close) => [
    h("div.row", {}, h("h2", {}, captionOf(journey)), h("button", { click: () => close() }, t("Close"))),
    h("img.screenshot", { src, alt: captionOf(journey) }),
  ]);
};

/** @type {(time: number, journey: any) => Promise<import("./elements.js").Child>} */
const thumbnail = async (time, journey) => {
  const src = await pictureOf(time, journey.id);
  const picture = h("img.screenshot", { src, alt: captionOf(journey) });
  return (
    src &&
    h(
      "figure",
      { "data-key": journey.id },
      h("button", { click: acting(enlarging(journey)) }, picture),
      h("figcaption.mono", {}, journey.name),
    )
  );
};

/** @param {any} journey */
const journeyLine = (journey) =>
  h(
    "li.row",
    { "data-key": journey.id },
    badge(journey.result === "not_run" ? "skipped" : journey.result),
    h("span.mono", {}, journey.name),
    journey.screenshot && h("button", { click: acting(enlarging(journey)) }, t("Screenshot")),
  );

/** @param {any} check */
const checkLine = ({ name, command, verdict, seconds, old, reason }) => {
  const facts = [
    seconds > 0 && t("{0} s", seconds.toFixed(1)),
    old > 0 && t("old failures: {0}", number(old)),
    reason && sentence(reason, {}),
  ];
  return h(
    "li.row",
    { "data-key": name },
    badge(verdict),
    h("span.mono", { title: command }, name),
    h("span.quiet", {}, facts.filter(Boolean).join(" · ")),
  );
};

/** The first few, and the rest folded. @type {(items: Node[]) => import("./elements.js").Child} */
const shortList = (items) => {
  const rest = items.slice(SHOWN_LINES);
  return [
    items.length > 0 && h("ul.plain", {}, items.slice(0, SHOWN_LINES)),
    rest.length > 0 && h("details", {}, h("summary", {}, t("{0} more", number(rest.length))), h("ul.plain", {}, rest)),
  ];
};

/** @param {any} one */
const problemLine = (one) =>
  h(
    "li",
    { "data-key": one.id },
    h("a", { href: linkTo("incidents", one.id) }, one.message.split("\n")[0]),
    one.location && h("span.mono.quiet", {}, ` ${one.location.file}:${one.location.line}`),
  );

/** @param {any} one */
const uncheckedLine = ({ file, reason }) => h("li", {}, file && [h("code", {}, file), ": "], sentence(reason, {}));

/** @param {any} one */
const differenceLine = ({ page, text }) => h("li", {}, h("code", {}, page), ": ", text);

/** @param {string} text */
const plainLine = (text) => h("li", {}, text);

const checkNow = async () => {
  isRunning = true;
  refresh();
  try {
    return { said: t("Checked. {0}.", t(VERDICTS[(await ask("check.run")).verdict])) };
  } finally {
    isRunning = false;
  }
};

/** @param {any} last */
const evidenceOf = async (last) => {
  /** @type {any[]} */
  const journeys = last.journeys.toSorted(
    (/** @type {any} */ a, /** @type {any} */ b) => Number(b.result === "failed") - Number(a.result === "failed"),
  );
  const pictured = journeys.filter((one) => one.screenshot).slice(0, SHOWN_FAILURES);
  const thumbnails = (await Promise.all(pictured.map((one) => thumbnail(last.time, one)))).filter(Boolean);
  const counts = ["passed", "failed", "limited", "not_run"].map(
    (result) => journeys.filter((one) => one.result === result).length,
  );
  const summary = h("summary", {}, t("Journeys: {0} passed, {1} failed, {2} cut short, {3} not run again", ...counts));
  return [
    part("New problems", shortList(last.problems.map(problemLine))),
    thumbnails.length > 0 && h("div.thumbnails", {}, thumbnails),
    part("Checks", last.checks.length > 0 && h("ul.journeys", { id: "checks" }, last.checks.map(checkLine))),
    part("Differences", shortList([...last.differences.map(differenceLine), ...last.without_effect.map(plainLine)])),
    part("Flaky", shortList(last.flaky.map(problemLine))),
    part("Not checked", shortList(last.unchecked.map(uncheckedLine))),
    last.baseline.length > 0 &&
      h(
        "details",
        { id: "baseline" },
        h("summary", {}, t("Problems from before any change: {0}", number(last.baseline.length))),
        h("ul.plain", {}, last.baseline.map(problemLine)),
      ),
    journeys.length > 0 && h("details", { id: "journeys" }, summary, h("ul.journeys", {}, journeys.map(journeyLine))),
  ];
};

/** @type {(verdict: string, ...content: import("./elements.js").Child[]) => Node} */
const panel = (verdict, ...content) =>
  h(`section.card.${verdict}`, { id: "check", "aria-label": t("App check") }, content);

export const checkPanel = async () => {
  const [setup, last] = await Promise.all([askIfOn("check.describe", { search: false }), askIfOn("check.verdict")]);
  if (!setup)
    return panel("", h("p.quiet", {}, t("The app check is switched off, so vagus knows only what is reported.")));
  const words = t(isRunning ? "Checking…" : "Check now");
  const button = h("button", { id: "check-now", "aria-disabled": isRunning && "true", click: acting(checkNow) }, words);
  if (!last) {
    const heading = h("div.row", {}, h("h2", {}, t("The project has not been checked yet")), button);
    const how = t("vagus runs its checks once you trust them, and tries any web app in a browser of its own.");
    return panel("", heading, h("p.quiet", {}, how));
  }
  const when = h("span.quiet", {}, t("checked {0}, in {1} s", moment(last.time), last.seconds.toFixed(1)));
  const heading = h(
    "div.row",
    {},
    h("h2", {}, t(VERDICTS[last.verdict])),
    last.stale && badge("outdated"),
    when,
    button,
  );
  return panel(last.stale ? "" : last.verdict, heading, await evidenceOf(last));
};
