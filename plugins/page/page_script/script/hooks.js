// The only ways in which the script attaches to the page. No fault of ours gets past them.

// Taken before anything is wrapped, so that our own timers are never mistaken for the page's.
const nativeTimeout = setTimeout;
export const now = Date.now;

/**
 * @template T
 * @param {() => T} work
 * @returns {T | undefined}
 */
export const safely = (work) => {
  try {
    return work();
  } catch {
    // Logging it would show the page an error that is not its own.
  }
};

/**
 * @param {() => unknown} work
 * @param {number} [milliseconds]
 */
export const later = (work, milliseconds) => nativeTimeout(() => safely(work), milliseconds);

/**
 * Hear events before the page's own handlers can stop them.
 * @param {string} types separated by spaces
 * @param {(event: any) => unknown} handle
 * @param {EventTarget} target
 * @param {AbortSignal} [signal]
 */
export const listen = (types, handle, target = window, signal) => {
  for (const type of types.split(" ")) {
    target.addEventListener(type, (event) => safely(() => handle(event)), { capture: true, passive: true, signal });
  }
};

/**
 * Put a proxy in a function's place. Unlike a plain wrapper, it keeps the name, length and properties.
 * @param {any} owner
 * @param {string} name
 * @param {ProxyHandler<any>} traps
 * @param {AbortSignal} [signal] puts the original back, unless the page has wrapped it again since
 */
export const wrap = (owner, name, traps, signal) =>
  safely(() => {
    const original = owner[name];
    const proxy = (owner[name] = new Proxy(original, traps));
    if (signal) listen("abort", () => owner[name] === proxy && (owner[name] = original), signal);
  });

/**
 * Be told of each call just before it is made.
 * @param {any} owner
 * @param {string} name
 * @param {(args: any[], self: any) => unknown} notice
 * @param {AbortSignal} [signal]
 */
export const spy = (owner, name, notice, signal) =>
  wrap(
    owner,
    name,
    {
      apply(original, self, args) {
        safely(() => notice(args, self));
        return Reflect.apply(original, self, args);
      },
    },
    signal,
  );
