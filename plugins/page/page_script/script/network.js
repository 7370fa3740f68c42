// Catches requests that fail, and images, scripts and styles that do not load.

import { originOf } from "./elements.js";
import { report, reported } from "./errors.js";
import { later, listen, now, safely, spy, wrap } from "./hooks.js";
import { code } from "./page.js";
import { bareUrl } from "./privacy.js";
import { requestStarted } from "./verdicts.js";

const DEV_SERVER_PATHS = /\/__(nextjs|vite|open-in|webpack)|\.hot-update\./;
// A module that does not compile fails to load, and the dev server says why a moment later.
const COMPILE_NEWS_MS = 300;
// Leaving a page breaks its requests off, some before it is told that it is leaving.
const LEAVING_MS = 100;

/** @param {string} url */
const shortUrl = (url) => url.replace(`${location.origin}/`, "/");

/**
 * @param {unknown} verb
 * @param {unknown} address
 * @returns {((status?: number) => void) | undefined} takes the status: 0 for no response, none if it was called off
 */
const follow = (verb, address) => {
  const url = bareUrl(`${address}`);
  if (DEV_SERVER_PATHS.test(url)) return;
  const method = `${verb}`.toUpperCase();
  const caller = Error();
  const ended = requestStarted(url);
  return (status) => {
    const outcome = status ? ` with status ${status}` : ": no response";
    const message = `${method} ${shortUrl(url)} failed${outcome}`;
    const fail = () => report({ kind: "request", message, stack: caller.stack, request: { method, url, status } });
    if (status === 0) later(fail, LEAVING_MS);
    else if (status && status > 399) safely(fail);
    ended();
  };
};

const watchFetch = () =>
  wrap(window, "fetch", {
    apply: function traced(original, self, args) {
      const [input, options] = args;
      const end = safely(() => follow(options?.method ?? input.method ?? "GET", input.url ?? input));
      const reply = Reflect.apply(original, self, args);
      if (!end) return reply;
      // Chrome hides an unhandled rejection from the page if the error's first frame is in a script of another origin,
      // as ours is. So the page gets an error like the browser's own, but whose stack starts at its call.
      const failure = TypeError();
      /** @type {any} */ (Error).captureStackTrace?.(failure, traced);
      // The page gets the derived promise. Given the first, which now has a handler, its rejection would go unnoticed.
      return reply.then(
        (/** @type {Response} */ response) => (end(response?.status || undefined), response),
        (/** @type {any} */ error) => {
          if (error?.message === "Failed to fetch") error = Object.assign(failure, { message: error.message });
          safely(() => reported.set(error, { kind: "request", at: now() }));
          // An abort may give any reason. The network's own failure is always a TypeError.
          end(/^(Type|Timeout)Error/.test(error?.name) ? 0 : undefined);
          throw error;
        },
      );
    },
  });

const watchXhr = () => {
  /** @type {WeakMap<XMLHttpRequest, any[]>} */
  const opened = new WeakMap();
  const { prototype } = XMLHttpRequest;
  spy(prototype, "open", (args, request) => opened.set(request, args));
  spy(prototype, "send", (_, request) => {
    const [method, address] = opened.get(request) ?? [];
    const end = follow(method, address);
    const stop = new AbortController();
    const onEnd = (/** @type {Event} */ { type }) => {
      stop.abort();
      end?.(type === "abort" ? undefined : type === "load" ? request.status || undefined : 0);
    };
    listen("load error timeout abort", onEnd, request, stop.signal);
  });
};

/** @param {Event} event */
const onResourceError = (event) => {
  const element = /** @type {any} */ (event.target);
  // An empty `src` fails too, but nothing was asked for.
  const address = element.currentSrc || element.getAttribute("src") || element.getAttribute("href");
  if (!address || element.closest("[data-vagus-ignore]")) return;
  const url = bareUrl(address);
  const message = `<${element.localName}> failed to load ${shortUrl(url)}`;
  const fail = () => report({ kind: "resource", message, stack: originOf(element), request: { url } });
  if (element.type === "module") later(() => code.broken || fail(), COMPILE_NEWS_MS);
  else fail();
};

export const watchNetwork = () => {
  watchFetch();
  watchXhr();
  listen("error", onResourceError, document);
};
