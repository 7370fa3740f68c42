// Answers that are costly, and that change only with something which the page can see.

import { askIfOn } from "./daemon.js";

/**
 * Gives an `askIfOn` that asks again only when its first argument, such as the time of the last check, has changed.
 * @returns {(version: string | number, topic: string, fields?: object) => Promise<any>}
 */
export const remembered = () => {
  /** @type {{version: string | number, answers: Map<string, any>}} */
  let kept = { version: "", answers: new Map() };
  return async (version, topic, fields) => {
    if (kept.version !== version) kept = { version, answers: new Map() };
    const [{ answers }, key] = [kept, JSON.stringify([topic, fields])];
    if (answers.get(key) == null) answers.set(key, await askIfOn(topic, fields));
    return answers.get(key);
  };
};
