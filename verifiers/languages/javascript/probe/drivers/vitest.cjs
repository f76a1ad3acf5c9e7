"use strict";
// One Vitest server serves many jobs, and keeps what it has transformed.

const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const agent = require("../agent.cjs");
const { serve } = require("./common.cjs");

// From here, `import "vitest"` finds the project's own, and Vite leaves the files as they are.
const FOLDER = path.resolve("node_modules/.swarm");
const RUNNER = path.join(FOLDER, "runner.mjs");
let server = null;

async function start(job) {
  fs.mkdirSync(FOLDER, { recursive: true });
  const source = fs.readFileSync(path.join(__dirname, "vitest-runner.mjs"), "utf8");
  fs.writeFileSync(RUNNER, source.replace("../agent.cjs", require.resolve("../agent.cjs")));
  fs.writeFileSync(path.join(FOLDER, "node.mjs"), 'export * from "vitest/node";');
  Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV || "test" });
  const { createVitest, parseCLI } = await import(pathToFileURL(path.join(FOLDER, "node.mjs")));
  const { filter, options } = parseCLI(["vitest", ...job.arguments]);
  const vitest = await createVitest("test", {
    ...options,
    ...{ run: true, watch: false, ui: false, update: false, bail: 0, silent: true, reporters: [{}] },
    ...{ fileParallelism: false, coverage: { enabled: false }, typecheck: { enabled: false } },
  });
  for (const { config } of [vitest, ...vitest.projects]) {
    config.runner = RUNNER;
    config.typecheck.enabled = false;
    // A snapshot that is written as it is first needed would pass whatever it holds.
    config.snapshotOptions.updateSnapshot = "none";
  }
  const glob = vitest.globTestSpecifications || vitest.globTestFiles;
  return { vitest, specifications: await glob.call(vitest, filter) };
}

function fileOf(specification) {
  return agent.relative(specification.moduleId || specification[1]);
}

function* testsOf(task) {
  if (task.meta && task.meta.swarm) yield task.meta.swarm;
  for (const child of task.tasks || []) yield* testsOf(child);
}

/** An error that no test caught fails the run, as it does for Vitest itself. */
function reportStrayErrors(vitest) {
  for (const error of vitest.state.getUnhandledErrors()) {
    const file = vitest.state.getFiles().find(({ filepath }) => filepath === error.VITEST_TEST_PATH);
    const tests = file ? [...testsOf(file)] : [];
    for (const test of tests) agent.reported.add(test);
    if (!file) throw error;
    if (!vitest.config.dangerouslyIgnoreUnhandledErrors) agent.failGroup(tests, error);
  }
  vitest.state.clearErrors();
}

serve(async (job) => {
  if (server && job.changed.length && !server.vitest.invalidateFile) {
    await server.vitest.close();
    server = null;
  }
  for (const file of server ? job.changed : []) server.vitest.invalidateFile(file);
  server = server || (await start(job));
  const { vitest, specifications } = server;
  const chosen = specifications.filter((one) => !job.files || job.files.includes(fileOf(one)));
  if (chosen.length) await (vitest.runTestSpecifications || vitest.runFiles).call(vitest, chosen, false);
  reportStrayErrors(vitest);
});
