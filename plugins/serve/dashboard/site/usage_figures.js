// How the Usage view writes costs and models' names. `vagus usage` writes them the same way.

import { number } from "./elements.js";
import { t } from "./words.js";

const CENT = 0.01;

/** @type {(value: number, decimals: number) => string} */
const withDecimals = (value, decimals) =>
  `$${number(value, { minimumFractionDigits: decimals, maximumFractionDigits: decimals })}`;

/** To the cent, or under a cent to two digits. @param {number | null} value */
export const dollars = (value) => {
  if (value == null) return "–";
  return value > 0 && value < CENT ? `$${number(value, { maximumSignificantDigits: 2 })}` : withDecimals(value, 2);
};

/** For an axis: with the decimals that tell its steps apart. @type {(value: number, step: number) => string} */
export const dollarsOnAxis = (value, step) =>
  withDecimals(value, step >= 1 ? 0 : Math.max(2, Math.ceil(-Math.log10(step) - 1e-9)));

/**
 * A cost, marked if it holds an agent's own figure (*) or leaves models out (+).
 * @type {(value: number | null, of: any) => string}
 */
export const cost = (value, of) => {
  if (value == null) return dollars(value);
  return dollars(value) + (of.agent_priced_models?.length ? "*" : "") + (of.unpriced_models?.length ? "+" : "");
};

/** @param {any} row a model's */
export const modelName = (row) => {
  if (!row.local_models.length) return row.key;
  return row.cost_usd ? t("{0} (partly local)", row.key) : t("{0} (local)", row.key);
};
