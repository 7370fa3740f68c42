// The project's files as TypeScript reads them, with those that differ taken from a copy.
"use strict";

const path = require("node:path");

const IN_PACKAGE = /^(.*\/node_modules\/(?:@[^/]+\/)?[^/]+)(\/.*)?$/;

/** @param {string} name */
const slashed = (name) => name.replaceAll(path.sep, "/");

/**
 * @param {typeof import("../../../../../../tests/node/checks/node_modules/typescript").sys} sys
 * @param {{project: string, copy: string, differences: string[]}} request
 */
module.exports = function overlay(sys, request) {
  const [project, copy] = [slashed(request.project), slashed(request.copy)];
  const differing = new Set(request.differences.map((name) => `${project}/${name}`));
  const realpath = sys.realpath ?? ((/** @type {string} */ name) => name);
  /** @type {Map<string, string>} */
  const packages = new Map();

  /** @param {string} name */
  const inCopy = (name) => (`${name}/`.startsWith(`${project}/`) ? copy + name.slice(project.length) : name);

  /** A workspace's packages are also reached through links in node_modules. @param {string} name */
  function unlinked(name) {
    const found = differing.size ? IN_PACKAGE.exec(name) : null;
    if (!found) return name;
    if (!packages.has(found[1])) packages.set(found[1], slashed(realpath(found[1])));
    return packages.get(found[1]) + (found[2] ?? "");
  }

  /** The file that is really read. @param {string} name */
  const locate = (name) => (differing.has(unlinked(name)) ? inCopy(unlinked(name)) : name);
  const present = [...differing].filter((name) => sys.fileExists(inCopy(name)));

  return {
    locate,
    /** @param {string} name */
    fileExists: (name) => sys.fileExists(locate(name)),
    /** @param {string} name */
    readFile: (name) => sys.readFile(locate(name)),
    /** @param {string} name */
    realpath: (name) => realpath(unlinked(name)),
    /** @param {string} name */
    directoryExists(name) {
      return sys.directoryExists(name) || present.some((file) => file.startsWith(path.posix.join(unlinked(name), "/")));
    },
    /** @type {typeof sys.readDirectory} */
    readDirectory(folder, extensions, exclude, include, depth) {
      const live = sys.readDirectory(folder, extensions, exclude, include, depth);
      if (!differing.size) return live;
      const copied = sys.readDirectory(inCopy(folder), extensions, exclude?.map(inCopy), include?.map(inCopy), depth);
      const earlier = copied.map((name) => project + name.slice(copy.length)).filter((name) => differing.has(name));
      // In the same order, since the order of the files can change that of a union's members in a message.
      const kept = live.filter((name) => !differing.has(name) || earlier.includes(name));
      return [...new Set([...kept, ...earlier])];
    },
  };
};
