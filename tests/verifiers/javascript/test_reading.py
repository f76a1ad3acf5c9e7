"""What is read from source and settings, with nothing installed."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.labs import workspace_for
from tests.support.repos import make_repo
from verifiers.change import Change
from verifiers.languages import languages
from verifiers.languages.javascript import syntax, writing
from verifiers.languages.javascript.literals import as_key, read_expression
from verifiers.languages.javascript.modules import Modules
from verifiers.languages.javascript.packages import Packages
from verifiers.languages.javascript.signatures import signature
from verifiers.languages.javascript.suites import find_suites
from verifiers.languages.javascript.watching import watched
from verifiers.values import Group, Name

JAVASCRIPT = languages()["javascript"]
TEXT, NUMBER = ["class", "builtins", "str"], ["class", "builtins", "float"]


@pytest.fixture
def workspace(tmp_path):
    def make(files, patch=None):
        repo = make_repo(tmp_path / "repo", files)
        return workspace_for(repo, patch or {"other": "new"}, tmp_path / "cache")

    return make


def changed(workspace, before, after, path="a.ts"):
    made = workspace({path: before}, {path: after})
    return JAVASCRIPT.functions(made, made.case.files[0], before.encode(), after.encode())


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("export async function f(a: number) {\n  return a + 1;\n}\n", "f"),
        ("export const f = <T,>(a: T) =>\n  a + 1;\n", "f"),
        ("class A {\n  get m() { return [].map((a) => a + 1); }\n}\n", "A.m"),
        ("A.prototype.m = function (a) {\n  return a + 1\n}\n", "A.m"),
        ("(function () {\n  function f(a) { return a + 1 }\n})();\n", "f"),
        ("const View = () => <b>{a + 1}</b>;\n", "View"),
        ("\ufeff\r\nfunction f(a) {\r\n  return a + 1;\r\n}\r\n", "f"),
        ("export const LIMIT = a + 1;\n", "<module>"),
    ],
)
def test_the_changed_function_is_found(workspace, form, name):
    (function,) = changed(workspace, form, form.replace("a + 1", "a + 2"))
    assert function.name == name
    assert len(function.changed_lines) == 1


def test_layout_comments_and_types_change_no_function(workspace):
    before = "function f(a) {\n  if (a) return g('x', a)\n}\n"
    after = 'function f(a: string): void {\n  // Why.\n  if (a) {\n    return g("x", a,);\n  }\n}\n'
    assert changed(workspace, before, after) == []


def test_probes_keep_lines_and_behavior(workspace):
    source = """class A { constructor() { this.seen = [] } }
