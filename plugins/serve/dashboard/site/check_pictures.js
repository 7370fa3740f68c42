// The check's pictures: a page before and after a fault that throws nothing, and the page after a step that failed.

import { acting, inDialog } from "./actions.js";
import { ask } from "./daemon.js";
import { h } from "./elements.js";
import { remembered } from "./remembered.js";
import { t } from "./words.js";

/** Of each kind. The others are a click away, at their incident or journey. */
const SHOWN = 3;

const askOnce = remembered();

/** @type {(src: string, caption: string) => Promise<void>} */
const enlarge = async (src, caption) => {
  await inDialog(caption, (close) => [
    h("div.row", {}, h("h2", {}, caption), h("button", { click: () => close() }, t("Close"))),
    h("img.screenshot", { src, alt: caption }),
  ]);
};

/** @param {any} journey */
const captionOf = (journey) => t("The page after: {0}", journey.failed_step);

/** @param {any} journey */
export const screenshotButton = (journey) => {
  const show = async () => enlarge(await ask("check.screenshot", { journey: journey.id }), captionOf(journey));
  return journey.screenshot && h("button", { click: acting(show) }, t("Screenshot"));
};

/** @type {(src: string, alt: string, caption: Node) => Node} */
const thumbnail = (src, alt, caption) =>
  h("figure", {}, h("button", { click: () => enlarge(src, alt) }, h("img.screenshot", { src, alt })), caption);

/** @type {(time: number, journey: any) => Promise<import("./elements.js").Child>} */
const failedStep = async (time, journey) => {
  const src = await askOnce(time, "check.screenshot", { journey: journey.id });
  return src && thumbnail(src, captionOf(journey), h("figcaption.mono", {}, journey.name));
};

/** @type {(time: number, incident: any) => Promise<import("./elements.js").Child>} */
const beforeAndAfter = async (time, incident) => {
  const taken = await askOnce(time, "incidents.pictures", { id: incident.id });
  /** @type {(jpeg: string | undefined, caption: string) => import("./elements.js").Child} */
  const side = (jpeg, caption) =>
    !!jpeg && thumbnail(`data:image/jpeg;base64,${jpeg}`, caption, h("figcaption", {}, caption));
  const pair = [side(taken?.before, t("Before")), side(taken?.after, t("After"))];
  return pair.some(Boolean) && h("div.pair", { "data-key": incident.id }, pair, h("p.quiet", {}, incident.message));
};

/** @param {{time: number, problems: any[], journeys: any[]}} verdict */
export const picturesOf = async ({ time, problems, journeys }) => {
  const silent = problems.filter((one) => one.kind === "display").slice(0, SHOWN);
  const pairs = (await Promise.all(silent.map((one) => beforeAndAfter(time, one)))).filter(Boolean);
  // If nothing threw, a journey's picture would only repeat the second of a pair.
  const failed = pairs.length && pairs.length === problems.length ? [] : journeys.filter((one) => one.screenshot);
  const steps = (await Promise.all(failed.slice(0, SHOWN).map((one) => failedStep(time, one)))).filter(Boolean);
  return pairs.length + steps.length > 0 && h("div.thumbnails", {}, pairs, steps);
};
