"use strict";
// Takes the place of Jest's reporters, and hears of the files that fail outside any test.

const agent = require("../agent.cjs");
const { testsOf } = require("./jest-runner.cjs");

module.exports = class {
  onTestResult(_, { testFilePath, testExecError, failureMessage }) {
    const tests = testsOf.get(testFilePath) || [];
    testsOf.delete(testFilePath);
    if (testExecError && tests.length) agent.failGroup(tests, testExecError);
    else if (testExecError && !/at least one test/.test(testExecError.message)) {
      agent.broken(testFilePath, testExecError.message || failureMessage);
    }
  }
};
