// A list beside the detail of one of its rows. The detail changes only when the user chooses another.

import { h, linkTo, number } from "./elements.js";
import { t } from "./words.js";

export const PAGE = 50;

/** Next or Previous was pressed, and the new page is not drawn yet. */
let isTurning = false;
/** The row that was shown at an address which names none. */
let pinned = { address: "", id: "" };

/**
 * The row to show: the one that the address names, or else the one that was first when the user came here.
 * @type {(place: import("./elements.js").Place, first: string | undefined) => string}
 */
export const chosenId = ({ id, params }, first) => {
  const address = `${id}?${params}`;
  if (pinned.address !== address || !pinned.id) pinned = { address, id: id || first || "" };
  return pinned.id;
};

/** The user went somewhere, so the next view begins at its first row. */
export const unpin = () => (pinned = { address: "", id: "" });

/** @param {URLSearchParams} params */
export const pageOf = (params) => Math.max(Math.floor(Number(params.get("page"))) || 0, 0);

/** @type {(view: string, params: Record<string, any>, page: number, total: number) => import("./elements.js").Child} */
export const pager = (view, params, page, total) => {
  const range = `${number(Math.min(page * PAGE + 1, total))}–${number(Math.min((page + 1) * PAGE, total))}`;
  /** @type {(words: string, rel: string, to: number) => Node} */
  const link = (words, rel, to) => {
    const href = linkTo(view, "", { ...params, page: to });
    return h("a", { "data-key": words, rel, href, click: () => (isTurning = true) }, t(words));
  };
  const lastPage = Math.max(Math.ceil(total / PAGE) - 1, 0);
  return (
    (total > PAGE || page > 0) &&
    h(
      "div.pager.row",
      {},
      page > 0 && link("Previous", "prev", Math.min(page - 1, lastPage)),
      h("span.quiet", {}, t("{0} of {1}", range, number(total))),
      page < lastPage && link("Next", "next", page + 1),
    )
  );
};

/** @type {(id: string, href: string, isChosen: boolean, ...content: import("./elements.js").Child[]) => Node} */
export const row = (id, href, isChosen, ...content) =>
  h("li", { "data-key": id }, h("a", { href, "aria-current": isChosen && "true" }, content));

/**
 * @param {import("./elements.js").Child} list
 * @param {import("./elements.js").Child} detail
 * @param {boolean} isChosen the user chose it, so a narrow screen shows it first
 */
export const split = (list, detail, isChosen) => {
  const back = h("button.back", { click: focusRow }, "← ", t("Back to the list"));
  const side = detail && h("div.detail", { tabindex: 0, role: "region", "aria-label": t("Detail") }, back, detail);
  return h(`div.split.${isChosen ? "chosen" : ""}.${detail ? "" : "alone"}`, {}, h("div.stack", {}, list), side);
};

/** @type {(selector: string) => HTMLElement | null} */
const find = (selector) => document.querySelector(selector);

export const focusRow = () => (find(".list [aria-current]") ?? find(".list a"))?.focus();

/** If the user has just turned the page, bring its top into view. The pager stands right after what it pages. */
export const revealTurnedPage = () => {
  const list = isTurning ? find(".pager")?.previousElementSibling : null;
  isTurning = false;
  list?.scrollIntoView({ block: "start" });
  /** @type {HTMLElement | null | undefined} */ (list?.querySelector("a, summary"))?.focus({ preventScroll: true });
};

/** Bring the detail of a row that was just chosen into view. */
export const revealDetail = () => {
  const detail = find(".detail");
  if (!detail) return;
  detail.scrollTop = 0;
  const isBeside = getComputedStyle(detail).position === "sticky";
  if (isBeside) find(".list [aria-current]")?.scrollIntoView({ block: "nearest" });
  const { top } = detail.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) detail.scrollIntoView({ block: "start" });
  detail.focus({ preventScroll: true });
};

/** The user has chosen another row. Until that is drawn, the old detail's buttons take no click, Enter or Space. */
export const leaveDetail = () => {
  find(".detail :focus")?.blur(); // an inert element keeps the focus until the next frame
  find(".detail")?.toggleAttribute("inert", true);
};

const rowLinks = () => [...document.querySelectorAll(".list > li > a")];

/**
 * Choose the row after (1) or before (-1) the present one.
 * @param {1 | -1} step
 * @returns {boolean} whether it is on another page. That page is then opened, and `chooseEnd` must follow
 */
export const move = (step) => {
  const rows = rowLinks();
  const at = rows.findIndex((one) => one.hasAttribute("aria-current"));
  // A row that was acted on may have left the list. Then the detail links to what followed it.
  const next = at < 0 ? (find("#following") ?? rows[0]) : rows[at + step];
  const address = (next ?? find(`.split .pager [rel=${step > 0 ? "next" : "prev"}]`))?.getAttribute("href");
  if (!address || address === location.hash) return false;
  leaveDetail();
  location.hash = address;
  return !next;
};

/** Choose this page's first (0) or last (-1) row, as part of the step that led to the page. @param {0 | -1} end */
export const chooseEnd = (end) => {
  const address = rowLinks().at(end)?.getAttribute("href");
  if (!address || address === location.hash) return;
  leaveDetail();
  location.replace(address);
};

/** For each list, the rows around the chosen one when it was last there. @type {Map<string, string[][]>} */
const neighbours = new Map();

/**
 * The row to go on with, once the chosen one has left the list.
 * @type {(view: string, ids: string[], chosen: string) => string | undefined}
 */
export const following = (view, ids, chosen) => {
  const at = ids.indexOf(chosen);
  if (at >= 0) {
    neighbours.set(view, [ids.slice(0, at), ids.slice(at + 1)]);
    return undefined;
  }
  const [before, after] = neighbours.get(view) ?? [[], []];
  // If it was the last of its page, the first of the next page has moved up.
  const movedUp = ids[ids.findLastIndex((id) => before.includes(id)) + 1];
  return after.find((id) => ids.includes(id)) ?? movedUp ?? ids[0];
};
