// Gets records to the daemon: promptly, in order, and also when it is away for a while or the page is closing.

import { later, now, safely } from "./hooks.js";

/** @typedef {"errors" | "behaviors" | "pages"} Route */
/** @typedef {Record<string, any>} Entry */

const BATCH_RECORDS = 50;
const QUEUE_RECORDS = 2000;
// Long enough for a storm's repeats to fold into one record.
const PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 15000;
const REPLY_MS = 10000;
// Beacons in flight share 64 KB. The rest of that is left for the page's own.
const BEACON_BYTES = 56000;

const nativeFetch = fetch;
/**
 * In vagus's own browser, this takes every record, and nothing is posted.
 * @type {((route: string, record: Entry) => void) | undefined}
 */
const sink = /** @type {any} */ (window).__vagusSink;
// A module has no currentScript, but any stack names the file.
export const scriptUrl = new URL(
  /** @type {HTMLScriptElement | null} */ (document.currentScript)?.src || `${Error().stack?.match(/http\S+(?=:\d+:\d)/)}`,
);
const storageKey = `vagus ${scriptUrl}`;

/**
 * In the order of sending, so that a click or a load arrives after the errors that it caused.
 * @type {Record<string, Entry[]>}
 */
export const queues = { errors: [], behaviors: [], pages: [] };
/** Records that the daemon may already have. It stores an id once, so a change to one of them would be lost. */
export const posted = new WeakSet();

let pause = PAUSE_MS;
let busy = false;
let refused = false;

/** @param {string} route */
const routeUrl = (route) => new URL(route + scriptUrl.search, scriptUrl);

/**
 * A string is posted as text/plain, which needs no preflight.
 * @param {string} route
 * @param {Entry[]} records
 */
const encode = (route, records) => {
  for (const record of records) posted.add(record);
  return JSON.stringify({ [route]: records });
};

const flush = async () => {
  const route = Object.keys(queues).find((name) => queues[name].length);
  busy = !!route;
  if (!route || refused) return;
  const batch = queues[route].slice(0, BATCH_RECORDS);
  try {
    const signal = AbortSignal.timeout(REPLY_MS);
    const reply = await nativeFetch(routeUrl(route), { method: "POST", body: encode(route, batch), signal });
    const text = await reply.text();
    refused = reply.status === 409;
    if (refused) console.warn(`vagus: this page is not being watched. ${safely(() => JSON.parse(text).error) ?? text}`);
    if (reply.status > 499 || reply.status === 429) throw reply;
    queues[route] = queues[route].filter((record) => !batch.includes(record));
    pause = PAUSE_MS;
  } catch {
    pause = Math.min(pause * 4, LONGEST_PAUSE_MS);
  }
  later(flush, pause);
};

/**
 * @param {string} route
 * @param {Entry} record
 */
export const send = (route, record) => {
  if (sink) return sink(route, record);
  if (queues[route].push(record) > QUEUE_RECORDS) queues[route].shift();
  if (!busy) later(flush);
  busy = true;
};

/** @param {unknown} value */
const bytes = (value) => new TextEncoder().encode(JSON.stringify(value)).length;

/**
 * An error with only what is needed to count it and find its line.
 * @param {Entry} record
 */
const shorten = (record) => ({
  ...record,
  actions: undefined,
  scripts: undefined,
  error: {
    ...record.error,
    message: record.error.message.slice(0, 200),
    stack: record.error.stack.split("\n").slice(1, 4).join("\n"),
  },
});

/**
 * Send what fits by beacon. A beacon's fate is never known, so everything is also kept for the next load of this site.
 */
export const sendBeforeLeaving = () => {
  if (refused) return;
  const crowded = bytes(queues) > BEACON_BYTES;
  let room = BEACON_BYTES;
  for (const route of ["pages", "behaviors", "errors"]) {
    const records = queues[route].map((record) => (posted.add(record), crowded && record.error ? shorten(record) : record));
    // The newest first: after a storm, the last error is the one that differs.
    const fitting = records.reverse().filter((record) => (room -= bytes(record)) > 0);
    if (fitting.length) navigator.sendBeacon(routeUrl(route), encode(route, fitting.reverse()));
  }
  queues.pages = [];
  if (queues.errors.length + queues.behaviors.length) localStorage[storageKey] = JSON.stringify(queues);
};

// Older records would report problems that have been fixed since.
const LEFTOVER_MS = 600000;

export const sendLeftovers = () => {
  const saved = JSON.parse(localStorage[storageKey]);
  delete localStorage[storageKey];
  for (const route in queues) {
    for (const record of saved[route]) if (now() - record.timestamp < LEFTOVER_MS) send(route, record);
  }
};
