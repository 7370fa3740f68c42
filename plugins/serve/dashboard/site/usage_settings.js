// The usage settings. A field shows what is saved: the redraw after a refused or cancelled change puts that back.

import { acting, confirmed } from "./actions.js";
import { ask } from "./daemon.js";
import { card, h, number } from "./elements.js";
import { dollars } from "./usage_figures.js";
import { IS_DEMO, t } from "./words.js";

const MOST_DAYS = 400;
/** @type {Record<string, string>} */
const LABELS = {
  collect: "Collect usage",
  self_exclude: "Leave out vagus's own tools",
  panel_enabled: "Show this dashboard",
  retention_days: "Days to keep (0 keeps all)",
  sample_rate: "Tool calls sampled (%)",
};

/** Without the noise of floats, in which 0.07 * 100 is 7.000000000000001. @param {number} value */
const rounded = (value) => Number(value.toPrecision(12));

/** A setting as its field shows it. @type {(name: string, value: any) => string | number} */
const asShown = (name, value) => {
  if (typeof value === "boolean") return t(value ? "on" : "off");
  return name === "sample_rate" ? rounded(value * 100) : value;
};

/** @param {HTMLInputElement} field */
const typedNumber = (field) => {
  if (Number.isNaN(field.valueAsNumber)) throw new Error(t("That is not a number, so nothing was changed."));
  return field.valueAsNumber;
};

/** The daemon takes 0 to 1, so its refusal would name a number that the user has not typed. @param {any} field */
const typedShare = (field) => {
  const percent = typedNumber(field);
  if (percent >= 0 && percent <= 100) return rounded(percent / 100);
  throw new Error(t("The share must be 0 to 100%, not {0}%. Nothing was changed.", percent));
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
  const isRetention = name === "retention_days" && Number.isInteger(value) && value >= 1 && value <= MOST_DAYS;
  const shortens = isRetention && value < (before || Infinity);
  if (shortens && !(await mayDeleteBefore(value))) return;
  const closing = t("This closes the dashboard until you run: vagus open --enable");
  if (name === "panel_enabled" && !value && !(await confirmed(closing, "OFF"))) return;
  const saved = (await ask("usage.change_settings", { [name]: value }))[name];
  const said = t("Saved. {0}: {1}", t(LABELS[name]), asShown(name, saved));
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
  /** @param {string} id */
  const tick = (id) => h("input", { type: "checkbox", checked: settings[id], ...saving(id, (box) => box.checked) });
  /** @type {(id: string, max: number, read: (field: any) => number) => Node} */
  const figure = (id, max, read) =>
    h("input", { type: "number", min: 0, max, step: "any", value: asShown(id, settings[id]), ...saving(id, read) });
  const controls = [
    tick("collect"),
    tick("self_exclude"),
    !IS_DEMO && tick("panel_enabled"),
    figure("retention_days", MOST_DAYS, typedNumber),
    figure("sample_rate", 100, typedShare),
  ];
  const labelled = controls.filter(Boolean).map((control) => h("label", {}, t(LABELS[control.id]), control));
  return card(
    "Settings",
    h("div.settings", {}, labelled),
    h("button.bad", { id: "delete", click: acting(deleteAll) }, t("Delete all usage…")),
  );
};
