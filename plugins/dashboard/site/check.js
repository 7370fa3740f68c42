// The last check of the app: its verdict, what it could not try, and how each journey went.

import { CHINESE } from "./chinese.js";
import { ask } from "./daemon.js";
import { acting, badge, h, moment, number } from "./elements.js";
import { language, t } from "./words.js";

/** The daemon gives its reasons in English. Each has a translation, with `{0}` and `{1}` for what varies. */
const SENTENCES = Object.keys(CHINESE)
  .filter((english) => /^[a-z[{].{15}/.test(english))
  .map((english) => {
    const pattern = english.replace(/[.*+?^$()|[\]\\]/g, "\\$&").replace(/\{\d\}/g, "(.+)");
    return { english, pattern: RegExp(`^${pattern}$`) };
  });

/** @param {string} reason */
const translated = (reason) =>
  reason
    .split("; ")
    .map((part) => {
      const known = SENTENCES.find(({ pattern }) => pattern.test(part));
      return known && language() === "zh" ? t(known.english, ...(part.match(known.pattern) ?? []).slice(1)) : part;
    })
    .join("; ");

/** @param {any} journey */
const journeyOf = async ({ id, name, result, failed_step, screenshot }) => {
  const picture = screenshot && (await ask("check.screenshot", { journey: id }).catch(() => null));
  return h(
    "li",
    {},
    badge(result),
    " ",
    h("span.mono", {}, name),
    picture && h("img.screenshot", { src: picture, alt: t("The page after: {0}", failed_step) }),
  );
};

export const checkPanel = async () => {
  const last = await ask("check.verdict").catch(() => null);
  if (!last) return null;
  const failed = last.journeys.filter((/** @type {any} */ one) => one.result === "failed");
  const others = last.journeys.filter((/** @type {any} */ one) => one.result !== "failed");
  const journeys = await Promise.all([...failed, ...others].map(journeyOf));
  const unchecked = last.unchecked.map((/** @type {any} */ { file, reason }) =>
    h("li", {}, file && [h("code", {}, file), " "], translated(reason)),
  );
  return h(
    "section.card",
    { id: "check" },
    h(
      "div.row",
      {},
      h("h2", {}, t("App check")),
      badge(last.verdict),
      last.stale && badge("outdated"),
      h("span.quiet", {}, moment(last.time)),
      h("button", { id: "check-now", click: acting(() => ask("check.run")) }, t("Check now")),
    ),
    unchecked.length > 0 && [h("h3", {}, t("Not checked")), h("ul.plain", {}, unchecked)],
    journeys.length > 0 &&
      h(
        "details",
        { id: "journeys" },
        h("summary", {}, t("Journeys: {0}, failed: {1}", number(journeys.length), number(failed.length))),
        h("ul.plain", {}, journeys),
      ),
  );
};
