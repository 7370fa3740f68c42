// The language: the reader's choice, else Chinese if the project or the browser asks for it.

import { CHINESE } from "./chinese.js";
import { SENTENCES } from "./chinese_sentences.js";

export const IS_DEMO = new URLSearchParams(location.search).has("demo");
// None of the daemon's own sentences is this long, and matching takes more than linear time.
const LONGEST_SENTENCE = 3000;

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
  fill(
    language() === "zh" && Object.hasOwn(CHINESE, english) ? CHINESE[english] : english.replaceAll("_", " "),
    values,
  );

// The longest first, so that a sentence is not taken for a shorter one that starts like it.
const TEMPLATES = Object.entries(SENTENCES)
  .sort(([a], [b]) => b.length - a.length)
  .map(([english, chinese]) => {
    const literal = english.replace(/[.*+?^$()|[\]\\]/g, "\\$&");
    return { pattern: RegExp(`^${literal.replace(/\{\d\}/g, "(.+?)")}$`, "s"), chinese };
  });

/** Clause by clause, and then the values within each. What is not known stays as it is. @type {(text: string) => string} */
const inChinese = (text) => {
  for (const end of text.matchAll(/; |(?<=[.?]) |$/g)) {
    const clause = text.slice(0, end.index);
    const known = TEMPLATES.find(({ pattern }) => pattern.test(clause));
    if (!known) continue;
    const values = known.pattern.exec(clause)?.slice(1) ?? [];
    const rest = text.slice(end.index + end[0].length);
    return fill(known.chinese, values.map(inChinese)) + (end[0] === "; " ? "；" : "") + (rest && inChinese(rest));
  }
  return text;
};

/** Something that the daemon said, which is always in English. @param {string} english */
export const sentence = (english) => {
  const text = IS_DEMO ? english.replace(/(?<=\.) [^.]*`vagus [^`]*`[^.]*\.?/g, "") : english;
  return language() === "zh" && text.length <= LONGEST_SENTENCE ? inChinese(text) : text;
};
