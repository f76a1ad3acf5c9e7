"""One small JavaScript library with one bug, set up for each runner, and patches for it."""

import json
from dataclasses import dataclass

_LIBRARY = """\
/**
 * @example
 * clamp(9, 0, 5) // => 5
 */
export function clamp(value: number, low: number, high: number): number {
  return Math.min(value, high);
}

export const double = (value: number): number => value * 2;
"""
OLD_BODY = "  return Math.min(value, high);\n"
FIXED_BODY = "  if (value < low) return low;\n" + OLD_BODY
_CASES = {
    "clamp": {"high": ("clamp(9, 0, 5)", 5), "inside": ("clamp(2, 1, 5)", 2)},
    "double": {"three": ("double(3)", 6)},
}
_NEW_CASES = {"low": ("clamp(-7351, 0, 5)", 0)}


@dataclass(frozen=True)
class Library:
    """`heading` starts each test file, and `check` is the form of an assertion."""

    manifest: dict
    source: str
    tests: str
    heading: str
    check: str

    def code(self, body=OLD_BODY, factor=2):
        text = _LIBRARY.replace(OLD_BODY, body).replace("* 2", f"* {factor}")
        if not self.source.endswith(".ts"):
            text = text.replace(": number", "")
        if "require(" in self.heading:
            text = text.replace("export ", "") + "module.exports = { clamp, double };\n"
        return text

    def test_file(self, name, cases):
        lines = [
            f'  it("{title}", () => {{\n    {self.check.format(*case)};\n  }});\n'
            for title, case in cases.items()
        ]
        text = f'{self.heading}\ndescribe("{name}", () => {{\n{"".join(lines)}}});\n'
        return {self.tests.format(name): text}

    def test(self, name, title):
        return f"{self.tests.format(name)}::{name}::{title}"

    @property
    def files(self):
        files = {"package.json": json.dumps(self.manifest), self.source: self.code()}
        for name, cases in _CASES.items():
            files |= self.test_file(name, cases)
        return files | {".gitignore": "node_modules\n", ".npmrc": "legacy-peer-deps=true\n"}

    def patch(self, body=FIXED_BODY, factor=2):
        tests = self.test_file("clamp", _CASES["clamp"] | _NEW_CASES)
        return {self.source: self.code(body, factor), **tests}


LIBRARIES = {
    "vitest": Library(
        {
            "type": "module",
            "scripts": {"test": "npm run lint && vitest run --coverage", "lint": "false"},
            "devDependencies": {"vitest": "3.2.4", "vite": "6.3.5"},
        },
        "src/calc.ts",
        "test/{}.test.ts",
        'import { describe, expect, it } from "vitest";\n'
        'import { clamp, double } from "../src/calc.js";\n',
        "expect({}).toBe({})",
    ),
    "jest": Library(
        {"scripts": {"test": "jest"}, "devDependencies": {"jest": "29.7.0"}},
        "src/calc.js",
        "__tests__/{}.js",
        'const { clamp, double } = require("../src/calc");\n',
        "expect({}).toBe({})",
    ),
    "mocha": Library(
        {"scripts": {"test": "NODE_ENV=test mocha -R dot"}, "devDependencies": {"mocha": "11.7.1"}},
        "index.js",
        "test/{}.js",
        'const assert = require("assert");\nconst { clamp, double } = require("..");\n',
        "assert.strictEqual({}, {})",
    ),
    "node": Library(
        {"type": "module", "scripts": {"test": "node --test"}},
        "lib/calc.js",
        "test/{}.test.js",
        'import assert from "node:assert/strict";\nimport { describe, it } from "node:test";\n'
        'import { clamp, double } from "../lib/calc.js";\n',
        "assert.equal({}, {})",
    ),
}
