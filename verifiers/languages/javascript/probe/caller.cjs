"use strict";
// Runs scripts, step by step, and says what each step did.

const { existsSync, readFileSync, unlinkSync } = require("fs");
const path = require("path");
const { setTimeout, clearTimeout } = require("timers");
const { types } = require("util");
const vm = require("vm");
const guard = require("./guard.cjs");
const { family, literal, sharedFamily, show } = require("./values.cjs");

const IMPORT = /^import (?:\* as ([\w$]+)|([\w$]+)|\{ ([\w$]+)(?: as ([\w$]+))? \}) from "(.*)";$/;
const ENGINE_ERRORS = ["TypeError", "RangeError", "ReferenceError", "SyntaxError", "URIError"];
const WAIT_MS = 2000;
const [cpuUsage, parse] = [process.cpuUsage, JSON.parse];
const PENDING = Symbol("pending");

/**
 * `realm.load` gives a module by its specifier from the top of the tree. `realm.reset` forgets the
 * project's modules, and `realm.context` is the tests' own, where a runner has such things.
 */
async function serveCalls(agent, realm) {
  const { job } = agent;
  await callAll(agent, realm);
  while (realm.reset || !job.isolated) {
    agent.emit({ parked: { resets: Boolean(realm.reset) } });
    const { mutant } = job;
    Object.assign(job, await nextPart(`${job.events}.more`));
    if (!job.scripts) return;
    agent.equip(realm.context ? vm.runInContext("globalThis", realm.context) : globalThis);
    if (job.mutant !== mutant && realm.reset) realm.reset();
    await callAll(agent, realm);
  }
}

async function nextPart(file) {
  for (let waits = 1; !existsSync(file); waits++) {
    await new Promise((resolve) => setTimeout(resolve, Math.min(waits, 50)));
  }
  const part = parse(readFileSync(file, "utf8"));
  unlinkSync(file);
  return part;
}

async function callAll(agent, realm) {
  const scripts = agent.job.isolated && !realm.reset ? agent.job.scripts.slice(0, 1) : agent.job.scripts;
  agent.emit({ calling: scripts.length });
  realm.modules = new Map();
  for (const [imports, steps] of scripts) {
    if (agent.job.isolated && realm.reset) {
      realm.reset();
      realm.modules.clear();
    }
    const observed = [];
    const scope = await bind(imports, realm).catch((error) => {
      observed.push(["unusable", "", agent.describe(error).message]);
    });
    agent.reach = new Set();
    for (const step of scope ? steps : []) {
      Object.assign(guard, { root: agent.job.root, tripped: false });
      const observation = await observe(agent, realm, scope, step, `v${observed.length}`);
      observed.push(guard.tripped ? ["unusable", "", "it starts a process or writes to the project's files"] : observation);
      guard.root = null;
      if (!["returned", "raised"].includes(observed.at(-1)[0])) break;
    }
    agent.emit({ replay: [observed, [...agent.reach]] });
  }
}

async function bind(imports, realm) {
  const scope = Object.create(null);
  for (const line of imports) {
    const [, whole, main, name, alias, specifier] = IMPORT.exec(line);
    // Asking a runner for a module is slow even when it has it.
    if (!realm.modules.has(specifier)) realm.modules.set(specifier, await realm.load(specifier));
    const module = realm.modules.get(specifier);
    const value = whole ? module : main ? (module.default ?? module) : (module[name] ?? module.default?.[name]);
    if (value === undefined) throw new Error(`${specifier} exports no ${name}`);
    scope[whole || main || alias || name] = value;
  }
  return scope;
}

async function observe(agent, realm, scope, step, variable) {
  try {
    let value = evaluate(realm, scope, step, agent.job.seconds);
    if (types.isPromise(value)) value = await settled(value);
    if (value === PENDING) return ["hung"];
    scope[variable] = value;
    const source = literal(value);
    const names = sharedFamily(value);
    return ["returned", names[0].replace("builtins.", ""), source ?? show(value), source !== null, names, null, null, false, equalsAnything(value)];
  } catch (error) {
    return failure(agent, error);
  }
}

/** The engine's limit is on the clock, so a step that only waited for a processor gets more. */
function evaluate(realm, scope, step, seconds) {
  const source = step.replace(/^const v\d+ = /, "");
  const script = new vm.Script(`with (__swarm.scope) { (${source}) }`, { filename: "step" });
  (realm.context ? vm.runInContext("__swarm", realm.context) : globalThis.__swarm).scope = scope;
  const options = { timeout: Math.ceil(seconds * 4000) };
  const before = cpuUsage();
  try {
    return realm.context ? script.runInContext(realm.context, options) : script.runInThisContext(options);
  } catch (error) {
    if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") error.starved = cpuUsage(before).user < seconds * 1e6;
    throw error;
  }
}

function settled(promise) {
  let timer;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, WAIT_MS, PENDING)));
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

function failure(agent, error) {
  if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return [error.starved ? "unusable" : "hung"];
  const names = family(error);
  const text = Buffer.from(typeof error?.message === "string" ? error.message : show(error)).toString();
  const frames = agent.frames(error);
  const fromEngine = ENGINE_ERRORS.includes(names[0]);
  // The script itself is at fault: it names something that this tree lacks, or asks for too much.
  const missing = !frames.length && /is not (defined|a function|a constructor)|Cannot read prop/.test(text);
  if (fromEngine && (missing || /^Invalid (string|array) length|allocation failed/.test(text))) {
    return ["unusable", names[0], text];
  }
  const deliberate = !fromEngine || frames.slice(0, 2).some((frame) => throwsAt(agent.job.root, frame));
  return ["raised", names[0], text, false, sharedFamily(error), frames[0]?.path ?? null, frames[0]?.line ?? null, deliberate];
}

function throwsAt(root, frame) {
  try {
    const line = readFileSync(path.join(root, frame.path), "utf8").split("\n")[frame.line - 1];
    return /\bthrow\b|\bnew \w*Error\b/.test(line);
  } catch {
    return false;
  }
}

/** Jest and Vitest let a value with `asymmetricMatch` decide what it equals. */
function equalsAnything(value) {
  try {
    return [Symbol("other"), "other", 0.1].every((other) => value.asymmetricMatch(other));
  } catch {
    return false;
  }
}

module.exports = { callAll, serveCalls };
