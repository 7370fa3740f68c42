// The language: the reader's choice, else Chinese if the project or the browser asks for it.

import { CHINESE } from "./chinese.js";

/** @returns {string} */
export const language = () =>
  localStorage["vagus language"] ??
  (document.documentElement.dataset.language === "zh" || navigator.language.startsWith("zh") ? "zh" : "en");

/**
 * @param {string} english
 * @param {unknown[]} values for `{0}`, `{1}` and so on
 */
export const t = (english, ...values) =>
  (language() === "zh" && Object.hasOwn(CHINESE, english) ? CHINESE[english] : english.replaceAll("_", " ")).replace(
    /\{(\d)\}/g,
    (_, at) => `${values[at]}`,
  );
