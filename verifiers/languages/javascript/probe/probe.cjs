"use strict";
// Serves the protocol of probe_session.py. It runs none of the project's code itself: each request
// becomes jobs for a runner's driver, in which agent.cjs reports back.

const childProcess = require("child_process");
const fs = require("fs");
const readline = require("readline");
const { ANY_TEST, Driver, spentSeconds } = require("./driver.cjs");

// Jest keeps memory for each file that it has run, so a long run is made of several jobs.
const FILES_PER_JOB = 40;
const AHEAD_SECONDS = 10;

let root, drivers, plain;
const originals = new Map();
const hosts = new Map();
let overlay = {};
let built = false;

function send(message) {
  process.stdout.write(JSON.stringify(message) + "\n");
}

function configure(settings) {
  root = settings.root;
  drivers = settings.suites.map((suite) => new Driver(root, suite));
  plain = new Driver(root, { ...settings.plain, runner: "plain", node_arguments: [], builds: settings.setup });
}

/** Make the tree's files those of `wanted`, in base64, over the originals. */
function lay(wanted) {
  const paths = new Set([...Object.keys(overlay), ...Object.keys(wanted)]);
  const changed = [...paths].filter((path) => overlay[path] !== wanted[path]);
  for (const path of changed) {
    const file = `${root}/${path}`;
    if (!originals.has(path)) originals.set(path, fs.readFileSync(file));
    fs.writeFileSync(file, path in wanted ? Buffer.from(wanted[path], "base64") : originals.get(path));
  }
  overlay = wanted;
  for (const driver of [...drivers, plain]) driver.invalidate(changed);
  built = built && !changed.length;
}

/** Run the set-up commands and what the test scripts build first. Returns what went wrong, if anything did. */
function build() {
  for (const driver of built ? [] : [plain, ...drivers]) {
    for (const command of driver.suite.builds) {
      const done = childProcess.spawnSync("sh", ["-c", `exec 2>&1; ${command}`], {
        ...driver.surroundings(),
        maxBuffer: 1 << 28,
        encoding: "utf8",
      });
      if (done.status !== 0) return `\`${command}\` failed: ${String(done.stdout).slice(-2000)}`;
    }
  }
  built = true;
  return "";
}

function driverOf(file) {
  const inside = drivers.filter(({ suite }) => !suite.directory || file.startsWith(`${suite.directory}/`));
  return inside.sort((a, b) => b.suite.directory.length - a.suite.directory.length)[0];
}

/** Pairs of a driver and the files of one job, where null stands for all of its files. */
function* batches(files, alone = new Set()) {
  for (const driver of drivers) {
    let own = files && files.filter((file) => driverOf(file) === driver);
    if (driver.suite.runner === "node") {
      const known = driver.suite.files;
      for (const file of own ? own.filter((one) => known.includes(one)) : known) yield [driver, [file]];
    } else if (!own) {
      yield [driver, null];
    } else if (driver.suite.runner === "mocha") {
      if (own.length) yield [driver, own];
    } else {
      for (const file of own.filter((one) => alone.has(one))) yield [driver, [file]];
      own = own.filter((one) => !alone.has(one));
      for (; own.length; own = own.slice(FILES_PER_JOB)) yield [driver, own.slice(0, FILES_PER_JOB)];
    }
  }
}

async function collect(request) {
  const parts = [];
  for (const [driver, files] of batches(request.files)) {
    const runsAhead = request.ahead && ["vitest", "jest"].includes(driver.suite.runner);
    const part = runsAhead && (await listAndRun(driver, files));
    parts.push(part || (await list(driver, { files }, () => {})));
  }
  const all = (name) => [...new Set(parts.flatMap((part) => part[name]))];
  const merged = (name) => Object.assign({}, ...parts.map((part) => part[name]));
  send({ collection: { tests: all("tests"), reached: all("reached"), broken: merged("broken") }, ahead: merged("results") });
  return "";
}

async function list(driver, job, listen) {
  const [tests, reached, broken] = [[], new Set(), {}];
  const ending = await driver.work({ ...job, mode: "collect" }, (event) => {
    tests.push(...(event.tests || []));
    for (const place of event.loaded || []) reached.add(place);
    if ("broken" in event) broken[event.file] = event.broken;
    listen(event);
  });
  if (ending.how) broken[ending.loading] = broken[ending.loading] || ending.reason;
  return { tests, reached: [...reached], broken, isWhole: !ending.how };
}

/**
 * Loading a file often costs more than its tests, so they run as it is listed. Once they have
 * taken some time, a file appears that ends this. A lost process leaves nothing to rely on.
 */
async function listAndRun(driver, files) {
  const [aheadUntil, results] = [`${driver.folder}/enough`, {}];
  let seconds = 0;
  fs.rmSync(aheadUntil, { force: true });
  const part = await list(driver, { files, aheadUntil, limits: { [ANY_TEST]: AHEAD_SECONDS } }, ({ test, result }) => {
    if (result) send({ started: test });
    if (result && results[test]?.status !== "failed") results[test] = result;
    seconds += result?.seconds || 0;
    if (seconds > AHEAD_SECONDS) fs.writeFileSync(aheadUntil, "");
  });
  return part.isWhole && { ...part, results };
}

