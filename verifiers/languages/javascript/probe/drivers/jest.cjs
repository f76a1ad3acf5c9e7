"use strict";

const { createRequire } = require("module");
const path = require("path");
const { fromProject, serve } = require("./common.cjs");

// The options come after the project's own, and so win.
const OPTIONS = ["--runInBand", "--ci", "--coverage=false", "--watchman=false", "--silent"];

serve(async (job) => {
  const { run } = createRequire(fromProject.resolve("jest/package.json"))("jest-cli");
  const chosen = job.files ? [...job.files.map((file) => path.join(job.root, file)), "--runTestsByPath"] : [];
  process.removeAllListeners("exit");
  await run([
    ...chosen,
    ...job.arguments,
    ...OPTIONS,
    ...["--bail=0", "--forceExit=false", "--passWithNoTests"],
    `--testRunner=${path.join(__dirname, "jest-runner.cjs")}`,
    `--reporters=${path.join(__dirname, "jest-reporter.cjs")}`,
  ]);
});
