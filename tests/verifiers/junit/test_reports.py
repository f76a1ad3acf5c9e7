"""Reports of test runners and mutation tools, and Rust's inline tests."""

import json

import pytest

from verifiers.errors import CannotVerify
from verifiers.languages.junit.mutation_tools import read_mutants
from verifiers.languages.junit.reports import Locator, read_junit, report_files
from verifiers.languages.junit.rust_source import with_tests

REPORT = """<?xml version="1.0" encoding="{}"?>
<testsuites><testsuite name="outer"><testsuite name="inner">
  <testcase classname="shop.CartTest$Empty" name="größe" time="0.5"/>
  <testcase classname="shop.CartTest" name="adds"><error message="boom">trace</error></testcase>
  <testcase classname="shop.CartTest" name="adds"/>
  <testcase classname="Cart" file="./spec/cart_spec.rb" name="waits"><skipped/></testcase>
</testsuite></testsuite></testsuites>
"""
PATHS = ["src/test/java/shop/CartTest.java", "spec/cart_spec.rb"]


def read(tmp_path, content):
    (tmp_path / "report.xml").write_bytes(content)
    return read_junit(tmp_path, report_files(tmp_path, "./*.xml"), Locator(PATHS))


@pytest.mark.parametrize(
    "content",
    [
        REPORT.format("utf-8").encode(),
        REPORT.format("utf-8").replace("\n", "\r\n").encode("utf-8-sig"),
        REPORT.format("utf-16").encode("utf-16"),
    ],
)
def test_cases_get_their_files_and_the_worse_of_two_results(tmp_path, content):
    assert {test: one.status for test, one in read(tmp_path, content).tests.items()} == {
        f"{PATHS[0]}::Empty::größe": "passed",
        f"{PATHS[0]}::adds": "failed",
        f"{PATHS[1]}::Cart::waits": "skipped",
    }


@pytest.mark.parametrize("content", [b"", b"<testsuite><testcase", b"<html/>"])
def test_a_damaged_report_is_named(tmp_path, content):
    assert "report.xml is not a JUnit report" in read(tmp_path, content).broken[""]


def test_a_link_out_of_the_checkout_is_not_read(tmp_path):
    (tmp_path / "tree").mkdir()
    (tmp_path / "outside.xml").write_text("<testsuite/>")
    (tmp_path / "tree" / "report.xml").symlink_to(tmp_path / "outside.xml")
    assert report_files(tmp_path / "tree", "*.xml") == []


def test_each_mutation_format():
    pit = (
        '<mutations><mutation status="SURVIVED"><sourceFile>A.java</sourceFile>'
        "<mutatedClass>p.A</mutatedClass><lineNumber>3</lineNumber>"
        "<description>negated</description></mutation></mutations>"
    )
    mutant = {"file": "a.rs", "span": {"start": {"line": 4}}, "replacement": "0"}
    outcomes = [
        {"scenario": "Baseline"},
        {"scenario": {"Mutant": mutant}, "summary": "MissedMutant"},
    ]
    gremlin = {"file_name": "a.go", "mutations": [{"line": 5, "type": "X", "status": "LIVED"}]}
    reports = [pit, json.dumps({"outcomes": outcomes}), json.dumps({"files": [gremlin]})]
    rows = [row for report in reports for row in read_mutants("found", report.encode())]
    assert [row[:2] for row in rows] == [("p/A.java", 3), ("a.rs", 4), ("a.go", 5)]
    with pytest.raises(CannotVerify, match="found is not a report of PIT"):
        read_mutants("found", b"{}")


def test_inline_tests_move_without_their_code():
    form = 'fn f() -> u8 {{ {} }}\n#[cfg(test)]\nmod tests {{ #[test] fn t() {{ "}}"; {} }} }}\n'
    mixed = with_tests(form.format(1, "old()").encode(), form.format(2, "new()").encode())
    assert [part in mixed for part in (b"{ 1 }", b"new()", b"{ 2 }", b"old()")] == [1, 1, 0, 0]
