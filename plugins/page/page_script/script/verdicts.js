// Follows each action until it is clear whether the page responded, and reports it.
//
// A change made while the action's own events are being handled is a response. A later one may as well be a clock,
// so it is only a suspect: if the same thing goes on changing afterwards, it would have changed anyway.

import { watchChanges } from "./changes.js";
import { describe, originOf } from "./elements.js";
import { later, listen, now, safely, spy } from "./hooks.js";
import { send } from "./outbox.js";
import { code, newRecord } from "./page.js";

const RESPONSE_MS = 1000;
// Time for a clock of one second to tick twice more.
const SECOND_LOOK_MS = 2200;
const CLOCK_CHANGES = 3;
// A longer timer is a time-out or a reminder, not a response that is on its way.
const LONGEST_TIMER_MS = 5000;
const LONGEST_WATCH_MS = 10000;
const RAGE_CLICKS = 3;
const POLL_MS = 100;
const KEPT_ACTIONS = 5;

/**
 * @typedef {object} Watch
 * @property {HTMLElement} element
 * @property {Record<string, any>} record
 * @property {string} key
 * @property {number} at when the user last acted
 * @property {number} until changes before this may be a response
 * @property {Map<unknown, number>} suspects how often each thing has changed
 * @property {number} requests still in flight
 * @property {number} clicks
 * @property {number} errors
 * @property {number} [besideHeight] of the next element, which a style sheet may unfold on focus
 * @property {boolean} [held] the button or key is still down
 * @property {boolean} [owed] it is a fault if nothing happens
 * @property {boolean} [deferred] its handlers left work for later
 * @property {boolean} [responded]
 */

/**
 * The oldest first.
 * @type {Watch[]}
 */
export let watches = [];
/** @type {Record<string, unknown>[]} */
export let actions = [];

/**
 * Controls that have worked, and on which code. A stepper at its limit or a second "Show" is not broken.
 * @type {Map<string, number>}
 */
const worked = new Map();
/** @type {Event | undefined} */
let userEvent;
let slowClockTicking = false;
/** Looks at what gives no notice of its changes. */
let look = () => {};

/** The newest watch, if one of the user's events is being handled right now. That includes its microtasks. */
export const handling = () => (userEvent?.eventPhase ? watches.at(-1) : undefined);

/** @param {unknown} thing */
const changed = (thing) => {
  const cause = handling();
  if (cause) cause.responded = true;
  else if (!slowClockTicking) {
    for (const watch of watches) {
      const count = (watch.suspects.get(thing) ?? 0) + 1;
      if (now() < watch.until) {
        watch.responded ||= watch.deferred;
        watch.suspects.set(thing, count);
      } else if (count >= CLOCK_CHANGES) watch.suspects.delete(thing);
      else if (count > 1) watch.suspects.set(thing, count);
    }
  }
};

/**
 * A request is a response, and the verdict waits to see whether it fails.
 * @param {string} url
 * @returns {() => void} to call when it ends
 */
export const requestStarted = (url) => {
  changed(url);
  const waiting = slowClockTicking ? [] : watches.filter((watch) => watch.responded && now() < watch.until);
  for (const watch of waiting) watch.requests++;
  return () => {
    for (const watch of waiting) watch.requests--, extend(watch, POLL_MS);
  };
};

/**
 * @param {Watch} watch
 * @param {number} milliseconds
 */
const extend = (watch, milliseconds) => (watch.until = Math.max(watch.until, now() + milliseconds));

/** @param {Element} element */
const heightBeside = (element) => element.nextElementSibling?.clientHeight;

/**
 * @param {Watch} watch
 * @param {boolean} [cutShort] the page is being left, so there is no verdict
 */
