// Makes Vite load a workspace package's sources in place of its outdated build: src/index.ts for dist/index.mjs.
import fs from "node:fs";
import path from "node:path";

/** @typedef {{output: string, source: string}} Build */

/** @type {{root: string, project: string, builds: Build[]}} */
const { root, project, builds } = JSON.parse(process.env.VAGUS_OUTDATED ?? "");
const ENDINGS = [".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs"];
const FORMAT_FOLDER = /^(?:esm?|cjs|mjs|src)[\\/]/;

/** Those that were loaded all the same. @type {Set<Build>} */
export const buildsRead = new Set();

/** @param {string} file */
function sourceOf(file) {
  for (const build of builds) {
    // In a copy, the build may be a link to the project's.
    const outputs = [root, project].map((top) => path.join(top, build.output, "/"));
    const output = outputs.find((one) => path.normalize(file).startsWith(one));
    if (!output) continue;
    const stem = file
      .slice(output.length)
      .replace(FORMAT_FOLDER, "")
      .replace(/\.[cm]?js$/, "");
    const source = ENDINGS.map((ending) => path.join(root, build.source, stem + ending)).find(fs.existsSync);
    if (source) return source.replaceAll(path.sep, "/");
    buildsRead.add(build);
  }
  return file;
}

/** No plugin can be added from the command line, so this wraps what asks the plugins. @param {any} server */
export function preferSources(server) {
  if (!builds.length) return;
  for (const { pluginContainer } of Object.values(server.environments ?? { server })) {
    const resolve = pluginContainer.resolveId.bind(pluginContainer);
    pluginContainer.resolveId = async (/** @type {unknown[]} */ ...request) => {
      const found = await resolve(...request);
      return found && { ...found, id: sourceOf(found.id) };
    };
  }
}
