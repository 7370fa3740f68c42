// The daemon's public API.

import { t } from "./words.js";

const TOKEN = "vagus token";

export class Failure extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the daemon could not be reached
   * @param {import("./words.js").Sentence[]} [coded]
   */
  constructor(message, status, coded) {
    super(message);
    this.status = status;
    this.coded = coded;
  }
}

// Each project has its own token, and another may come to use this port. A tab keeps the one that it began with,
// so it never shows that project under this one's name.
export let token = localStorage[TOKEN] ?? "";

export const headers = () => ({ Authorization: `Bearer ${token}` });

/**
 * Trade the link's one-time code for the token. A cookie would go to every other port of localhost too.
 * @param {string} code
 */
export const signIn = async (code) => {
  const reply = await fetch("/dashboard/session", { method: "POST", body: JSON.stringify({ code }) });
  if (reply.ok) localStorage[TOKEN] = token = (await reply.json()).token;
};

/**
 * @param {string} topic
 * @param {object} [fields]
 * @returns {Promise<any>}
 */
export const ask = async (topic, fields = {}) => {
  const request = { method: "POST", headers: headers(), body: JSON.stringify(fields) };
  const reply = await fetch(`/api/${topic}`, request).catch(() => null);
  const answer = await reply?.json().catch(() => undefined);
  if (!reply || answer === undefined) throw new Failure(t("The daemon is not answering."), 0);
  if (!reply.ok) throw new Failure(answer.error, reply.status, answer.coded);
  return answer;
};

/**
 * For a part of a view, whose plugin may be switched off: that gives null, and the rest is still shown.
 * @type {(topic: string, fields?: object) => Promise<any>}
 */
export const askIfOn = (topic, fields) =>
  ask(topic, fields).catch((error) => ([0, 401].includes(error.status) ? Promise.reject(error) : null));
