"use strict";
// The probe's handle on one runner. Jobs and events pass through files, which reach every worker
// that a runner starts and are written even by a process that is about to exit.

const childProcess = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");
const { StringDecoder } = require("string_decoder");

const ANY_TEST = "";
const POLL_MS = 10;
const TICKS_PER_SECOND = 100;
// The compiler and the collector work in threads whose time no test controls.
const CPU_SLACK_SECONDS = 0.5;
const COMPILED = path.join(os.tmpdir(), "compiled");
const living = new Set();

function processSeconds(pid, withChildren) {
  try {
    const fields = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").pop().split(" ");
    return fields.slice(11, withChildren ? 15 : 13).reduce((sum, n) => sum + Number(n), 0) / TICKS_PER_SECOND;
  } catch {
    return 0;
  }
}

/** The processor time of the probe and of all that it has started. */
function spentSeconds() {
  return [process.pid, ...living].reduce((sum, pid) => sum + processSeconds(pid, true), 0);
}

class Driver {
  constructor(root, suite) {
    Object.assign(this, { root, suite, child: null, parked: null, changed: [] });
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), "job-"));
    this.jobs = 0;
    // The files that a warm Mocha cannot load again.
    this.kept = new Set();
    // The files that have loaded once, and so have passed any type check that a loader makes.
    this.checked = new Set();
  }

  surroundings() {
    const cwd = path.join(this.root, this.suite.directory);
    const PATH = `${cwd}/node_modules/.bin:${process.env.PATH}`;
    return { cwd, env: { ...process.env, PATH, SWARM_TREE: this.root, NODE_COMPILE_CACHE: COMPILED, ...this.suite.variables } };
  }

  invalidate(paths) {
    if (paths.some((file) => this.kept.has(file))) this.stop();
    if (this.child) this.changed.push(...paths.map((file) => path.join(this.root, file)));
  }

  /** Vitest gives each run new workers. The others' tests share the driver's process. */
  refresh() {
    if (this.suite.runner !== "vitest") this.stop();
  }

  stop() {
    if (!this.child) return;
    try {
      process.kill(-this.child.pid, "SIGKILL");
    } catch {
      // It has already gone.
    }
    this.child = this.parked = null;
  }

  /**
   * Do one job. If the process was lost, the answer says `how`, and which test was `running` or
   * which file was `loading`.
   */
  async work(job, listen) {
    // Mocha's tests share its process, which only the jobs that need no clean one may use again.
    if (this.suite.runner === "mocha" && !job.quick) this.stop();
    if (this.parked && !this.canResume(job)) await this.parked.resume({ scripts: null }, () => {});
    if (this.parked) return this.parked.resume(job, listen);
    const events = path.join(this.folder, `events-${this.jobs++}`);
    const descriptor = fs.openSync(events, "w+");
    const whole = { ...job, root: this.root, events, changed: this.changed.splice(0) };
    fs.writeFileSync(path.join(this.folder, "job"), JSON.stringify({ ...whole, arguments: this.suite.arguments }));
    const child = this.child || this.start(job);
    const state = { how: "", running: null, loading: "", finished: false, watch: null, parked: null };
    const drain = reader(descriptor, (event) => {
      follow(state, event, job.limits || {});
      for (const test of event.tests || []) this.checked.add(test.slice(0, test.indexOf("::")));
      for (const file of event.kept || []) this.kept.add(file);
      listen(event);
    });
    const resume = (more, listener) => {
      [listen, this.parked, state.parked] = [listener, null, null];
      fs.writeFileSync(`${events}.part`, JSON.stringify(more));
      fs.renameSync(`${events}.part`, `${events}.more`);
      return attend();
    };
    const attend = async () => {
      const exit = await this.wait(child, state, drain);
      if (state.parked && this.child) {
        this.parked = { resume, test: job.tests[0], ...state.parked };
        return state;
      }
      fs.closeSync(descriptor);
      fs.unlinkSync(events);
      if (state.running || !state.finished) {
        state.how = state.how || exit || "its worker ended";
        state.reason = `${child.output.trim()}\n(the test process ended: ${state.how})`.trim();
        this.stop();
      }
      child.output = "";
      return state;
    };
    child.stdio[3].write("\n");
    return attend();
  }

  /** A job of calls waits inside its test for more, which spares starting the runner again. */
  canResume(job) {
    const { test, resets } = this.parked;
    return job.mode === "call" && job.tests[0] === test && !this.changed.length && (resets || !job.isolated);
  }

  async wait(child, state, drain) {
    let timer;
    const exit = await new Promise((resolve) => {
      child.settle = resolve;
      timer = setInterval(() => {
        drain();
        if (state.parked) resolve("");
        if (state.watch && processSeconds(state.watch.pid) > state.watch.limit) {
          state.how = "cpu";
          this.stop();
        }
      }, POLL_MS);
    });
    clearInterval(timer);
    drain();
    return exit;
  }

  start(job) {
    const { runner, node_arguments: nodeArguments } = this.suite;
    const { cwd, env } = this.surroundings();
    const driver = path.join(__dirname, "drivers", `${runner}.cjs`);
    const words = runner === "node" ? ["--require", driver, path.join(this.root, job.files[0])] : [driver];
    const isChecked = job.quick || (job.mode === "run" && job.files.every((file) => this.checked.has(file)));
    const child = childProcess.spawn(process.execPath, [...nodeArguments, ...words], {
      cwd,
      env: { ...env, ...(isChecked && runner !== "plain" && { TS_NODE_TRANSPILE_ONLY: "true" }), SWARM_JOB: path.join(this.folder, "job") },
      stdio: ["ignore", "pipe", "pipe", "pipe"],
      detached: true,
    });
    child.output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => (child.output = (child.output + chunk).slice(-2000)));
    }
    child.stdio[3].on("data", () => child.settle("")).on("error", () => {});
    living.add(child.pid);
    child.on("exit", () => {
      living.delete(child.pid);
      if (this.child === child) this.stop();
    });
    // What it printed last may still be in the pipes when it exits.
    const settle = (code, signal) => child.settle(signal || `exit code ${code}`);
    child.on("close", settle).on("exit", (...how) => setTimeout(settle, 200, ...how));
    return (this.child = child);
  }
}

function follow(state, event, limits) {
  if ("loading" in event) state.loading = event.loading;
  if (event.finished) state.finished = true;
  if (event.parked) state.parked = event.parked;
  if (event.started) {
    state.running = event.started;
    const seconds = limits[event.started] || limits[ANY_TEST];
    state.watch = seconds && { pid: event.pid, limit: event.cpu + seconds + CPU_SLACK_SECONDS };
  } else if (event.test === state.running) {
    state.running = state.watch = null;
  }
}

/** A function that passes on the lines written since its last call. */
function reader(descriptor, listen) {
  const [buffer, decoder] = [Buffer.alloc(1 << 16), new StringDecoder()];
  let [position, pending] = [0, ""];
  return () => {
    for (let size; (size = fs.readSync(descriptor, buffer, 0, buffer.length, position)); position += size) {
      const lines = decoder.write(buffer.subarray(0, size)).split("\n");
      lines[0] = pending + lines[0];
      pending = lines.pop();
      for (const line of lines) listen(JSON.parse(line));
    }
  };
}

module.exports = { ANY_TEST, Driver, spentSeconds };
