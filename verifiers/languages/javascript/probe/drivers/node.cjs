"use strict";
// Loaded ahead of one file of node:test. That runner has no hooks, but each of its tests is an
// asynchronous resource, which leads to the class of them all.

const { createHook } = require("async_hooks");
const { isMainThread } = require("worker_threads");

function takeOver(agent, Test, file) {
  const { run, postRun } = Test;
  const ids = new WeakMap();
  const kind = (test) => test.constructor.name;
  // A subtest exists only while its parent runs, and its failure is its parent's.
  const inSuites = (test) => !test.parent.parent || (kind(test.parent) === "Suite" && inSuites(test.parent));
  const titles = (test) => (test.parent ? [...titles(test.parent), test.name] : []);
  const idOf = (test) => {
    if (kind(test) !== "Test" || !test.parent || !inSuites(test)) return null;
    if (!ids.has(test)) ids.set(test, agent.declare(file, titles(test)));
    return ids.get(test);
  };
  const unwanted = new WeakSet();

  // The runner starts the next test from inside `postRun` of the last.
  const closing = [];
  const close = () => closing.splice(0).forEach(report);

  Test.run = function (...values) {
    close();
    const id = idOf(this);
    if (id && agent.wants(id)) {
      const body = this.skipped ? null : agent.body({ load: require("./common.cjs").loadNatively });
      this.fn = agent.screened(id, this.fn);
      if (body) Object.assign(this, { fn: body, timeout: null });
      agent.start(id);
    } else if (id || (kind(this) === "TestHook" && agent.job.mode === "collect")) {
      unwanted.add(this);
      Object.assign(this, { fn() {}, skipped: Boolean(id) });
    }
    return run.apply(this, values);
  };

  Test.postRun = function (...values) {
    if (idOf(this) || kind(this) === "Suite") closing.push(this);
    const answer = postRun.apply(this, values);
    if (closing.includes(this)) close();
    return answer;
  };

  function report(test) {
    const id = idOf(test);
    const error = test.error && (test.error.cause || test.error);
    if (id && (agent.wanted.has(id) || agent.job.anyTest) && !unwanted.has(test) && !agent.reported.has(id)) {
      const status = test.skipped || test.isTodo ? "skipped" : test.passed ? "passed" : "failed";
      agent.finish(id, status, firstCause(test) || error);
    } else if (!id && error && test.error.failureType !== "subtestsFailed") {
      if (agent.job.mode === "collect") agent.broken(file, error);
      else agent.failGroup(test.subtests.map(idOf), error);
    }
  }
}

function firstCause(test) {
  const failed = test.subtests.find((inner) => inner.error);
  return failed && (firstCause(failed) || failed.error.cause || failed.error);
}

// A test that forks Node passes our option on, but not the job.
if (isMainThread && process.env.SWARM_JOB) {
  const agent = require("../agent.cjs");
  const file = process.argv[1];
  delete process.env.SWARM_JOB;
  agent.begin();
  agent.equip(globalThis);
  agent.load(file);
  const hook = createHook({
    init(_, type, __, resource) {
      if (type !== "Test") return;
      hook.disable();
      takeOver(agent, Object.getPrototypeOf(resource), file);
    },
  }).enable();
  // A test that waits for nothing is cancelled when the loop runs dry, and `beforeExit` says so.
  let ranDry = false;
  process.on("beforeExit", () => (ranDry = true));
  process.on("uncaughtExceptionMonitor", (error) => agent.running.size || agent.reported.size || agent.broken(file, error));
  process.on("exit", () => {
    if (ranDry) agent.emit({ finished: true });
  });
}
