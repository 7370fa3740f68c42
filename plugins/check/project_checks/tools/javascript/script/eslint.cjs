// Lints files with the project's ESLint, whose folder is the argument. It fixes nothing, and keeps no cache on disk.
"use strict";

const fs = require("node:fs");
const inspector = require("node:inspector");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const serve = require("./serve.cjs");

const STYLE_RULE =
  /^(?:prettier|@stylistic|stylistic|style|format|simple-import-sort|perfectionist)\/|(?:^|\/)sort-|[/-]order(?:ing)?$|\/newline-after-import$/;
/** These keep what they have read of other files. */
const RULE_ACROSS_FILES =
  /^(?:import(?:-x)?|n|node)\/(?:no-(?:unresolved|cycle|missing|extraneous|unused|named-as|deprecated)|named|default|namespace|export$)|^@nx\/|tailwind/;
/** typescript-eslint says this of a file that no tsconfig has. */
const OUTSIDE_PROJECT = /was not found by the project service|parserOptions\.project/;
/** Config files often read these. */
const READ_BY_CONFIGS = [".gitignore", ".prettierignore", "package.json", "tsconfig.json"];

const startedAt = Date.now() - process.uptime() * 1000;
/** The project's own files that this process has loaded. @type {Set<string>} */
const loaded = new Set();
/** @type {string | undefined} */
let installedAt;
let isSpent = false;

/** Only the debugger knows of ES modules too. */
function noteLoaded() {
  const session = new inspector.Session();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url } }) => {
    const file = url.startsWith("file:") ? fileURLToPath(url) : url;
    if (path.isAbsolute(file) && !file.includes("node_modules") && fs.existsSync(file)) loaded.add(file);
  });
  session.post("Debugger.enable");
  session.disconnect();
  for (const name of READ_BY_CONFIGS.filter((one) => fs.existsSync(one))) loaded.add(name);
}

/** @param {string} file */
function hasChanged(file) {
  return (fs.statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? Infinity) >= startedAt;
}

/** As its command line would choose between flat and legacy settings. @param {Record<string, any>} options */
async function newLinter(options) {
  const library = require(process.argv[2]);
  let Linter = (await library.loadESLint?.()) ?? library.ESLint;
  if (Linter.configType === "flat" && !options.overrideConfigFile && !(await new Linter().findConfigFile())) {
    Linter = await library.loadESLint({ useFlatConfig: false }); // as `next lint` does
  }
  const isFlat = Linter.configType === "flat";
  if (isFlat || !options.ignorePatterns) return { linter: new Linter(options), isFlat };
  const { ignorePatterns, ...others } = options;
  return { linter: new Linter({ ...others, overrideConfig: { ignorePatterns } }), isFlat };
}

/** @param {any} config */
function readsOtherFiles(config) {
  const parsing = config.languageOptions?.parserOptions ?? config.parserOptions ?? {};
  if (parsing.project || parsing.projectService || parsing.programs || parsing.EXPERIMENTAL_useProjectService)
    return true;
  const errors = Object.entries(config.rules ?? {}).filter(([, setting]) => [2, "error"].includes([setting].flat()[0]));
  return errors.some(([rule]) => RULE_ACROSS_FILES.test(rule));
}

/** In the words of ESLint's own output. @param {any} message @param {string} file */
function asProblem({ message, ruleId, line, column }, file) {
  const text = `${message.split("\n")[0].replace(/([^ ])\.$/, "$1")} ${ruleId ?? ""}`;
  return { message: text.trim().replace(/\s+/g, " "), file, line, column };
}

/** @param {{root: string, files: string[], options: Record<string, any>, installedAt: string}} request */
async function lint(request) {
  installedAt ??= request.installedAt;
  if (isSpent || installedAt !== request.installedAt || [...loaded].some(hasChanged)) return { is_outdated: true };
  isSpent = true; // unless it gets to the end
  const { linter, isFlat } = await newLinter(request.options);
  /** @type {Record<string, object>} */
  const files = {};
  let hasReadOthers = false;
  for (const name of request.files) {
    const file = path.join(request.root, name);
    if (await linter.isPathIgnored(file)) continue;
    const config = await linter.calculateConfigForFile(file);
    // Legacy settings do not say which files they are for.
    if (!isFlat && !config.parser && !/\.[cm]?jsx?$/.test(file)) continue;
    hasReadOthers ||= readsOtherFiles(config);
    const results = await linter.lintText(fs.readFileSync(file, "utf8"), { filePath: file });
    /** @type {any[]} */
    const errors = results[0]?.messages.filter((/** @type {any} */ one) => one.severity === 2);
    if (!errors || errors.some((one) => one.fatal && OUTSIDE_PROJECT.test(one.message))) continue;
    const rules = linter.getRulesMetaForResults?.(results) ?? {};
    const faults = errors.filter(({ ruleId }) => rules[ruleId]?.type !== "layout" && !STYLE_RULE.test(ruleId ?? ""));
    files[name] = {
      problems: faults.map((one) => asProblem(one, name)),
      has_syntax_error: errors.some((one) => one.fatal),
    };
  }
  isSpent = hasReadOthers;
  if (!isSpent) noteLoaded();
  return { files, is_spent: isSpent };
}

serve(lint);
