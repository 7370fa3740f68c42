// Loaded before a tool that runs the project's own code, so that it leaves the tree alone.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const url = require("node:url");

// Vite bundles its config into a file beside it, or in node_modules/.vite-temp, and imports that. No option moves the
// file, and the other ways to load a config cannot load every one. The bundle's own imports are absolute.
const BUNDLE = /\.timestamp-\d+-[0-9a-f]*(?:\.mjs)?$/;
const cache = process.env.VAGUS_CACHE ?? "";

/** @param {any} owner @param {string} name @param {(file: string) => string} move */
function redirect(owner, name, move) {
  const original = owner[name];
  owner[name] = (/** @type {unknown} */ file, /** @type {unknown[]} */ ...rest) =>
    original(typeof file === "string" ? move(file) : file, ...rest);
}

/** @param {string} file */
const bundleInCache = (file) => (BUNDLE.test(file) ? path.join(cache, path.basename(file)) : file);

fs.mkdirSync(cache, { recursive: true });
redirect(fs.promises, "mkdir", (folder) => (path.basename(folder) === ".vite-temp" ? cache : folder));
redirect(fs.promises, "writeFile", bundleInCache);
redirect(fs, "unlink", bundleInCache);
redirect(url, "pathToFileURL", bundleInCache);
require("node:module").syncBuiltinESMExports();