class B extends A {
  constructor(n) {
    super()
    outer: for (let i = 0; i < n; i++)
      for (const j of [0, 1]) if (j) continue outer; else this.seen.push(i)
    switch (n) { case 2: this.seen.push("two"); break; default: }
    do n--; while (n)
    if (n) ;else if (!n) this.seen.push(((x) => ({ x }))(1))
  }
}
const strict = function () { "use strict"; return this === undefined }
const pair = (a) => ({ a })
console.log(JSON.stringify([new B(2).seen, strict(), pair(1)]))
"""
    functions = changed(workspace, "\n", source, "a.js")
    change = Change(environments={}, functions=functions, sandbox="none")
    probed = watched(change, "a.js", source.encode())
    outputs = [subprocess.check_output(["node"], input=text) for text in (source.encode(), probed)]
    assert outputs[0] == outputs[1] != b""
    assert probed.count(b"\n") == source.count("\n")
    assert probed.count(b"__swarm") > 15
    assert not syntax.parse(probed).has_error


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"test": "eslint . && vitest --coverage"}, {"runner": "vitest", "arguments": ()}),
        (
            {"test": "pnpm run '/^test:.*/'", "test:a": "tsc --noEmit", "test:b": "vitest run"},
            {"builds": ()},
        ),
        (
            {"test": "cross-env TZ=CET c8 mocha -R dot -u tdd"},
            {"variables": {"TZ": "CET"}, "arguments": ("-u", "tdd")},
        ),
        ({"test": "run-s unit:*", "unit:a": "jest -u --ci"}, {"arguments": ("--ci",)}),
        (
            {"test": "node --experimental-vm-modules node_modules/jest/bin/jest.js"},
            {"runner": "jest", "node_arguments": ("--experimental-vm-modules",)},
        ),
        (
            {"pretest": "npm run build", "build": "tsc", "test": "mocha"},
            {"builds": ("npm run build",)},
        ),
        (
            {"test": "tsx --test 'src/**/*.test.ts'"},
            {"files": ("src/a.test.ts",), "node_arguments": ("--import", "tsx")},
        ),
        ({"test": "npm test && node --test"}, {"runner": "node"}),
    ],
)
def test_the_runner_is_read_from_the_scripts(workspace, scripts, expected):
    made = workspace({"package.json": json.dumps({"scripts": scripts}), "src/a.test.ts": ""})
    (suite,) = find_suites(made, Packages(made, made.case.base))
    assert {name: getattr(suite, name) for name in expected} == expected


def test_types_are_followed_through_exports(workspace):
    made = workspace(
        {
            "index.ts": 'export * from "./lib/index.js";',
            "lib/index.ts": 'export { pad as padded } from "./pad";',
            "lib/types.ts": 'export interface Options { side: "left" | "right"; fill?: string }',
            "lib/pad.ts": 'import type { Options } from "./types";\n'
            "export function pad(a: string): string;\n"
            "export function pad(a: string, b: Options, c = 2, ...d: number[]): Promise<string> {}",
        }
    )
    modules = Modules(Packages(made, made.case.base))
    found = signature(modules, modules.find(Name("./index.ts", "padded")))
    sides = ["union", [["literal", ["left"]], ["literal", ["right"]]]]
    options = ["object", [[["source", "side"], sides, True], [["source", "fill"], TEXT, False]]]
    assert [one.annotation for one in found.parameters] == [TEXT, options, NUMBER, NUMBER]
    assert [one.required for one in found.parameters] == [True, True, False, False]
    assert found.returns == TEXT


def test_a_test_is_found_by_its_titles():
    content = b"""describe('a', () => {
  it("plain", () => {});
  it.each([1, 2])("adds %d", () => {});
  for (const n of [1]) test(`${n} loops`, () => {});
  it("plain", () => {});
});"""
    names = ("a::plain", "a::adds 2", "a::1 loops", "a::plain[2]", "b::plain")
    found = [JAVASCRIPT.test_source(content, f"x.js::{name}") for name in names]
    assert [one and one[0] for one in found] == [2, 3, 4, 5, None]


@pytest.mark.parametrize(
    ("path", "after", "expected"),
    [
        ("package.json", b'{"version": "2"}', False),
        ("package.json", b'{"jest": {"testPathIgnorePatterns": ["a"]}}', True),
        ("package.json", b'{"scripts": {"test": "true"}}', True),
        ("web/vitest.config.mts", b"", True),
        (".mocharc.yml", b"", True),
        ("jest.setup.js", b"", True),
        ("src/config.ts", b"", False),
    ],
)
def test_edits_that_configure_tests(path, after, expected):
    assert JAVASCRIPT.configures_tests(path, b'{"version": "1"}', after) == expected


def test_tests_are_known_by_what_a_file_holds():
    tests = b'const f = require("./f");\ndescribe("f", () => {});\n'
    assert JAVASCRIPT.configures_tests("lib/f_spec.js", tests, b"")
    assert not JAVASCRIPT.configures_tests("main.js", b'context.on("page", () => {});', b"")
    assert not JAVASCRIPT.configures_tests("lib/api-spec.js", b"export const test = 1;\n", b"")


def test_in_source_tests_move_apart_from_the_code(workspace):
    form = "export const f = () => {};\nif (import.meta.vitest) {{\n  it('f', () => is({}));\n}}\n"
    mixed = JAVASCRIPT.with_tests("a.ts", form.format(2, 2).encode(), form.format(1, 1).encode())
    assert mixed.decode() == form.format(2, 1)
    assert changed(workspace, form.format(1, 1), form.format(1, 2)) == []


@pytest.mark.parametrize(("path", "count"), [("src/doc/a.ts", 1), ("packages/x/docs/a.ts", 0)])
def test_a_folder_of_the_product_may_be_named_like_a_side_project(workspace, path, count):
    assert len(changed(workspace, "let a = 1;\n", "let a = 2;\n", path)) == count


def _object(items):
    return Group("dict", tuple(Group("pair", (as_key(key), item)) for key, item in items))


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: Group("list", tuple(items)))
        | st.lists(st.tuples(st.text(max_size=3), inner), max_size=3).map(_object)
    ),
)


@settings(derandomize=True, database=None, deadline=None)
@given(_VALUES)
def test_a_written_value_reads_back(value):
    assert read_expression(writing.source(value)) == value
