"use strict";
// Kills the easy mutants by running a test's body again and again, which saves a job for each.
// The body must pass, fail with the mutant, and then do both once more. Hooks are not repeated, so
// whatever is less clear is left to a job of its own.

const { setTimeout, clearTimeout } = require("timers");

const WAIT_MS = 1000;

/** `agent.job.trials` has the tests to try for each mutant's switch. */
async function screen(agent, test, body) {
  const { trials } = agent.job;
  const statusWith = (mutant) => {
    let timer;
    Object.assign(agent.stryker, { activeMutant: mutant, hitCount: 0 });
    const late = new Promise((resolve) => (timer = setTimeout(resolve, WAIT_MS, "late")));
    const ended = (async () => body())().then(() => "passed", () => "failed");
    return Promise.race([ended, late]).finally(() => {
      clearTimeout(timer);
      agent.stryker.activeMutant = undefined;
    });
  };
  for (const mutant of Object.keys(trials).filter((one) => trials[one].includes(test))) {
    if ((await statusWith()) !== "passed") return;
    const first = await statusWith(mutant);
    if (first === "late") return;
    if (first === "passed") continue;
    // Two passes in a row, since a body that flips some state fails every other time by itself.
    for (const [active, wanted] of [[undefined, "passed"], [undefined, "passed"], [mutant, "failed"]]) {
      if ((await statusWith(active)) !== wanted) return;
    }
    agent.emit({ killed: mutant, killer: test });
    delete trials[mutant];
  }
}

module.exports = { screen };