async function run(request) {
  const { tests, canary, stop_on: stopOn, cpu_seconds: limits } = request;
  const deadline = request.stop_after === null ? null : Date.now() + request.stop_after * 1000;
  const statuses = new Map();
  const report = (test, result) => {
    if (statuses.get(test) === "failed") return;
    statuses.set(test, result.status);
    send({ started: test });
    send({ test, result });
  };
  const stopped = () => stopOn.some((test) => statuses.get(test) === "failed");
  // To a mutant, a file that no longer loads is one whose tests fail.
  const failFile = (file, message) => {
    const lost = tests.filter((test) => !statuses.has(test) && (!file || test.startsWith(`${file}::`)));
    for (const test of request.mutant ? lost : []) report(test, { status: "failed", message });
  };
  let files = request.files;
  while (files.length) {
    // The files whose failure ends the run go one at a time.
    const decisive = new Set(stopOn.map((test) => test.slice(0, test.indexOf("::"))));
    const pending = batches(files, decisive);
    files = [];
    for (const [driver, batch] of pending) {
      if (stopped() || (deadline && Date.now() > deadline)) return "";
      if (request.fresh) driver.refresh();
      const job = { mode: "run", files: batch, tests, canary, stopOn, deadline, limits, quick: Boolean(request.mutant) || Object.keys(limits).length > 0 };
      const ending = await driver.work({ ...job, mutant: request.switch }, (event) => {
        if (event.started) send({ started: event.started });
        if (event.result) report(event.test, event.result);
        if ("broken" in event) failFile(event.file, event.broken);
      });
      if (ending.how && ending.running) {
        send({ started: ending.running });
        return ending.how;
      }
      if (ending.how) {
        // One file that takes the process with it as it loads must not hide the files after it.
        failFile(ending.loading, ending.reason);
        const untouched = (file) => ![...statuses.keys()].some((test) => test.startsWith(`${file}::`));
        if (batch.includes(ending.loading)) {
          files.push(...batch.filter((file) => file !== ending.loading && untouched(file)));
        }
      }
    }
  }
  return "";
}

/** A file at a time, with the mutants that are still alive. A process that ends proves nothing. */
async function screen({ files, trials, seconds }) {
  for (const file of files) {
    const tests = Object.values(trials).flat().filter((test) => test.startsWith(`${file}::`));
    const limits = Object.fromEntries(tests.map((test) => [test, seconds]));
    for (const [driver] of tests.length ? batches([file]) : []) {
      await driver.work({ mode: "run", files: [file], tests, trials, limits, quick: true }, (event) => {
        if (event.started) send({ started: event.started });
        if (event.killer) send(event);
        if (event.killer) delete trials[event.killed];
      });
    }
  }
  return "";
}

async function record(request) {
  for (const [driver, files] of batches(request.files)) {
    await driver.work({ mode: "record", files, tests: request.tests, quick: true }, (event) => {
      if (event.recording) send(event);
    });
  }
  return "";
}

/** A test that this tree lacks is stood in for by any other, in its own file if possible. */
async function call(request) {
  const { test } = request;
  if (test && !hosts.has(test)) {
    const files = request.files.filter((file) => driverOf(file) && fs.existsSync(`${root}/${file}`));
    const own = files.filter((file) => test.startsWith(`${file}::`)).map((file) => ({ files: [file] }));
    hosts.set(test, [...own, ...files.map((file) => ({ files: [file], anyTest: true }))]);
  }
  let reason = "";
  for (const left = test ? hosts.get(test) : [{ files: null }]; left.length; left.shift()) {
    const ending = await callIn(left[0], request);
    if (ending.called) return ending.how;
    reason = reason || ending.reason;
  }
  hosts.delete(test);
  send({ broken: reason || `${test} did not start` });
  return "";
}

async function callIn(host, request) {
  const { test, isolated, cpu_seconds: seconds } = request;
  const driver = test ? driverOf(host.files[0]) : plain;
  const job = { ...host, mode: "call", tests: [test], quick: true, isolated, seconds, mutant: request.switch };
  // A driver that cannot load the project's modules anew takes one isolated script in each job.
  for (let scripts = request.scripts; scripts.length; ) {
    let [answers, calling] = [0, 0];
    const ending = await driver.work({ ...job, scripts }, (event) => {
      calling = event.calling || calling;
      if (event.replay) answers += 1;
      if (event.replay) send(event);
    });
    if (!calling || answers < calling) return { ...ending, called: calling || scripts !== request.scripts };
    scripts = scripts.slice(answers);
  }
  return { how: "", called: true };
}

async function answer(request) {
  const before = spentSeconds();
  let done = "";
  lay(request.overlay);
  const problem = build();
  if (problem && request.op === "run" && request.mutant) {
    for (const test of request.tests) {
      send({ started: test });
      send({ test, result: { status: "failed", message: problem } });
    }
  } else if (problem) {
    send({ broken: problem });
  } else {
    done = await { collect, run, screen, record, call }[request.op](request);
  }
  send({ done, cpu: Math.max(0, spentSeconds() - before) });
}

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin, crlfDelay: Infinity })) {
    await (drivers ? answer : configure)(JSON.parse(line));
  }
}

main();
