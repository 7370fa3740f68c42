// Follows the page's load and the dev server's hot updates, by listening in on the dev server's own socket.

import { report } from "./errors.js";
import { later, listen, now, safely, spy, wrap } from "./hooks.js";
import { announce, code } from "./page.js";

// Time for new code to render and run its effects.
const SETTLE_MS = 400;
// How long to wait for Vite to say that it has applied an update. It says nothing of a module that is not in use.
const APPLY_MS = 1500;

/** @type {import("./errors.js").Fault | undefined} */
let compileError;
let settleTimer = 0;

export const reportCompileError = () => compileError && report(compileError);

const settle = () => {
  // Not before now, since webpack repeats the old error just before it builds the fix.
  if (compileError) report(compileError);
  else code.appliedAt = code.heardAt;
  announce("settled");
  code.phase = "idle";
};

/** @param {number} milliseconds */
const settleIn = (milliseconds) => {
  clearTimeout(settleTimer);
  settleTimer = later(settle, milliseconds);
};

const updateHeard = () => {
  code.heardAt = now();
  if (code.phase === "idle") code.errors = 0;
  code.phase = "update";
  announce("update");
  clearTimeout(settleTimer);
};

/** @param {any} [problem] as Vite, webpack or Next.js describes it; none if the code compiled */
const compiled = (problem) => {
  compileError = undefined;
  code.broken = "";
  if (!problem) return;
  // Colours go, and so does the compiler's own stack, whose places are not the mistake's.
  const text = `${problem.file ?? ""}\n${problem.message}`.slice(0, 5000).replace(/\x1b\[[\d;]*m|^ +at .*/gm, "");
  const [, path, line, column] = text.match(/(?:^|[\n[] ?)((?:\w:)?[^\n[:]+(?:\[[^\n:]+)?\.\w+):(\d+):(\d+)/) ?? [];
  // webpack gives "line:column", or leaves it to a loader's message, which ends its first line with the two in brackets.
  const [, looseLine, looseColumn] = `${problem.loc}`.match(/^(\d+):(\d+)/) ?? text.match(/\((\d+):(\d+)\)$/m) ?? [];
  const place = typeof problem.loc === "object" ? problem.loc : looseLine && { line: +looseLine, column: +looseColumn };
  const url = (problem.id ?? place?.file ?? problem.moduleName ?? path ?? text.match(/^\.\/.*/m)?.[0])?.split("?")[0];
  // The lines before the excerpt of source, less those that only give the place or announce a failure.
  const lines = text.split("\n").map((part) => part.trim());
  code.broken = lines.find((part) => part && !/^\.\/|^(Transform|Module build) failed/.test(part)) ?? "Compile error";
  // Vite counts columns from 0. Next.js names the file from the app's folder, so the marked line must tell which it is.
  const context = url && {
    url,
    line: +line || place?.line,
    column: +column || place?.column + 1 || undefined,
    code: text.match(/^> *\d+ \|(.*)/m)?.[1],
  };
  compileError = { kind: "compile", message: code.broken, context };
};

/** @param {MessageEvent} event */
const onMessage = ({ data }) => {
  const message = JSON.parse(data);
  const type = message.type ?? message.action;
  if (/^(update|full-reload|building)$/.test(type)) {
    updateHeard();
    if (type === "update") compiled(), settleIn(APPLY_MS);
  } else if (type === "turbopack-message") {
    // An edit that is made during a build joins it, with no "building" of its own.
    updateHeard();
    settleIn(APPLY_MS);
  } else if (/^(built|sync|error)$/.test(type)) {
    compiled(message.err ?? message.errors?.[0]);
    if (code.phase === "update" || compileError) settleIn(SETTLE_MS);
  }
};

/**
 * An app's own socket may be at /ws too, so webpack's is known by its greeting.
 * @returns {(event: MessageEvent) => void}
 */
const webpackListener = () => {
  /** @type {boolean | undefined} */
  let isWebpack;
  return ({ data }) => {
    if (isWebpack === false) return;
    isWebpack ??= /^{"type":"(hot|liveReload|progress|reconnect|overlay)"/.test(data);
    if (!isWebpack) return;
    const message = JSON.parse(data);
    if (message.type === "invalid") updateHeard();
    else if (/^(ok|still-ok|warnings|errors)$/.test(message.type)) {
      compiled(message.type === "errors" && message.data[0]);
      if (code.phase === "update" || compileError) settleIn(SETTLE_MS);
    }
  };
};

export const watchUpdates = () => {
  wrap(window, "WebSocket", {
    construct(original, args, subclass) {
      const socket = Reflect.construct(original, args, subclass);
      safely(() => /vite-hmr|\/_next\/.*hmr/.test(`${args}`) && listen("message", onMessage, socket));
      safely(() => /\/ws$/.test(`${args[0]}`) && listen("message", webpackListener(), socket));
      return socket;
    },
  });
  spy(console, "debug", (args) => {
    if (/^\[vite\].*hot updated/.test(args[0] + args[1])) {
      if (!compileError) code.appliedAt = code.heardAt;
      settleIn(SETTLE_MS);
    }
  });
  announce("load");
  if (document.readyState === "complete") settleIn(SETTLE_MS);
  else addEventListener("load", () => settleIn(SETTLE_MS));
};
