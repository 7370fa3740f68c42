// For node:test: each test's outcome as a line of JSON.

/** These only follow from another failure. */
const EFFECTS = ["subtestsFailed", "cancelledByParent"];

/** @param {any} error */
function printed(error) {
  const cause = error?.cause ?? error;
  return typeof cause?.stack === "string" ? cause.stack : String(cause);
}

/** @param {AsyncIterable<{type: string, data: any}>} events */
export default async function* report(events) {
  for await (const { type, data } of events) {
    if (!["test:pass", "test:fail"].includes(type) || data.skip || data.todo) continue;
    const { error, type: kind } = data.details;
    if (type === "test:pass" && kind !== "suite") {
      yield `${JSON.stringify({ name: data.name })}\n`;
    } else if (type === "test:fail" && !EFFECTS.includes(error?.failureType)) {
      yield `${JSON.stringify({ name: data.name, error: printed(error), line: data.line })}\n`;
    }
  }
}
