// Checks types with the project's TypeScript, whose path is the argument. It keeps parsed files and their errors.
// Each request reads the settings and resolves every import anew, so no change can be missed. Nothing is emitted.
"use strict";

const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const overlay = require("./overlay.cjs");
const serve = require("./serve.cjs");

/** @import * as TS from "../../../../../../tests/node/checks/node_modules/typescript" */
/** @type {typeof TS} */
const ts = require(process.argv[2]);

/** Beyond so many parsed files, which take about a gigabyte, the projects that were checked longest ago are dropped. */
const MOST_FILES = 10000;
/** A file that was written this recently may be written again with the same time. */
const RECENT_MILLISECONDS = 3000;

/**
 * @typedef {{project: string, copy: string, differences: string[], config: string, options: string[],
 *   changed: string[], outputs: string[], installedAt: string}} Request
 * @typedef {{stamp: string, format: unknown, source: TS.SourceFile}} Parsed
 * @typedef {{settings: string, files: Map<string, Parsed>, builder?: TS.SemanticDiagnosticsBuilderProgram}} Kept
 */

/** @type {Map<string, Kept>} */
const projects = new Map();

/** @param {string} text */
const hash = (text) => crypto.createHash("sha256").update(text).digest("hex");

/** @param {TS.Diagnostic} diagnostic */
function messageOf({ code, messageText }) {
  return `TS${code}: ${ts.flattenDiagnosticMessageText(messageText, "\n").split("\n")[0]}`;
}

/** @param {TS.Diagnostic} diagnostic */
function asProblem(diagnostic) {
  const place = diagnostic.file?.getLineAndCharacterOfPosition(diagnostic.start ?? 0);
  const position = place && { line: place.line + 1, column: place.character + 1 };
  return { message: messageOf(diagnostic), file: diagnostic.file?.fileName ?? "", ...position };
}

/** @param {TS.Diagnostic} diagnostic */
const isError = (diagnostic) => diagnostic.category === ts.DiagnosticCategory.Error;

/**
 * What is kept of a project, if it was made with the same settings.
 * @param {string} config @param {string} settings @returns {Kept}
 */
function keptFor(config, settings) {
  const earlier = projects.get(config);
  const kept = earlier?.settings === settings ? earlier : { settings, files: new Map() };
  projects.delete(config);
  let count = [...projects.values()].reduce((sum, one) => sum + one.files.size, kept.files.size);
  for (const [name, one] of projects) {
    if (count > MOST_FILES) projects.delete(name);
    count -= one.files.size;
  }
  projects.set(config, kept);
  return kept;
}

/** Empty if it cannot be relied on. @param {string} file */
function stampOf(file) {
  const status = fs.statSync(file, { throwIfNoEntry: false });
  if (!status || Date.now() - status.ctimeMs < RECENT_MILLISECONDS) return "";
  return `${file} ${status.ino} ${status.size} ${status.mtimeMs} ${status.ctimeMs}`;
}

/** @param {TS.CompilerOptions} options @param {ReturnType<typeof overlay>} files @param {Kept} kept @param {string} folder */
function hostFor(options, files, kept, folder) {
  /** @type {TS.CompilerHost["getSourceFile"]} */
  function getSourceFile(name, language) {
    const format = typeof language === "object" ? language.impliedNodeFormat : undefined;
    const stamp = stampOf(files.locate(name));
    const known = kept.files.get(name);
    let source = known?.format === format ? known?.source : undefined;
    if (source && stamp && stamp === known?.stamp) return source;
    const text = files.readFile(name);
    if (text === undefined) return undefined;
    if (source?.text !== text)
      source = Object.assign(ts.createSourceFile(name, text, language), { version: hash(text) });
    kept.files.set(name, { stamp, format, source });
    return source;
  }
  return Object.assign(ts.createCompilerHost(options), files, {
    getSourceFile,
    getCurrentDirectory: () => folder,
    createHash: hash,
    writeFile() {},
    // As an editor does, so that referenced projects need not be built.
    useSourceOfProjectReferenceRedirect: () => true,
    // As tsc does.
    jsDocParsingMode: ts.JSDocParsingMode?.ParseForTypeErrors,
  });
}

/** @param {Request} request */
function check(request) {
  const files = overlay(ts.sys, request);
  const config = path.join(request.project, request.config).replaceAll(path.sep, "/");
  const folder = path.posix.dirname(config);
  /** @type {TS.Diagnostic[]} */
  const unusable = [];
  /** @type {TS.ParseConfigFileHost} */
  const reader = {
    ...files,
    useCaseSensitiveFileNames: ts.sys.useCaseSensitiveFileNames,
    getCurrentDirectory: () => folder,
    onUnRecoverableConfigFileDiagnostic: (diagnostic) => unusable.push(diagnostic),
  };
  const given = { ...ts.parseCommandLine(request.options).options, noEmit: true, emitDeclarationOnly: false };
  const parsed = ts.getParsedCommandLineOfConfigFile(config, given, reader);
  unusable.push(...(parsed ? ts.getConfigFileParsingDiagnostics(parsed) : []));
  if (!parsed || unusable.length) return { failure: `cannot use its settings: ${messageOf(unusable[0])}` };

  const { options, fileNames, projectReferences } = parsed;
  const kept = keptFor(config, JSON.stringify([options, request.installedAt]));
  const host = hostFor(options, files, kept, folder);
  const program = ts.createProgram({ rootNames: fileNames, options, projectReferences, host });
  const read = request.changed.filter((name) => isExamined(program, path.join(request.project, name)));
  const unparsed = program.getSyntacticDiagnostics();
  if (unparsed.length) return { problems: unparsed.map(asProblem), read, has_syntax_error: true };

  const general = [...program.getOptionsDiagnostics(), ...program.getGlobalDiagnostics()].filter(isError);
  if (general.length) return { failure: `cannot use its settings: ${messageOf(general[0])}` };

  const earlier = kept.builder ?? emptyBuilder(options, host);
  kept.builder = undefined; // it is of no use if the next step throws
  const builder = ts.createSemanticDiagnosticsBuilderProgram(program, host, earlier);
  const problems = ts.sortAndDeduplicateDiagnostics(builder.getSemanticDiagnostics().filter(isError)).map(asProblem);
  kept.builder = builder;
  const sources = program.getSourceFiles().map((one) => path.relative(request.project, one.fileName));
  const outputs = request.outputs.filter((output) => sources.some((one) => one.startsWith(path.join(output, "/"))));
  return { problems, read, outputs_read: outputs };
}

/**
 * A builder without a predecessor does not note what each file exports, and so takes the first edit of any file for
 * a change to all that import it.
 * @param {TS.CompilerOptions} options @param {TS.CompilerHost} host
 */
function emptyBuilder(options, host) {
  return ts.createSemanticDiagnosticsBuilderProgram(ts.createProgram({ rootNames: [], options, host }), host);
}

/** A program also holds files whose types it uses, and whose errors it does not report. @param {TS.Program} program @param {string} name */
function isExamined(program, name) {
  /** @type {any} */
  const [source, internals] = [program.getSourceFile(name), program];
  const options = program.getCompilerOptions();
  if (!source || internals.isSourceOfProjectReferenceRedirect?.(source.fileName)) return false;
  if (source.isDeclarationFile && options.skipLibCheck) return false;
  return source.checkJsDirective?.enabled ?? (!/\.[cm]?jsx?$/.test(name) || Boolean(options.checkJs));
}

serve(check);
