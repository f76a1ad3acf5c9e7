"use strict";
// Notes the calls that tests make into the project. recording.py has rewritten the test files to
// `name` what they import from it, and to pass each callee and receiver through `watch`.

const { types } = require("util");
const { encode, literal } = require("./values.cjs");

const CALLS_PER_TEST = 200;
const DIRECT_CALLS_PER_TEST = 20;
const stringify = JSON.stringify;

class Recorder {
  constructor(agent) {
    this.agent = agent;
    this.known = new WeakMap();
    this.calls = null;
    this.direct = [];
    this.depth = 0;
  }

  hooks() {
    return {
      name: (value, module, name) => this.name(value, module, name, 2),
      watch: (value) => this.watch(value),
      enter: (module, name, values) => this.enter(module, name, values),
    };
  }

  start() {
    this.calls = [];
  }

  finish(test) {
    const recording = { calls: { [test]: this.calls || [] }, direct: this.direct.splice(0) };
    this.agent.emit({ recording });
    this.calls = null;
  }

  name(value, module, name, levels) {
    if (Object(value) !== value || this.known.has(value)) return;
    this.known.set(value, { wire: ["name", module, name] });
    try {
      for (const key of levels > 1 ? Object.keys(value) : []) {
        if (/^[A-Za-z_$][\w$]*$/.test(key)) this.name(value[key], module, name ? `${name}.${key}` : key, levels - 1);
      }
    } catch {
      // A getter or a mock may refuse to be read.
    }
  }

  /** An object made before this test began is written as the call that made it. */
  wireOf(value) {
    const entry = this.known.get(value);
    if (!entry || !entry.made) return entry && entry.wire;
    if (this.calls && entry.calls === this.calls) return ["result", entry.step];
    return entry.wire && !stringify(entry.wire).includes('["result",') ? entry.wire : undefined;
  }

  watch(target) {
    const wire = this.depth ? undefined : this.wireOf(target);
    if (!wire) return target;
    // A stand-in, since a proxy may not hide what a frozen object holds.
    return new Proxy(function () {}, {
      apply: (_, self, values) => this.call(wire, values, () => Reflect.apply(target, self, values)),
      construct: (_, values) => this.call(["attribute", wire, "<new>"], values, () => new target(...values)),
      get: (_, key) => {
        const member = target[key];
        if (typeof member !== "function") return member;
        const isModule = wire[0] === "name" && !wire[2];
        const callee = isModule ? ["name", wire[1], key] : ["attribute", wire, key];
        return (...values) => this.call(callee, values, () => Reflect.apply(member, target, values));
      },
    });
  }

  encodeCall(callee, values, known) {
    const encoded = encode(values, known);
    return encoded ? ["call", callee, encoded[1], []] : null;
  }

  call(callee, values, perform) {
    const { agent, calls } = this;
    if (calls && calls.length >= CALLS_PER_TEST) return perform();
    const call = { value: this.encodeCall(callee, values, (value) => this.wireOf(value)), raised: true };
    const entry = { made: true, wire: call.value, calls, step: calls ? calls.push(call) - 1 : 0 };
    const keep = (result) => {
      const isObject = Object(result) === result && literal(result) === null;
      if (isObject && !this.known.has(result)) this.known.set(result, entry);
      return result;
    };
    const outer = agent.reach;
    const reach = (agent.reach = new Set());
    const leave = () => {
      call.reached = [...reach];
      reach.forEach((place) => outer.add(place));
      if (agent.reach === reach) agent.reach = outer;
    };
    let result;
    this.depth += 1;
    try {
      result = perform();
      call.raised = false;
    } finally {
      this.depth -= 1;
      if (!types.isPromise(result)) leave();
    }
    if (!types.isPromise(result)) return keep(result);
    result.then(keep, () => (call.raised = true)).then(leave);
    return result;
  }

  /** The project itself calls one of its exported, changed functions. */
  enter(module, name, values) {
    if (this.direct.length >= DIRECT_CALLS_PER_TEST) return;
    const named = (value) => (this.known.get(value)?.made ? undefined : this.wireOf(value));
    const value = this.encodeCall(["name", module, name], Array.from(values), named);
    if (value) this.direct.push({ value });
  }
}

module.exports = { Recorder };
