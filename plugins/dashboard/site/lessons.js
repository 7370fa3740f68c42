// Lessons: the review queue, and those that were accepted.

import { ask } from "./daemon.js";
import { acting, badge, card, empty, facts, h, tabs, titled } from "./elements.js";
import { t } from "./words.js";

const SHOWN = 200;
const BUTTONS = { a: "accept", m: "merge", r: "reject" };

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

/** @type {(one: any, next: string) => Node} */
const reviewOf = (one, next) => {
  const { structuralIntegrity, decisionShapeQuality, reusability, depositionTarget, filterReason } = one.evaluation;
  /** @type {(id: string, words: string, topic: string, more?: object) => Node} */
  const button = (id, words, topic, more) => {
    const click = acting(async () => {
      await ask(topic, { ids: [one.id], ...more });
      history.replaceState(null, "", next);
    });
    return h(
      id === "accept" ? "button.primary" : "button",
      { id, click, "aria-keyshortcuts": id[0] },
      t(words),
      " ",
      h("kbd", {}, id[0].toUpperCase()),
    );
  };
  /** @param {any} dimension */
  const scored = (dimension) => `${dimension.score.toFixed(2)} · ${dimension.reason}`;
  return h(
    "article.card",
    { id: "candidate" },
    h("h2", {}, one.decision || one.summary),
    h(
      "div.row",
      {},
      button("accept", "Accept", "lessons.accept"),
      one.related?.relation === "repeats" && button("merge", "Merge", "lessons.accept", { merge: true }),
      button("reject", "Reject", "lessons.reject"),
      h("span.quiet", {}, h("kbd", {}, "J"), " ", h("kbd", {}, "K"), " ", t("next, previous")),
    ),
    one.related && h("p", {}, badge(one.related.relation), " ", one.related.title),
    fieldsOf(one),
    h("h3", {}, t("Evaluation, by heuristics")),
    facts([
      ["Filtered", filterReason],
      ["Complete", structuralIntegrity.reason],
      ["Judgment", decisionShapeQuality.reason],
      ["Lasting", scored(reusability.temporalDimension)],
      ["Portable", scored(reusability.spatialDimension)],
      ["General", scored(reusability.abstractionLevel)],
      ["Belongs in", `${depositionTarget.recommended.join(", ")} · ${depositionTarget.reason}`],
    ]),
  );
};

/** @type {import("./elements.js").View} */
export const lessons = {
  topics: ["lessons.staged", "lessons.accepted", "lessons.rejected"],
  // People and other programs edit the files too.
  everyMs: 15000,
  async render({ id, params }) {
    const filtered = params.has("filtered");
    const found = await ask("lessons.list", { filtered });
    /** @type {any[]} */
    const queue = found.candidates.slice(0, SHOWN);
    const at = Math.max(
      queue.findIndex((one) => one.id === id),
      0,
    );
    /** @param {any} one */
    const link = (one) => `#/lessons/${encodeURIComponent(one?.id ?? "")}${filtered ? "?filtered" : ""}`;
    const rows = queue.map((one, place) =>
      h(
        "li",
        {},
        h(
          "a",
          { href: link(one), "aria-current": place === at && "true" },
          h("span.clamp", {}, one.summary),
          h("span", {}, badge(statusOf(one))),
        ),
      ),
    );
    const accepted = found.lessons
      .slice(0, SHOWN)
      .map((/** @type {any} */ one) =>
        h(
          "details",
          { id: `lesson-${one.id}` },
          h("summary", {}, one.title, " ", one.status !== "active" && badge(one.status), one.stale && badge("stale")),
          fieldsOf(one),
        ),
      );
    return [
      titled(
        "Lessons",
        tabs([
          ["#/lessons?", t("Waiting"), !filtered],
          ["#/lessons?filtered", t("With filtered ones"), filtered],
        ]),
      ),
      found.problems.map((/** @type {string} */ problem) => h("p.bad", {}, problem)),
      queue.length
        ? h(
            "div.split.chosen",
            {},
            h("ul.card.list", { id: "queue" }, rows),
            reviewOf(queue[at], link(queue[at + 1] ?? queue[at - 1])),
          )
        : empty(
            "Nothing waits for review. Agents propose lessons, or you can collect them from a reply:",
            "vagus lessons collect FILE",
          ),
      card(
        "Accepted",
        h("div.stack", { id: "accepted" }, accepted.length ? accepted : h("p.quiet", {}, t("None."))),
        found.lessons.length > SHOWN && h("p.quiet", {}, t("{0} of {1}", SHOWN, found.lessons.length)),
      ),
    ];
  },
  onKey(key) {
    const row = document.querySelector("#queue [aria-current]")?.parentElement;
    const neighbour = { j: row?.nextElementSibling, k: row?.previousElementSibling }[key]?.querySelector("a");
    const target = neighbour ?? document.getElementById(/** @type {Record<string, string>} */ (BUTTONS)[key]);
    target?.click();
    return !!target;
  },
};
