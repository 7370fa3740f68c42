// Hands the page script's records to the check, and adds the faults that frameworks only warn of.

const page = /** @type {any} */ (window);
const { stringify } = JSON;
// A storm of errors says no more than its start.
const MOST_RECORDS = 40;
const FAULT_WARNINGS = [
  /^\[Vue warn\]: (Failed to (resolve (component|directive)|mount app)|Missing required prop|Hydration .*mismatch).*/,
  /^\[Vue warn\]: Property .* was accessed during render but is not defined.*/,
  /\[svelte\] hydration_(mismatch|failed)/,
];
let records = 0;

/**
 * @param {string} route
 * @param {object} record
 */
const sink = (route, record) => {
  if (route !== "pages" && (route === "behaviors" || records++ < MOST_RECORDS)) {
    page.__vagusRecord(route, stringify(record)).catch(() => {});
  }
};

page.__vagusSink = sink;
page.__vagusProbe = {
  /** @param {(probe: any) => unknown} question */
  ask: async (question) => stringify((await question(page.__vagusProbe)) ?? null).toWellFormed(),
  hasErrors: () => records > 0,
};

console.warn = new Proxy(console.warn, {
  apply(original, self, args) {
    const [message] = FAULT_WARNINGS.flatMap((pattern) => (typeof args[0] === "string" && args[0].match(pattern)) || []);
    if (message) {
      const stack = `${Error().stack}`.replace(/.*vagus\.invalid.*\n?/g, "");
      sink("errors", { id: `warning-${records}`, errorType: "console", kind: "render", error: { message, stack } });
    }
    return Reflect.apply(original, self, args);
  },
});
