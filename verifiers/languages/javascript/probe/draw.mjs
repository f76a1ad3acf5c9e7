// Reads annotations, and prints fast-check's values for each in the wire form of values.py.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const fc = createRequire(`${process.argv[2]}/`)("fast-check");
const { annotations, seed, count } = JSON.parse(readFileSync(0, "utf8"));
const SHORT = { maxLength: 5 };
const float = (value) => (Number.isSafeInteger(value) ? value + 0 : ["float", String(value)]);
const date = (time) => ["call", ["attribute", ["name", "", "Date"], "<new>"], [time], []];
const pairs = (entries) => ["dict", entries.map((pair) => ["pair", pair])];
const CLASSES = {
  bool: fc.boolean(),
  int: fc.oneof(fc.nat(20), fc.integer()),
  str: fc.oneof(fc.string({ maxLength: 20 }), fc.string({ unit: "grapheme", maxLength: 8 })),
  float: fc.oneof(fc.nat(20), fc.integer(), fc.double({ min: -1e9, max: 1e9, noNaN: true })).map(float),
  Date: fc.integer({ min: 0, max: 4e9 }).map((seconds) => date(seconds * 1000)),
};

/** An arbitrary, or null for a type that we know nothing of. */
function arbitrary(annotation) {
  const [kind, inside, name] = annotation || [];
  const each = () => inside.map(arbitrary);
  switch (kind) {
    case "class":
      return CLASSES[name];
    case "literal":
      return fc.constantFrom(...inside);
    case "union":
      return each().some(Boolean) ? fc.oneof(...each().filter(Boolean)) : null;
    case "record":
      return each().every(Boolean) ? fc.tuple(...each()).map((items) => ["list", items]) : null;
    case "list":
    case "set":
      return (each()[0] ? fc.array(each()[0], SHORT) : fc.constant([])).map((items) => [kind, items]);
    case "dict":
      // Only a key of any text may be left out.
      if (inside[0]?.[2] !== "str" || !each()[1]) return null;
      return fc.array(fc.tuple(...each()), SHORT).map(pairs);
    case "object":
      return object(inside.map(([[, key], type, required]) => ({ key, values: arbitrary(type), required })));
    default:
      return null;
  }
}

function object(fields) {
  if (fields.some(({ values, required }) => required && !values)) return null;
  const model = Object.fromEntries(fields.filter(({ values }) => values).map(({ key, values }) => [key, values]));
  const requiredKeys = fields.filter(({ required }) => required).map(({ key }) => key);
  return fc.record(model, { requiredKeys }).map((record) => pairs(Object.entries(record).map(([key, value]) => [["source", key], value])));
}

const drawn = annotations
  .map(arbitrary)
  .map((values, index) => (values ? fc.sample(values, { seed: seed + index, numRuns: count }) : []));
process.stdout.write("\n" + JSON.stringify(drawn));
