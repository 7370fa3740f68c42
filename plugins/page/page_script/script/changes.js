// Notices everything that could be the page's response to an action. Most of it runs only while one is being judged.

import { listen, safely, spy } from "./hooks.js";

const EFFECT_EVENTS =
  "input change invalid reset toggle close copy cut scroll play pause seeking volumechange ratechange " +
  "fullscreenchange beforeunload";

/** Calls whose effect does not show in the DOM, by the global that has them. */
const EFFECT_CALLS = {
  window: "open alert confirm prompt print scroll scrollBy scrollTo showOpenFilePicker showSaveFilePicker",
  Document: "execCommand",
  Clipboard: "write writeText",
  Navigator: "share sendBeacon",
  Element: "animate scrollIntoView scrollBy scrollTo",
  HTMLElement: "click focus",
  // Not the `select` event: once text in a field is selected, Chrome fires it at every click.
  HTMLInputElement: "showPicker select setSelectionRange",
  HTMLTextAreaElement: "select setSelectionRange",
  HTMLMediaElement: "play",
  AudioNode: "connect",
  SpeechSynthesis: "speak",
  MediaDevices: "getUserMedia",
  Geolocation: "getCurrentPosition",
  Storage: "setItem removeItem clear",
  IDBDatabase: "transaction",
  WebSocket: "send",
  Worker: "postMessage",
  CSSStyleSheet: "insertRule",
  CanvasRenderingContext2D: "clearRect fillRect fill stroke fillText drawImage putImageData",
  WebGLRenderingContext: "clear",
  WebGL2RenderingContext: "clear",
};

/** @type {WeakMap<Element, ShadowRoot>} */
const shadowRoots = new WeakMap();

/** A closed shadow root can be had only as it is made. */
export const rememberShadowRoots = () => {
  const attach = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    const root = attach.call(this, options);
    shadowRoots.set(this, root);
    return root;
  };
};

/**
 * Whether a mutation is only a component library's show of being pressed, or no change at all.
 * @param {MutationRecord} mutation
 */
const isCosmetic = ({ target, attributeName, oldValue, addedNodes, removedNodes }) =>
  (attributeName &&
    (oldValue === /** @type {Element} */ (target).getAttribute(attributeName) ||
      /^data-(hover|focus|pressed|headlessui)/.test(attributeName))) ||
  /ripple|ant-wave/i.test(/** @type {Element} */ (addedNodes[0] ?? removedNodes[0] ?? target).className);

/**
 * Report each change by the thing that changed, until the signal.
 * @param {(thing: unknown) => void} changed
 * @param {AbortSignal} signal
 * @returns {() => void} looks at what gives no notice of its changes; call it now and then
 */
export const watchChanges = (changed, signal) => {
  const observer = new MutationObserver((mutations) => {
    const targets = mutations.filter((mutation) => !isCosmetic(mutation)).map((mutation) => mutation.target);
    // A clock may get a new text node at each tick, but it keeps its element.
    new Set(targets.map((node) => (node.nodeType === 3 ? node.parentNode : node))).forEach((node) => changed(node));
  });
  listen("abort", () => observer.disconnect(), signal);

  /** @type {Map<any, string>} */
  const states = new Map();
  /** @param {any} thing */
  const stateOf = (thing) => [thing.value, thing.checked, thing.href?.replace(/#$/, ""), thing.cookie].join();
  /** @param {any} thing */
  const remember = (thing) => safely(() => states.set(thing, stateOf(thing)));

  /** @param {Document | ShadowRoot} root */
  const watchRoot = (root) => {
    observer.observe(root, { subtree: true, childList: true, characterData: true, attributeOldValue: true });
    listen(EFFECT_EVENTS, (event) => changed(event.target), root === document ? window : root, signal);
    for (const element of root.querySelectorAll("*")) {
      const tag = element.localName;
      const inner = element.shadowRoot ?? shadowRoots.get(element) ?? (tag === "iframe" && /** @type {any} */ (element).contentDocument);
      // Next.js keeps its own tools there, which stir at every error and update.
      if (inner && tag !== "nextjs-portal") watchRoot(inner);
      if (tag === "input" || tag === "textarea" || tag === "select") remember(element);
    }
  };
  watchRoot(document);
  remember(location);
  remember(document);

  for (const [global, names] of Object.entries(EFFECT_CALLS)) {
    const owner = /** @type {any} */ (window)[global];
    for (const name of names.split(" ")) spy(owner?.prototype ?? owner, name, (_, self) => changed(self), signal);
  }

  return () =>
    states.forEach((state, thing) => {
      if (state !== stateOf(thing)) changed(thing), remember(thing);
    });
};
