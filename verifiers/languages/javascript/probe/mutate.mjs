// Reads a file and ranges of lines, and prints Stryker's mutants and the file that holds them all.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { Instrumenter } = await import(pathToFileURL(`${process.argv[2]}/@stryker-mutator/instrumenter/dist/src/index.js`));
const { name, content, ranges } = JSON.parse(readFileSync(0, "utf8"));
const silent = new Proxy({}, { get: () => () => false });
const mutate = ranges.map(([first, last]) => ({
  start: { line: first - 1, column: 0 },
  end: { line: last - 1, column: Number.MAX_SAFE_INTEGER },
}));
const options = { plugins: null, excludedMutations: [], ignorers: [] };
const { files, mutants } = await new Instrumenter(silent).instrument([{ name, content, mutate }], options);

// Stryker counts UTF-16 units within lines, and the caller counts bytes.
const lines = content.split(/(?<=\r\n|\r(?!\n)|[\n\u2028\u2029])/);
const starts = [0];
for (const line of lines) starts.push(starts.at(-1) + Buffer.byteLength(line));
const offset = ({ line, column }) => starts[line] + Buffer.byteLength(lines[line].slice(0, column));

const listed = mutants.map(({ id, mutatorName, replacement, location }) => ({
  id,
  mutator: mutatorName,
  replacement,
  start: offset(location.start),
  end: offset(location.end),
}));
process.stdout.write("\n" + JSON.stringify({ switched: files[0].content, mutants: listed }));
