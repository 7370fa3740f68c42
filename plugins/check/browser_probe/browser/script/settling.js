// Says whether the page has settled, and counts its changes.

const page = /** @type {any} */ (window);
const { setTimeout: later, requestIdleCallback: whenIdle } = window;
const now = () => performance.now();
// A longer timer is a time-out or a reminder, not something that the page is waiting for.
const LONGEST_TIMER_MS = 1000;
const LIBRARY_FRAME = /node_modules|\/@vite\/|\/@react-refresh|webpack-dev-server|next-devtools/;

let changes = 0;
let changedAt = 0;
/** @type {Map<unknown, number>} */
const timersDue = new Map();

new MutationObserver((mutations) => {
  changes++;
  if (mutations.some((mutation) => mutation.type !== "attributes")) changedAt = now();
}).observe(document, { subtree: true, childList: true, characterData: true, attributes: true });

page.setTimeout = new Proxy(setTimeout, {
  apply(original, self, args) {
    const timer = Reflect.apply(original, self, args);
    if (args[1] > 0 && args[1] <= LONGEST_TIMER_MS) {
      const caller = `${Error().stack}`.split("\n").find((line) => /:\d+:\d/.test(line) && !/vagus\.invalid/.test(line));
      if (caller && !LIBRARY_FRAME.test(caller)) timersDue.set(timer, now() + Number(args[1]));
    }
    return timer;
  },
});
page.clearTimeout = new Proxy(clearTimeout, {
  apply: (original, self, args) => (timersDue.delete(args[0]), Reflect.apply(original, self, args)),
});

/** A page that a server rendered looks finished before its controls work. */
const awaitsHydration = () => {
  const { body } = document;
  if (page.__next_f || page.__NEXT_DATA__) {
    return ![body, ...body.children].some((element) => Object.keys(element).some((key) => key.startsWith("__react")));
  }
  if ("__sveltekit_dev" in window) return !document.getElementById("svelte-announcer");
  const nuxt = /** @type {any} */ (document.getElementById("__nuxt"));
  return (nuxt && !nuxt.__vue_app__) || !!document.querySelector("astro-island[ssr][client=load]");
};

/**
 * @param {number} quietMs
 * @param {boolean} isRestless it has gone on changing for so long that its changes no longer count
 */
const settled = async (quietMs, isRestless) => {
  const left = isRestless ? 0 : Math.max(changedAt + quietMs, ...timersDue.values()) - now();
  if (left > 0) await new Promise((resolve) => later(resolve, Math.min(left, 200)));
  await new Promise((resolve) => whenIdle(resolve, { timeout: 200 }));
  for (const [timer, due] of timersDue) if (due < now() - 10) timersDue.delete(timer);
  if (document.readyState === "loading" || (awaitsHydration() && !page.__vagusProbe.hasErrors())) return false;
  return isRestless || (!timersDue.size && now() - changedAt >= quietMs);
};

Object.assign(page.__vagusProbe, { settled, changes: () => changes });
