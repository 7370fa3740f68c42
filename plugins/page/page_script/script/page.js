// This document: which code it runs, and the fields that every record shares.

import { now, safely } from "./hooks.js";
import { send } from "./outbox.js";
import { bareUrl } from "./privacy.js";

const randomId = () => Math.random().toString(36).slice(2);
const pageId = randomId();
const sessionId = safely(() => (sessionStorage.vagusSession ??= pageId)) ?? pageId;
const startedAt = now() - performance.now();
let serial = 0;

export const code = {
  /** When the newest code was announced. Errors belong to it at once, since they may come from applying it. */
  heardAt: startedAt,
  /** When the code that is known to be running was announced. Only an action on this can show that a fix works. */
  appliedAt: startedAt,
  /** @type {"load" | "update" | "idle"} */
  phase: "load",
  /** Errors since the load or update. */
  errors: 0,
  /** The first line of the compile error that stands, if one does. */
  broken: "",
};

/** @param {number} codeAt */
export const describePage = (codeAt) => ({ id: pageId, url: bareUrl(location.href), codeAt });

/** @param {number} codeAt */
export const newRecord = (codeAt) => ({
  id: `${pageId}-${++serial}`,
  timestamp: now(),
  sessionId,
  page: describePage(codeAt),
});

/** @param {"load" | "update" | "settled" | "alive" | "close"} type */
export const announce = (type) =>
  send("pages", { type, timestamp: now(), page: describePage(code.heardAt), errors: code.errors, broken: !!code.broken });
