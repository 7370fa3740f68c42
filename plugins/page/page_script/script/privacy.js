// Keeps what the user typed out of records, also when the page repeats it in a message, a label or a URL.

import { listen, safely } from "./hooks.js";

const KEPT_ENTRIES = 100;
// Masking one or two characters would shred every message and hide nothing.
const SHORTEST_ENTRY = 3;
// Anything shorter is masked only as a whole word, so that typing "for" leaves "before" alone.
const SHORTEST_INSIDE_WORD = 6;

/** @type {string[]} */
let entries = [];
/** @type {RegExp | undefined} */
let typedPattern;

/**
 * Patterns for each run of up to four words, whatever punctuation or escapes come to stand between them.
 * @param {string} entry
 */
const phrases = (entry) =>
  (entry.match(/[\p{L}\p{N}]+([^\p{L}\p{N}\n]+[\p{L}\p{N}]+){0,3}/gu) ?? [])
    .filter((phrase) => phrase.length >= SHORTEST_ENTRY || /\p{Lo}{2}/u.test(phrase))
    .map((phrase) =>
      phrase.length < SHORTEST_INSIDE_WORD && /^\w+$/.test(phrase)
        ? `\\b${phrase}\\b`
        : phrase.replace(/[^\p{L}\p{N}]+/gu, "(%..|\\W|_){1,9}"),
    );

/**
 * @param {string} text
 * @param {number} limit
 */
export const mask = (text, limit) => {
  typedPattern ??= RegExp(
    [...new Set(entries.flatMap(phrases))].sort((one, other) => other.length - one.length).join("|") || "(?!)",
    "gi",
  );
  // Cut generously first: a phrase that is cut in two would no longer be recognised.
  return text.slice(0, limit + 500).replace(typedPattern, "[typed]").slice(0, limit);
};

/**
 * A URL without credentials, query or fragment, which is where forms put their fields.
 * @param {string} address
 */
export const bareUrl = (address) => {
  const url = new URL(address, document.baseURI);
  return url.host ? url.origin + mask(safely(() => decodeURIComponent(url.pathname)) ?? url.pathname, 300) : url.protocol;
};

export const rememberTyping = () =>
  listen("input", (event) => {
    const field = event.composedPath()[0];
    if (field.matches("select,[type=checkbox],[type=radio],[type=range]")) return;
    const entry = `${field.value ?? field.innerText}`.slice(0, 5000);
    entries = [...entries.filter((earlier) => !entry.startsWith(earlier)), entry].slice(-KEPT_ENTRIES);
    typedPattern = undefined;
  });