export const finish = (watch, cutShort) => {
  const { record, element, key, clicks, errors } = watch;
  const identity = key + record.target.selector;
  const responded = watch.responded || watch.suspects.size > 0 || watch.besideHeight !== heightBeside(element);
  const justWorked = watches.some((other) => other.element === element && other.responded);
  const excused = cutShort || errors || justWorked || worked.get(identity) === record.page.codeAt;
  watches = watches.filter((other) => other !== watch);
  if (responded) worked.set(identity, record.page.codeAt);
  else if (watch.owed && !excused) {
    record.type = clicks < RAGE_CLICKS ? "dead_click" : "rage_click";
    record.target.stack = originOf(element);
  }
  const detail = record.type === "edit" ? { fieldType: /** @type {HTMLInputElement} */ (element).type } : { clickCount: clicks || 1 };
  // A press that never became a click, and did nothing, was the start of a drag or a change of mind.
  if (clicks || responded || errors) {
    send("behaviors", { ...record, data: { key, ...detail, ...(!cutShort && { errors, responded }) } });
  }
};

export const finishAll = () => {
  safely(look);
  for (const watch of watches) finish(watch);
};

/** Runs for as long as there are watches. */
const observe = () => {
  const stop = new AbortController();
  const { signal } = stop;
  look = watchChanges(changed, signal);
  for (const name of ["setTimeout", "requestAnimationFrame", "setInterval", "clearInterval"]) {
    const noteTimer = (/** @type {any[]} */ [first, delay]) => {
      const cause = handling();
      if (!cause || !first) return;
      // It started or stopped a clock.
      if (/Interval/.test(name)) cause.responded = true;
      else if (!(delay > LONGEST_TIMER_MS)) {
        cause.deferred = true;
        extend(cause, (+delay || 0) + 3 * POLL_MS);
      }
    };
    spy(window, name, noteTimer, signal);
  }
  const poll = () => {
    safely(look);
    for (const watch of watches) {
      if (watch.held) extend(watch, RESPONSE_MS);
      const doubtful = watch.owed && !watch.responded && !watch.errors && watch.suspects.size;
      const due = !watch.requests && now() > watch.until + (doubtful ? SECOND_LOOK_MS : 0);
      if (due || now() > watch.at + LONGEST_WATCH_MS) safely(() => finish(watch));
    }
    observing = watches.length > 0;
    if (observing) later(poll, POLL_MS);
    else stop.abort();
  };
  observing = true;
  later(poll, POLL_MS);
};
let observing = false;

/**
 * Start to follow an action, or go on with the same one: more typing, or another click that is still unanswered.
 * @param {HTMLElement} element
 * @param {"click" | "edit"} type
 */
export const begin = (element, type) => {
  let watch = watches.at(-1);
  if (watch?.element !== element || watch.record.type !== type || (watch.clicks && (watch.responded || watch.errors))) {
    const { key, target } = describe(element, type);
    const record = { ...newRecord(code.appliedAt), type, target };
    const { selector, tagName, name } = target;
    watch = { element, record, key, at: 0, until: 0, suspects: new Map(), requests: 0, clicks: 0, errors: 0 };
    watch.besideHeight = heightBeside(element);
    if (!observing) observe();
    watches.push(watch);
    actions = [...actions, { type, selector, tag: tagName, name, timestamp: now(), key }].slice(-KEPT_ACTIONS);
  }
  watch.at = now();
  extend(watch, RESPONSE_MS);
  return watch;
};

export const trackCauses = () => {
  listen("pointerdown mousedown pointerup mouseup click dblclick keydown keyup submit input change", (event) => {
    if (!userEvent?.eventPhase) userEvent = event;
  });
  // A slow clock does not tick again soon enough to give itself away, so its ticks are marked instead. The mark is
  // lifted by a message, which queues behind the one that React posts in order to render.
  const channel = new MessageChannel();
  channel.port1.onmessage = () => (slowClockTicking = false);
  spy(window, "setInterval", (args) => {
    if (args[1] >= RESPONSE_MS) {
      args[0] = new Proxy(args[0], {
        apply(tick, self, rest) {
          if (observing) safely(look);
          slowClockTicking = true;
          try {
            return Reflect.apply(tick, self, rest);
          } finally {
            if (observing) safely(look);
            channel.port2.postMessage(0);
          }
        },
      });
    }
  });
};
