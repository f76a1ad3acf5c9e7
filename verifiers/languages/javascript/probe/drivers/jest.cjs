"use strict";

const { createRequire } = require("module");
const path = require("path");
const agent = require("../agent.cjs");
const { fromProject, serve } = require("./common.cjs");

// The options come after the project's own, and so win.
const OPTIONS = ["--runInBand", "--ci", "--coverage=false", "--watchman=false", "--silent"];

// ts-jest checks types, which a mutant need not satisfy, and which take most of its time.
try {
  const { prototype } = fromProject("ts-jest/dist/legacy/config/config-set").ConfigSet;
  prototype.shouldReportDiagnostics = new Proxy(prototype.shouldReportDiagnostics, {
    apply: (...call) => !agent.job.quick && Reflect.apply(...call),
  });
} catch {
  // The project has no ts-jest.
}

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
