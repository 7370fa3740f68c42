// The language: the reader's choice, else Chinese if the project or the browser asks for it.

import { SENTENCES, WORDS } from "./chinese.js";

/** @typedef {{code: string, text: string, values?: (string | Sentence)[]}} Sentence as the daemon sends it */

export const IS_DEMO = new URLSearchParams(location.search).has("demo");
/** A sentence that names a command, and follows another. No command reaches the demo's daemon. */
const ADVICE = /(?<=\. |。)[^.。]*`vagus [^`]*`[^.。]*[.。]?/g;
const SEPARATORS = new Map(Object.entries({ list: "、", clauses: "；", sentences: "" }));

/** @returns {string} */
export const language = () =>
  localStorage["vagus language"] ??
  (document.documentElement.dataset.language === "zh" || navigator.language.startsWith("zh") ? "zh" : "en");

/** @type {(template: string, values: unknown[]) => string} */
const fill = (template, values) => template.replace(/\{(\d)\}/g, (_, at) => `${values[at]}`);

/**
 * @param {string} english
 * @param {unknown[]} values for `{0}`, `{1}` and so on
 */
export const t = (english, ...values) =>
  fill((language() === "zh" && WORDS.get(english)) || english.replaceAll("_", " "), values);

/** @type {(words: string | Sentence) => string} */
const inChinese = (words) => {
  if (typeof words === "string") return words;
  const values = (words.values ?? []).map(inChinese);
  const [separator, template] = [SEPARATORS.get(words.code), SENTENCES.get(words.code)];
  if (separator !== undefined) return values.join(separator);
  return template ? fill(template, values) : words.text;
};

/**
 * Something that the daemon said. What came without a code, as another author's plugin may, stays in English.
 * @param {string} english
 * @param {{coded?: Sentence[]}} holder the answer, or the part of it, in which it came
 */
export const sentence = (english, { coded = [] }) => {
  const text = language() === "zh" ? inChinese(coded.find((one) => one.text === english) ?? english) : english;
  return IS_DEMO ? text.replace(ADVICE, "").trim() : text;
};

/** Why something failed, be it the daemon's refusal or the page's own error. @param {any} error */
export const reasonOf = (error) => sentence(error.message, error);
