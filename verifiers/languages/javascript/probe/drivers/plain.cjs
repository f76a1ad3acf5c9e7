"use strict";
// Calls into the project with no test runner. tsx loads TypeScript and ES modules as CommonJS,
// whose cache can be emptied.

const { createRequire } = require("module");
const { callAll } = require("../caller.cjs");
const agent = require("../agent.cjs");
const { forget, loadNatively, serve } = require("./common.cjs");

let hooked = false;
let lastMutant = null;

async function load(specifier) {
  if (!hooked) createRequire(`${agent.job.arguments[0]}/`)("tsx/cjs");
  hooked = true;
  return loadNatively(specifier);
}

delete process.env.SWARM_JOB;
process.on("unhandledRejection", () => {});
serve(async (job) => {
  agent.equip(globalThis);
  if (job.changed.length || job.mutant !== lastMutant) forget();
  lastMutant = job.mutant;
  await callAll(agent, { load, reset: forget });
});
