// Sees whether the page reads a field that its replies no longer have. It does nothing until it is told which.

const page = /** @type {any} */ (window);
const MOST_READS = 200;

/** @typedef {{name: string, renamed: string[], beside: string[]}} Lost */

/** @type {{name: string, is_lost: boolean, frame: string}[]} */
const reads = [];

/** @type {(name: string, isLost: boolean) => void} */
const note = (name, isLost) => {
  const frame = page.__vagusProbe.caller();
  if (reads.length < MOST_READS && !reads.some((one) => one.name === name && one.frame === frame)) reads.push({ name, is_lost: isLost, frame });
};

/**
 * A proxy, since a getter would make the field seem to be there.
 * @param {any} value
 * @param {Lost[]} lost
 * @returns {any}
 */
const watched = (value, lost) => {
  if (!value || typeof value !== "object") return value;
  for (const key of Object.keys(value)) value[key] = watched(value[key], lost);
  const own = lost.filter(({ name, beside }) => !(name in value) && beside.every((other) => other in value));
  if (!own.length || Array.isArray(value)) return value;
  return new Proxy(value, {
    get(target, key, receiver) {
      if (typeof key !== "string") return Reflect.get(target, key, receiver);
      if (!(key in target) && own.some(({ name }) => name === key)) note(key, true);
      else if (own.some(({ renamed }) => renamed.includes(key))) note(key, false);
      return Reflect.get(target, key, receiver);
    },
  });
};

/** @param {Lost[]} lost */
const watchFields = (lost) => {
  JSON.parse = new Proxy(JSON.parse, { apply: (parse, self, args) => watched(Reflect.apply(parse, self, args), lost) });
  Response.prototype.json = new Proxy(Response.prototype.json, {
    apply: (json, self, args) => Reflect.apply(json, self, args).then((/** @type {unknown} */ value) => watched(value, lost)),
  });
};

Object.assign(page.__vagusProbe, { watchFields, fieldsRead: () => reads });
