"use strict";
// Runs beside the tests. Each driver tells it what its runner does, in terms that all runners share.

const assert = require("assert");
const childProcess = require("child_process");
const { openSync, closeSync, existsSync, readFileSync, writeSync } = require("fs");
const { syncBuiltinESMExports } = require("module");
const path = require("path");
const { stripVTControlCharacters } = require("util");

// Tests replace clocks and JSON, so these are taken before any test is loaded.
const [now, stringify, cpuUsage, JOB] = [Date.now, JSON.stringify, process.cpuUsage, process.env.SWARM_JOB];
const OTHER_PROCESS = 0;
const MESSAGE_CHARACTERS = 4000;
// Stryker's switch throws once a mutant has run this often, which ends most endless loops early.
const HIT_LIMIT = 2e7;

class Agent {
  /** Take up the current job. */
  begin() {
    if (this.descriptor) closeSync(this.descriptor);
    this.job = JSON.parse(readFileSync(JOB, "utf8"));
    this.descriptor = openSync(this.job.events, "a");
    this.wanted = new Set(this.job.tests);
    this.declared = new Map();
    this.running = new Map();
    this.reported = new Set();
    // What each file reaches outside any test counts for all of its tests.
    this.ambient = new Map();
    // So does what set-up files reach before any test file is loaded.
    this.reach = this.early = new Set();
    this.stopped = false;
    this.announceMutant(process.env);
    if (this.job.mode === "call") require("./caller.cjs");
    this.recorder = this.job.mode === "record" ? new (require("./recorder.cjs").Recorder)(this) : null;
    return this.job;
  }

  /** Give a realm's global object what the rewritten files look for. */
  equip(global) {
    const hooks = { at: (place) => this.reach.add(place) };
    const value = { ...hooks, ...(this.recorder && this.recorder.hooks()) };
    const { mutant } = this.job;
    const stryker = { activeMutant: mutant || undefined, hitCount: 0, hitLimit: HIT_LIMIT };
    Object.defineProperty(global, "__swarm", { value, configurable: true });
    // A module that stays loaded keeps the object that it first found.
    if (!global.__stryker__) Object.defineProperty(global, "__stryker__", { value: {} });
    this.stryker = Object.assign(global.__stryker__, stryker);
    for (const env of [process.env, global.process.env]) this.announceMutant(env);
  }

  announceMutant(env) {
    if (this.job.mutant) env.__STRYKER_ACTIVE_MUTANT__ = this.job.mutant;
    else delete env.__STRYKER_ACTIVE_MUTANT__;
  }

  emit(event) {
    writeSync(this.descriptor, stringify(event) + "\n");
  }

  relative(file) {
    return path.relative(this.job.root, file);
  }

  load(file) {
    this.enter(this.relative(file));
    this.runsAhead = Boolean(this.job.aheadUntil) && !existsSync(this.job.aheadUntil);
    this.emit({ loading: this.file });
  }

  enter(file) {
    this.file = file;
    if (!this.ambient.has(file)) this.ambient.set(file, new Set(this.early));
    this.reach = this.ambient.get(file);
  }

  broken(file, error) {
    this.emit({ file: file && this.relative(file), broken: this.describe(error).message });
  }

  /** The id of a test with these titles, of which a repeated one gets a number. */
  declare(file, titles) {
    const name = [this.relative(file), ...titles].join("::").replaceAll(`${this.job.root}/`, "");
    const count = (this.declared.get(name) || 0) + 1;
    this.declared.set(name, count);
    const test = wellFormed(count > 1 ? `${name}[${count}]` : name);
    if (this.job.mode === "collect") this.emit({ tests: [test] });
    if (this.runsAhead) this.wanted.add(test);
    return test;
  }

  /**
   * The tests of a file are all declared, and it may be loaded again for another project. Where
   * files share their modules, what ran as one of them loaded may matter to any test.
   */
  loaded({ sharesModules = false } = {}) {
    this.declared.clear();
    const loaded = [...this.ambient.values()].flatMap((places) => [...places]);
    if (this.job.mode === "collect" && sharesModules) this.emit({ loaded });
  }

  wants(test) {
    const { deadline } = this.job;
    return (this.wanted.has(test) || Boolean(test && this.job.anyTest)) && !this.stopped && !(deadline && now() > deadline);
  }

