// Turns whatever was thrown or logged into text, in bounded time.

const DEPTH = 4;
const ITEMS = 12;

/**
 * By shape, since an error from another frame is no instance of this one's Error.
 * @param {any} value
 * @returns {value is Error}
 */
export const isError = (value) => value instanceof Error || (typeof value?.stack === "string" && "message" in value);

/**
 * An error's message, followed by its causes.
 * @param {any} error
 * @returns {string}
 */
export const explain = (error, depth = DEPTH) => {
  const cause = error.cause ?? error.errors;
  return error.message + (cause && depth ? ` (caused by ${readable(cause, depth - 1)})` : "");
};

/**
 * @param {any} value
 * @param {{left: number}} budget how many more values may be shown, however they are nested
 * @returns {string}
 */
export const readable = (value, depth = DEPTH, budget = { left: 100 }) => {
  if (isError(value)) return `${value.name}: ${explain(value, depth)}`;
  if (typeof value !== "object" || !value || value instanceof Date || value instanceof URL) return String(value);
  if (value instanceof Node) return `<${value.nodeName.toLowerCase()}>`;
  if (value instanceof Event) return `${value.type} event`;
  if (value instanceof Response) return `Response ${value.status}`;
  if (!depth || budget.left < 0) return "…";
  const list = Symbol.iterator in value;
  const parts = [];
  for (const item of list ? value : Object.keys(value)) {
    if (parts.length === ITEMS) {
      parts.push("…");
      break;
    }
    const inner = list ? item : value[item];
    budget.left--;
    parts.push((list ? "" : `${item}: `) + (typeof inner === "string" ? `"${inner}"` : readable(inner, depth - 1, budget)));
  }
  return list ? `[${parts.join(", ")}]` : `{${parts.join(", ")}}`;
};

/**
 * What the console would print for these arguments.
 * @param {any[]} args
 */
export const formatLog = ([first, ...rest]) => {
  /** @param {string} mark */
  const fill = (mark) => {
    if (mark === "%%") return "%";
    if (!rest.length) return mark;
    const value = rest.shift();
    return mark === "%c" ? "" : readable(/[di]/.test(mark) ? parseInt(value) : value);
  };
  const head = typeof first === "string" && rest.length ? first.replace(/%[sdifoOc%]/g, fill) : first;
  return [head, ...rest].map((value) => readable(value)).join(" ");
};
