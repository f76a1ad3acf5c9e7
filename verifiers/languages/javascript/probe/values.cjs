"use strict";
// Values as source, as text, and in the wire form of values.py. Jest's tests live in a realm of
// their own, so nothing here asks `instanceof`.

const { inspect, types } = require("util");

const stringify = JSON.stringify;
const MAX_PARTS = 2000;
const MAX_DEPTH = 12;
const MAX_TEXT = 4000;
const MAX_FUNCTION_TEXT = 200;
const SHARED = new Map([
  ["string", ["str"]],
  ["boolean", ["bool"]],
  ["null", ["null", "NoneType"]],
  ["undefined", ["undefined", "NoneType"]],
  ["Array", ["list", "tuple"]],
  ["Set", ["set"]],
]);

class NotData extends Error {}

function isPlain(value) {
  const prototype = Object.getPrototypeOf(value);
  const fields = Object.values(Object.getOwnPropertyDescriptors(value));
  return (
    !types.isProxy(value) &&
    prototype !== null &&
    Object.getPrototypeOf(prototype) === null &&
    fields.every((field) => "value" in field) &&
    !Object.getOwnPropertySymbols(value).length
  );
}

function builtIn(name, ...values) {
  return ["call", ["attribute", ["name", "", name], "<new>"], values, []];
}

function encodePrimitive(value) {
  if (value === undefined) return ["source", "undefined"];
  if (typeof value === "bigint") return ["call", ["name", "", "BigInt"], [String(value)], []];
  if (typeof value === "symbol" || (typeof value === "string" && /\p{Surrogate}/u.test(value))) throw new NotData();
  if (typeof value !== "number" || (Number.isSafeInteger(value) && !Object.is(value, -0))) return value;
  return ["float", Object.is(value, -0) ? "-0.0" : String(value)];
}

/** The wire form, or undefined. `known` gives that of an object that came from the project. */
function encode(whole, known) {
  let parts = 0;
  const visit = (value, depth) => {
    if (++parts > MAX_PARTS || depth > MAX_DEPTH) throw new NotData();
    if (Object(value) !== value) return encodePrimitive(value);
    const inner = (item) => visit(item, depth + 1);
    const named = known(value);
    if (named) return named;
    const kind = family(value)[0];
    if (kind === "Array") return ["list", Array.from(value, inner)];
    if (kind === "Set") return ["set", [...value].map(inner)];
    if (kind === "Map") return builtIn("Map", inner([...value]));
    if (kind === "Date") return builtIn("Date", inner(value.getTime()));
    if (kind === "RegExp") return ["source", String(value)];
    if (kind === "URL") return builtIn("URL", value.href);
    if (kind === "Buffer") return ["bytes", value.toString("hex")];
    if (types.isTypedArray(value)) return builtIn(kind, inner([...value]));
    if (/^(Type|Range)?Error$/.test(kind)) return builtIn(kind, inner(value.message));
    if (typeof value === "function") return ["source", functionText(value)];
    if (!isPlain(value)) throw new NotData();
    // A key is a part of the object's type, and as source it is never varied.
    return ["dict", Object.entries(value).map(([key, item]) => ["pair", [["source", keyText(key)], inner(item)]])];
  };
  try {
    return visit(whole, 0);
  } catch {
    return undefined;
  }
}

/** A small function that a test wrote. If it needs the test's variables, running it says so. */
function functionText(value) {
  const text = Function.prototype.toString.call(value).replaceAll("globalThis.__swarm.watch", "");
  const standsAlone = /^(async )?(function\b|\(|[\w$]+ =>)/.test(text) && !/__swarm|__vi|\[native code\]|mock/.test(text);
  if (!standsAlone || text.length > MAX_FUNCTION_TEXT) throw new NotData();
  return `(${text})`;
}

/** Source for an equal value, or null. */
function literal(whole) {
  let parts = 0;
  const visit = (value, depth) => {
    if (++parts > MAX_PARTS || depth > MAX_DEPTH) throw new NotData();
    if (typeof value === "string") return stringify(value);
    if (typeof value === "symbol" || typeof value === "function") throw new NotData();
    if (Object(value) !== value) return inspect(value);
    const inner = (item) => visit(item, depth + 1);
    const kind = family(value)[0];
    if (kind === "Array" && Object.keys(value).length === value.length) return `[${value.map(inner).join(", ")}]`;
    if (kind === "Set" || kind === "Map") return `new ${kind}(${inner([...value])})`;
    if (kind === "Date") return `new Date(${isNaN(value) ? NaN : stringify(value)})`;
    if (kind === "RegExp") return String(value);
    if (!isPlain(value)) throw new NotData();
    // The order of keys is no part of equality.
    const fields = Object.keys(value).sort().map((key) => `${keyText(key)}: ${inner(value[key])}`);
    return fields.length ? `{ ${fields.join(", ")} }` : "{}";
  };
  try {
    const text = visit(whole, 0);
    return text.length <= MAX_TEXT ? text : null;
  } catch {
    return null;
  }
}

function keyText(key) {
  return key === "__proto__" ? '["__proto__"]' : /^[A-Za-z_$][\w$]*$/.test(key) ? key : stringify(key);
}

/** Text that is the same in every run and tree, for a value that has no literal. */
function show(value) {
  if (typeof value === "function") return "[Function]";
  const text = inspect(value, { depth: 4, sorted: true, breakLength: Infinity, customInspect: false });
  const steady = text.replace(/\n\s+at .*/g, "").replace(/\[(Async)?Function[^\]]*\]/g, "[Function]");
  return Buffer.from(steady.slice(0, MAX_TEXT)).toString();
}

/** The names of a value's type and its ancestors. */
function family(value) {
  if (Object(value) !== value) return [value === null ? "null" : typeof value];
  const names = [];
  for (let above = Object.getPrototypeOf(value); above; above = Object.getPrototypeOf(above)) {
    const { value: maker } = Object.getOwnPropertyDescriptor(above, "constructor") || {};
    if (typeof maker?.name === "string") names.push(maker.name);
  }
  return names.length ? names : ["Object"];
}

/** The same, with the names by which search/annotations.py knows the types that languages share. */
function sharedFamily(value) {
  const names = family(value);
  const own = typeof value === "number" ? [Number.isInteger(value) ? "int" : "float"] : SHARED.get(names[0]);
  const shared = own || (Object(value) === value ? [] : names);
  const rest = names.map((name) => (name in globalThis ? `builtins.${name}` : name));
  return [...shared.map((name) => `builtins.${name}`), ...rest, ...(Object(value) === value ? ["dict"] : [])];
}

module.exports = { encode, family, literal, sharedFamily, show };
