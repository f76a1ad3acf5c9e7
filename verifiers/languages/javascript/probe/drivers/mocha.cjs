"use strict";
// Runs Mocha's own command line once, with its loading and its reporter in our hands. If the tests
// are CommonJS, which can be loaded again, the process then stays for the jobs that may be quick.

const childProcess = require("child_process");
const { readFileSync } = require("fs");
const path = require("path");
const { types } = require("util");
const agent = require("../agent.cjs");
const { forget, fromProject, loadNatively, serve } = require("./common.cjs");

// A file without this may set up hooks or globals for the others, and so is always loaded.
const DECLARES_TESTS = /\b(describe|context|suite|it|specify|test)\s*[.(]/;
const home = path.dirname(fromProject.resolve("mocha/package.json"));
const ids = new Map();

function* tests(suite) {
  yield* suite.tests;
  for (const inner of suite.suites) yield* tests(inner);
}

function prune(suite) {
  suite.tests = suite.tests.filter((test) => ids.has(test));
  suite.suites = suite.suites.filter(prune);
  return suite.tests.length + suite.suites.length > 0;
}

function Reporter(runner) {
  const finish = (status) => (test, error) => ids.has(test) && agent.finish(ids.get(test), status, error);
  runner.on("test", (test) => {
    if (agent.wants(ids.get(test))) return agent.start(ids.get(test));
    ids.delete(test);
    runner.abort();
  });
  runner.on("pass", finish("passed")).on("pending", finish("skipped"));
  runner.on("fail", (failed, error) => {
    if (failed.type === "test") return finish("failed")(failed, error);
    const group = [...tests(failed.parent || runner.suite)];
    agent.failGroup(group.map((test) => ids.get(test)), error);
  });
}

function choose(suite, realm) {
  const body = agent.body(realm);
  ids.clear();
  for (const test of tests(suite)) {
    const id = agent.declare(test.file, test.titlePath());
    if (agent.wants(id)) ids.set(test, id);
    test.fn = agent.screened(id, test.fn);
    if (body && test.fn) Object.assign(test, { fn: body, async: 0, sync: true }).timeout(0);
  }
  agent.loaded({ sharesModules: true });
  if (suite.hasOnly()) {
    suite.filterOnly();
    const kept = new Set(tests(suite));
    for (const [test, id] of ids) if (!kept.has(test)) agent.finish(id, "skipped");
  }
  prune(suite);
}

function takeOver(Mocha) {
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
  let everyFile, kept, reusable;

  async function load(mocha, loadOne) {
    const { files } = agent.job;
    for (const file of everyFile) {
      if (files && !files.includes(agent.relative(file)) && DECLARES_TESTS.test(readFileSync(file, "utf8"))) continue;
      mocha.files = [file];
      agent.load(file);
      try {
        await loadOne();
      } catch (error) {
        agent.broken(file, error);
      }
      reusable = reusable && file in require.cache && !types.isModuleNamespaceObject(require.cache[file].exports);
    }
    mocha.lazyLoadFiles(true);
  }

  function perform(mocha) {
    const realm = { load: loadNatively, reset: reusable && (() => forget(kept)) };
    // With --delay, tests are declared up to the moment that the project calls `run`.
    if (mocha.options.delay) mocha.suite.once("run", () => choose(mocha.suite, realm));
    else choose(mocha.suite, realm);
    Object.assign(mocha.options, { forbidOnly: false, forbidPending: false });
    mocha._reporter = Reporter;
    return new Promise((resolve) => run.call(mocha, resolve));
  }

  Mocha.prototype.loadFilesAsync = function (...options) {
    everyFile = this.files.map((file) => path.resolve(file));
    kept = new Set(Object.keys(require.cache));
    agent.emit({ kept: [...kept].filter((file) => !file.includes("/node_modules/")).map((file) => agent.relative(file)) });
    reusable = agent.job.quick && require.main === module;
    return load(this, () => loadFilesAsync.apply(this, options));
  };

  Mocha.prototype.run = async function (done) {
    await perform(this);
    if (!reusable) {
      agent.emit({ finished: true });
      return done(0);
    }
    let [last, isFirst] = [this, true];
    serve(async () => {
      if (isFirst) return (isFirst = false);
      last.dispose();
      forget(kept);
      agent.equip(globalThis);
      const mocha = (last = new Mocha(this.options));
      await load(mocha, () => loadFiles.call(mocha));
      await perform(mocha);
    });
  };
}

// Mocha's launcher starts Node again when .mocharc has options for it. We come along.
childProcess.spawn = new Proxy(childProcess.spawn, {
  apply(spawn, self, [program, words, ...rest]) {
    const again = Array.isArray(words) && words.some((word) => String(word).startsWith(path.join(home, "lib")));
    return spawn.call(self, program, again ? ["--require", __filename, ...words] : words, ...rest);
  },
});

if (require("worker_threads").isMainThread) {
  const exported = require(home);
  agent.begin();
  takeOver(exported.default || exported);
  agent.equip(globalThis);
}
if (require.main === module) {
  const launcher = path.join(home, require(path.join(home, "package.json")).bin.mocha);
  process.argv = [process.execPath, launcher, ...agent.job.arguments, "--no-parallel", "--no-bail", "--exit"];
  import(launcher);
}
