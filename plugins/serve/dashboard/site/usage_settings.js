// The usage settings. A field shows what is saved: the redraw after a refused or cancelled change puts that back.

import { acting, confirmed } from "./actions.js";
import { ask } from "./daemon.js";
import { card, dollars, h, number } from "./elements.js";
import { IS_DEMO, t } from "./words.js";

const MOST_DAYS = 400;
/** @type {Record<string, string>} */
const LABELS = {
  collect: "Collect usage",
  self_exclude: "Leave out vagus's own tools",
  panel_enabled: "Show this dashboard",
  retention_days: "Days to keep (0 keeps all)",
  sample_rate: "Share of tool calls sampled",
};

/** No undo: live events and logs that are gone do not come back. @returns {Promise<import("./actions.js").Done>} */
const readAgain = async () => {
  const { responses, tool_calls } = await ask("usage.import");
  const read = t("Read from the logs again: {0} responses and {1} tool calls.", responses, tool_calls);
  return { said: `${read} ${t("What they do not hold stays deleted.")}` };
};

/** Whether the user agrees to lose what is older than this. @param {number} days */
const mayDeleteBefore = async (days) => {
  const until = `${days + 2}d`; // today and `days` more are kept
  const { totals } = await ask("usage.report", { by: "agent", until });
  const loss = t(
    "This deletes all usage that is more than {0} days old: {1}, {2} tokens and {3} tool calls. It cannot be undone.",
    days,
    dollars(totals.cost_usd),
    number(totals.total_tokens),
    number(totals.tool_calls),
  );
  return confirmed(loss, "DELETE");
};

/** @type {(name: string, value: any) => Promise<import("./actions.js").Done>} */
const change = async (name, value) => {
  const before = (await ask("usage.settings"))[name]; // another tab may have changed it since this one was drawn
  const shortens = name === "retention_days" && value >= 1 && value <= MOST_DAYS && value < (before || Infinity);
  if (shortens && !(await mayDeleteBefore(Math.floor(value)))) return;
  const closing = t("This closes the dashboard until you run: vagus open --enable");
  if (name === "panel_enabled" && !value && !(await confirmed(closing, "OFF"))) return;
  const saved = (await ask("usage.change_settings", { [name]: value }))[name];
  const shown = typeof saved === "boolean" ? t(saved ? "on" : "off") : saved;
  const said = t("Saved. {0}: {1}", t(LABELS[name]), shown);
  return shortens ? { said } : { said, undo: () => change(name, before) };
};

const deleteAll = async () => {
  if (
    !(await confirmed(
      t("This deletes the usage of every project. Only what agents' logs still hold can be read again."),
      "DELETE",
    ))
  )
    return;
  await ask("usage.delete", { confirm: "DELETE" });
  return { said: t("All usage was deleted."), offer: { words: "Read the logs again", work: readAgain } };
};

/** @param {any} settings */
export const settingsCard = (settings) => {
  /** @type {(id: string, read: (field: any) => any) => object} */
  const saving = (id, read) => ({ id, change: acting(async ({ target }) => change(id, read(target))) });
  /** @param {HTMLInputElement} field */
  const typedNumber = (field) => {
    if (Number.isNaN(field.valueAsNumber)) throw new Error(t("That is not a number, so nothing was changed."));
    return field.valueAsNumber;
  };
  /** @param {string} id */
  const tick = (id) => h("input", { type: "checkbox", checked: settings[id], ...saving(id, (box) => box.checked) });
  /** @type {(id: string, max: number, step: number) => Node} */
  const figure = (id, max, step) =>
    h("input", { type: "number", min: 0, max, step, value: settings[id], ...saving(id, typedNumber) });
  const controls = [
    tick("collect"),
    tick("self_exclude"),
    !IS_DEMO && tick("panel_enabled"),
    figure("retention_days", MOST_DAYS, 1),
    figure("sample_rate", 1, 0.05),
  ];
  const labelled = controls.filter(Boolean).map((control) => h("label", {}, t(LABELS[control.id]), control));
  return card(
    "Settings",
    h("div.settings", {}, labelled),
    h("button.bad", { id: "delete", click: acting(deleteAll) }, t("Delete all usage…")),
  );
};
