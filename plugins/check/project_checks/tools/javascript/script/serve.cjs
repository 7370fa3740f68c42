// Answers each line of the input, which is a request in JSON, with one line.
"use strict";

const readline = require("node:readline");

/** @param {(request: any) => object | Promise<object>} answer */
module.exports = async function serve(answer) {
  const write = process.stdout.write.bind(process.stdout);
  // What a plugin or a config file prints must not pass for an answer.
  process.stdout.write = process.stderr.write.bind(process.stderr);
  for await (const line of readline.createInterface({ input: process.stdin })) {
    let reply;
    try {
      reply = await answer(JSON.parse(line));
    } catch (error) {
      const said = String(error instanceof Error ? error.message : error).trim();
      reply = { failure: `failed: ${said.split("\n")[0].slice(0, 300)}` };
    }
    write(`${JSON.stringify(reply)}\n`);
  }
  process.exit();
};
