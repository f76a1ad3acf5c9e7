"use strict";
// Runs scripts, step by step, and says what each step did.

const { readFileSync } = require("fs");
const path = require("path");
const { setTimeout, clearTimeout } = require("timers");
const { types } = require("util");
const vm = require("vm");
const guard = require("./guard.cjs");
const { family, literal, show } = require("./values.cjs");

const IMPORT = /^import (?:\* as ([\w$]+)|([\w$]+)|\{ ([\w$]+)(?: as ([\w$]+))? \}) from "(.*)";$/;
const ENGINE_ERRORS = ["TypeError", "RangeError", "ReferenceError", "SyntaxError", "URIError"];
const WAIT_MS = 2000;
const cpuUsage = process.cpuUsage;
const PENDING = Symbol("pending");

/**
 * `realm.load` gives a module by its specifier from the top of the tree. `realm.reset` forgets the
 * project's modules, and `realm.context` is the tests' own, where a runner has such things.
 */
async function callAll(agent, realm) {
  const scripts = agent.job.isolated && !realm.reset ? agent.job.scripts.slice(0, 1) : agent.job.scripts;
  agent.emit({ calling: scripts.length });
  for (const [imports, steps] of scripts) {
    if (agent.job.isolated && realm.reset) realm.reset();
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
    // In an array, so that a module with a `then` is not waited for.
    const [module] = await Promise.all([realm.load(specifier)]);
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
    const names = family(value);
    return ["returned", names[0], source ?? show(value), source !== null, names, null, null, false, equalsAnything(value)];
  } catch (error) {
    return failure(agent, error);
  }
}

/** The engine's limit is on the clock, so a step that only waited for a processor gets more. */
function evaluate(realm, scope, step, seconds) {
  const source = step.replace(/^const v\d+ = (await )?/, "");
  const script = new vm.Script(`with (__swarm.scope) { (${source.replace(/;$/, "")}) }`, { filename: "step" });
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
  return ["raised", names[0], text, false, names, frames[0]?.path ?? null, frames[0]?.line ?? null, deliberate];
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

module.exports = { callAll };
