// Vitest's own runner, reporting to the agent. It runs in Vitest's workers.

import { createRequire } from "node:module";
import * as vitest from "vitest";

const agent = createRequire(import.meta.url)("../agent.cjs");
const Runner = vitest.TestRunner || (await import("vitest/runners")).VitestTestRunner;
// Newer releases lack this module, so Vite must not look for it ahead of time.
const SUITE = "vitest/suite";
const STATUSES = { pass: "passed", fail: "failed" };

/** Name each test, and skip the groups in which none is wanted, with their hooks. */
function choose(file, group, titles) {
  let any = false;
  for (const task of group.tasks) {
    const path = [...titles, task.name];
    const id = task.tasks ? null : agent.declare(file.filepath, path);
    const wanted = id ? agent.wants(id) : choose(file, task, path);
    if (id && wanted) task.meta.swarm = id;
    if (!wanted) task.mode = "skip";
    any = any || wanted;
  }
  return any;
}

function* tests(task) {
  if (task.meta?.swarm) yield task;
  for (const child of task.tasks || []) yield* tests(child);
}

async function screen(test) {
  const bodyOf = Runner.getTestFn || (await import(SUITE)).getFn;
  const body = bodyOf(test);
  return agent.screened(test.meta.swarm, () => body())();
}

export default class extends Runner {
  async importFile(file, source) {
    if (source === "collect") agent.load(file);
    return super.importFile(file, source);
  }

  async onBeforeCollect(files) {
    agent.begin();
    agent.equip(globalThis);
    const modules = this.moduleRunner || this.__vitest_executor;
    const resolve = (name) => (name.startsWith(".") ? `${agent.job.root}/${name.slice(2)}` : name);
    const load = (name) => (modules.import || modules.executeId).call(modules, resolve(name));
    const body = agent.body({ load, reset: () => vitest.vi.resetModules(), expect: vitest.expect });
    this.runTask = body || (agent.job.trials && screen) || undefined;
    return super.onBeforeCollect?.(files);
  }

  async onCollected(files) {
    for (const file of files) {
      if (file.result?.errors?.length) agent.broken(file.filepath, file.result.errors[0]);
      if (!choose(file, file, [])) file.mode = "skip";
    }
    agent.loaded({ sharesModules: this.config.isolate === false });
    return super.onCollected?.(files);
  }

  async onBeforeRunTask(test) {
    if (test.meta.swarm && !agent.wants(test.meta.swarm)) {
      delete test.meta.swarm;
      test.mode = "skip";
    }
    if (this.runTask) test.fails = false;
    if (test.meta.swarm && test.mode === "run") agent.start(test.meta.swarm);
    return super.onBeforeRunTask(test);
  }

  async onAfterRunTask(test) {
    await super.onAfterRunTask?.(test);
    this.report(test);
  }

  // A test that skips itself, or fails before it starts, ends with no call of `onAfterRunTask`.
  async onAfterRunSuite(suite) {
    await super.onAfterRunSuite(suite);
    const inside = [...tests(suite)];
    const [error] = suite.result?.errors || [];
    if (error) agent.failGroup(inside.map((test) => test.meta.swarm), error);
    inside.forEach((test) => this.report(test));
  }

  async onAfterRunFiles(files) {
    for (const file of files || []) [...tests(file)].forEach((test) => this.report(test));
    return super.onAfterRunFiles?.(files);
  }

  report({ meta, result }) {
    if (!meta.swarm || agent.reported.has(meta.swarm)) return;
    agent.finish(meta.swarm, STATUSES[result?.state] || "skipped", result?.errors?.[0]);
  }
}