  start(test) {
    this.enter(fileOf(test));
    this.reach = new Set(this.reach);
    // Tests that run at the same time cannot be told apart, and so share what they reach.
    for (const other of this.running.values()) this.reach = other.reach;
    this.running.set(test, { reach: this.reach, since: now() });
    if (this.recorder) this.recorder.start(test);
    const { user, system } = cpuUsage();
    this.emit({ started: test, pid: process.pid, cpu: (user + system) / 1e6 });
  }

  /** What runs in place of a test's body, if anything. `realm` is as caller.cjs needs it. */
  body(realm) {
    if (this.job.canary) return async () => canary(realm.expect);
    if (this.job.mode === "call") {
      return () => require("./caller.cjs").serveCalls(this, realm).finally(() => (this.stopped = true));
    }
    return null;
  }

  /** A test's own body, or what tries mutants on it. One that takes a callback cannot be repeated. */
  screened(test, body) {
    if (!this.job.trials || !body || body.length) return body;
    const agent = this;
    return function () {
      return require("./screening.cjs").screen(agent, test, () => body.call(this));
    };
  }

  finish(test, status, error) {
    const { reach = [], since = now() } = this.running.get(test) || {};
    this.running.delete(test);
    if (!this.running.size) this.enter(fileOf(test));
    if (this.recorder) this.recorder.finish(test);
    const details = status === "failed" ? this.describe(error) : {};
    this.stopped = this.stopped || (status === "failed" && (this.job.stopOn || []).includes(test));
    this.reported.add(test);
    this.emit({ test, result: { status, seconds: (now() - since) / 1000, reached: [...reach], ...details } });
  }

  /** A hook or a stray error failed a group: its tests that never ran, or else its first. */
  failGroup(tests, error) {
    const wanted = tests.filter((test) => this.wanted.has(test));
    const unrun = wanted.filter((test) => !this.reported.has(test));
    if (this.stopped) return;
    for (const test of unrun.length ? unrun : wanted.slice(0, 1)) this.finish(test, "failed", error);
  }

  /** An error's message, and the deepest place in the project that it passed. */
  describe(error) {
    const text = typeof error === "string" ? error : [error?.name, error?.message].filter(Boolean).join(": ");
    const message = wellFormed(stripVTControlCharacters(text || "the test failed").slice(0, MESSAGE_CHARACTERS));
    return { message, ...this.frames(error)[0] };
  }

  frames(error) {
    const places = String(error?.stack).matchAll(/^\s+at .*?(\/[^\s()?]+)[^\s:]*:(\d+):\d+\)?$/gm);
    return [...places]
      .map(([, file, line]) => ({ path: this.relative(file.replace(/^\/+/, "/")), line: Number(line) }))
      .filter((frame) => !/^\.\.|(^|\/)node_modules\//.test(frame.path));
  }
}

function fileOf(test) {
  return test.slice(0, test.indexOf("::"));
}

function wellFormed(text) {
  return Buffer.from(text).toString();
}

/** Fails, unless one of the usual assertions has been made to pass whatever it is given. */
function canary(expect) {
  const attempts = ["equal", "strictEqual", "deepEqual", "deepStrictEqual"].flatMap((name) =>
    [assert, assert.strict].map((module) => () => module[name]("this", "that")),
  );
  for (const name of expect ? ["toBe", "toEqual", "toStrictEqual"] : []) {
    attempts.push(() => expect("this")[name]("that"));
  }
  let failure;
  for (const attempt of attempts) {
    try {
      attempt();
      return;
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

const agent = new Agent();

function notingOtherProcess(owner, name) {
  owner[name] = new Proxy(owner[name], {
    apply(target, self, values) {
      if (agent.running && agent.running.size) agent.reach.add(OTHER_PROCESS);
      return Reflect.apply(target, self, values);
    },
  });
}

notingOtherProcess(childProcess.ChildProcess.prototype, "spawn");
for (const name of ["spawnSync", "execSync", "execFileSync"]) notingOtherProcess(childProcess, name);
syncBuiltinESMExports();
process.on("worker", () => agent.running && agent.running.size && agent.reach.add(OTHER_PROCESS));

module.exports = agent;
