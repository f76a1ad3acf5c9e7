"use strict";
// Wraps jest-circus, whose events reach an environment of any kind through `handleTestEvent`.

const { createRequire } = require("module");
const path = require("path");
const agent = require("../agent.cjs");
const { fromProject } = require("./common.cjs");

const NO_TIMEOUT = 2 ** 30;
const testsOf = new Map();

function circus() {
  let resolver = fromProject;
  for (const name of ["jest", "jest-cli", "jest-config"]) resolver = createRequire(resolver.resolve(name));
  const runner = resolver("jest-circus/runner");
  return runner.default || runner;
}

function* tests(block, titles) {
  for (const child of block.children) {
    if (child.type === "test") yield [child, [...titles, child.name]];
    else yield* tests(child, [...titles, child.name]);
  }
}

module.exports = (globalConfig, config, environment, runtime, file, ...rest) => {
  const ids = new Map();
  const load = (specifier) => {
    const name = specifier.startsWith(".") ? path.join(agent.job.root, specifier) : specifier;
    const isModule = runtime.unstable_shouldLoadAsEsm(name);
    if (!isModule) return runtime.requireModuleOrMock(file, name);
    return runtime.unstable_importModule(name).then((module) => module.namespace);
  };
  const realm = () => ({
    load,
    reset: () => runtime.resetModules(),
    context: environment.getVmContext(),
    expect: environment.global.expect,
  });
  const handlers = {
    run_start(_, state) {
      const body = agent.body(realm());
      for (const [test, titles] of tests(state.rootDescribeBlock, [])) {
        const id = agent.declare(file, titles);
        if (!agent.wants(id)) test.mode = "skip";
        else ids.set(test, id);
        test.fn = agent.screened(id, test.fn);
        if (body) Object.assign(test, { fn: body, failing: false, timeout: NO_TIMEOUT });
      }
      testsOf.set(file, [...ids.values()]);
      agent.loaded();
    },
    test_start({ test }) {
      if (ids.has(test) && agent.wants(ids.get(test))) return agent.start(ids.get(test));
      ids.delete(test);
      test.mode = "skip";
    },
    test_skip: ({ test }) => ids.has(test) && agent.finish(ids.get(test), "skipped"),
    test_todo: (event) => handlers.test_skip(event),
    test_done({ test }) {
      const [error] = test.errors.flat();
      if (ids.has(test)) agent.finish(ids.get(test), test.errors.length ? "failed" : "passed", error);
    },
  };
  const own = environment.handleTestEvent;
  environment.handleTestEvent = (event, state) => {
    if (handlers[event.name]) handlers[event.name](event, state);
    return own && own.call(environment, event, state);
  };
  agent.equip(environment.global);
  agent.load(file);
  return circus()(globalConfig, config, environment, runtime, file, ...rest);
};
module.exports.testsOf = testsOf;
