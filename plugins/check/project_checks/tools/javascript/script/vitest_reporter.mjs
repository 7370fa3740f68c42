// Writes each test's outcome into vagus's cache, and keeps Vitest to the files that were asked for.
import fs from "node:fs";
import path from "node:path";
import { buildsRead, preferSources } from "./vite_sources.mjs";

/** @typedef {{name: string, error?: string, line?: number}} Outcome */

const cache = process.env.VAGUS_CACHE ?? "";
/** Only under CI is it an error that a snapshot is not needed any more. */
const OBSOLETE_SNAPSHOT = /^Obsolete snapshots found/;

/** A person's run would write the snapshot, and pass. @param {any} error */
function isNewSnapshot(error) {
  return /^Snapshot .* mismatched/.test(error.message) && [undefined, "undefined", ""].includes(error.expected);
}

/** @param {any} task @returns {any[]} */
const withDescendants = (task) => [task, ...(task.tasks ?? []).flatMap(withDescendants)];

/** Without the file's. @param {any} task @returns {string[]} */
const namesOf = (task) => (!task || "filepath" in task ? [] : [...namesOf(task.suite), task.name]);

/** @param {any} project @param {(file: string) => boolean} isWanted */
function keepFiles(project, isWanted) {
  const glob = project.globTestFiles.bind(project);
  project.globTestFiles = async (/** @type {string[]} */ filters) => {
    const found = await glob(filters); // a list, before Vitest 2.1
    return Array.isArray(found) ? found.filter(isWanted) : { ...found, testFiles: found.testFiles.filter(isWanted) };
  };
}

export default class Reporter {
  /** Each stack as it is in the source. Of errors that are alike, Vitest maps only the first. @type {Map<string, any[]>} */
  mapped = new Map();

  /** @param {any} vitest */
  onInit(vitest) {
    // A filter also matches every path that contains it.
    const wanted = new Set(process.argv.map((word) => path.resolve(word)));
    for (const project of vitest.projects) {
      keepFiles(project, (file) => wanted.has(path.resolve(file)));
      if (project.config.experimental?.fsModuleCache) project.config.experimental.fsModuleCache = false;
      preferSources(project.vite ?? project.server);
      const { enabled, provider } = project.config.browser ?? {};
      if (enabled && (provider?.name ?? provider) !== "playwright") {
        keepFiles(project, () => false); // the others open a window, or download a driver
      } else if (enabled) {
        Object.assign(project.config.browser, { headless: true, ui: false, screenshotFailures: false });
        (project.vite ?? project.server).config.cacheDir = path.join(
          cache,
          "vite",
          encodeURIComponent(project.name ?? ""),
        );
      }
    }
  }

  /** Since Vitest 3. @param {any[]} modules @param {any[]} unhandled */
  onTestRunEnd(modules, unhandled) {
    const files = modules.map((one) => one.task);
    this.onFinished(files, unhandled);
  }

  /** @param {any[]} files @param {any[]} unhandled */
  onFinished(files = [], unhandled = []) {
    // By then the other reporter has mapped the stacks.
    process.once("exit", () =>
      fs.writeFileSync(path.join(cache, "report.json"), JSON.stringify(this.report(files, unhandled))),
    );
  }

  /** @param {any[]} files @param {any[]} unhandled */
  report(files, unhandled) {
    for (const error of files.flatMap(withDescendants).flatMap((task) => task.result?.errors ?? [])) {
      if (error.stacks?.length) this.mapped.set(error.stack, error.stacks);
    }
    /** @type {Record<string, Outcome[]>} */
    const outcomes = {};
    for (const file of files) {
      (outcomes[file.filepath] ??= []).push(...withDescendants(file).flatMap((task) => this.outcomesOf(task)));
    }
    for (const error of unhandled) {
      const own = outcomes[path.resolve(error.VITEST_TEST_PATH ?? "").replaceAll(path.sep, "/")];
      if (!own)
        return { files: {}, failure: `failed: ${String(error.cause?.message ?? error.message).split("\n")[0]}` };
      own.push({ name: "", error: this.printed(error) });
    }
    const unfinished = files.find((file) => ["run", "queued"].includes(file.result?.state));
    return {
      files: outcomes,
      builds_read: [...buildsRead],
      failure: unfinished ? `did not finish ${unfinished.name}` : "",
    };
  }

  /** @param {any} task @returns {Outcome[]} */
  outcomesOf(task) {
    const name = namesOf(task).filter(Boolean).join(" > ");
    if (task.result?.state === "pass") return task.tasks ? [] : [{ name }];
    /** @type {any[]} */
    const errors = task.result?.state === "fail" ? (task.result.errors ?? []) : [];
    const error = errors.find((one) => !isNewSnapshot(one) && !OBSOLETE_SNAPSHOT.test(one.message));
    return error ? [{ name, error: this.printed(error), line: task.location?.line }] : [];
  }

  /** @param {any} error */
  printed(error) {
    /** @type {any[] | undefined} */
    const frames = error.stacks?.length ? error.stacks : this.mapped.get(error.stack);
    const stack = frames?.map(
      ({ method, file, line, column }) => `    at ${method || "<anonymous>"} (${file}:${line}:${column})`,
    );
    const unmapped = String(error.stack ?? "")
      .split("\n")
      .filter((line) => /^\s+at /.test(line));
    const uncompiled = error.id && error.loc ? [`    at ${error.id}:${error.loc.line}:${error.loc.column}`] : [];
    return [`${error.name ?? "Error"}: ${error.message}`, error.diff ?? "", ...uncompiled, ...(stack ?? unmapped)].join(
      "\n",
    );
  }
}
