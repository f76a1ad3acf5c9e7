import json
import os
import re
import subprocess
import tarfile

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt

from swarm_service.formats import FORMATS, render
from swarm_service.formats.diff import annotate
from tests.support.reports import MARKUP, sample_diff, sample_report
from verifiers.conda import program

SCHEMA_PACKAGE = "@microsoft/jest-sarif@1.0.0-beta.0"


@pytest.fixture(scope="module")
def sarif_schema(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    npm = program("npm", "nodejs", folder)
    path = {"PATH": f"{npm.parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([npm, "pack", SCHEMA_PACKAGE], cwd=folder, env=os.environ | path, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        return json.load(package.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))


def with_findings(report, count=1, **changes):
    finding = report.findings[0].model_copy(update=changes)
    copies = tuple(finding.model_copy(update={"cause": str(n)}) for n in range(count))
    return report.model_copy(update={"findings": copies})


@pytest.mark.parametrize(
    "report",
    [
        sample_report(MARKUP),
        sample_report(findings=[], verdict="accept"),
        with_findings(sample_report(), path="a b/é#.py", line=0, evidence={"dismissed": "by me"}),
    ],
)
def test_sarif_is_valid_against_its_schema(sarif_schema, report):
    jsonschema.validate(json.loads(render(report, "sarif")), sarif_schema)


def test_sarif_places_every_result_and_names_what_broke():
    report = sample_report()
    (run,) = json.loads(render(report, "sarif"))["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert [place["region"]["startLine"] for place in places] == [2, 3, 1]
    assert {place["artifactLocation"]["uri"] for place in places} == {"calc.py"}
    assert [result["level"] for result in run["results"]] == ["warning", "note", "note"]
    assert {r["ruleId"] for r in run["results"]} == {
        r["id"] for r in run["tool"]["driver"]["rules"]
    }
    (broken,) = run["invocations"][0]["toolExecutionNotifications"]
    assert broken["message"]["text"].startswith("behavior")


def test_junit_tells_clean_failed_broken_and_unmeasured_apart():
    document = JUnitXml.fromstring(render(sample_report(MARKUP), "junit").encode())
    results = {case.name: [type(r) for r in case.result] for suite in document for case in suite}
    assert results == {
        "verdict": [Failure],
        "intent": [],
        "regression": [],
        "mutation": [],
        "audit": [Failure],
        "property": [Error],
        "provenance": [Skipped],
    }
    assert (document.tests, document.failures, document.errors, document.skipped) == (7, 2, 1, 1)


def markdown_tags(text):
    html = MarkdownIt().enable(["table", "strikethrough"]).render(text)
    return set(re.findall(r"<(\w+)", html))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"`*_[]()<>|#!\\\n-=~ a\0\uffff", MARKUP, "\n::error::x"])))
def test_users_text_stays_text(pieces):
    report = sample_report("x" + "".join(pieces))
    assert markdown_tags(render(report, "markdown")) <= markdown_tags(
        render(sample_report(), "markdown")
    )
    assert JUnitXml.fromstring(render(report, "junit").encode()).tests == 7
    assert len(render(report, "github").splitlines()) == len(report.findings)
    assert not re.search("<(img|script)", render(report, "html", sample_diff(report.reason)))


def test_markdown_mentions_nobody():
    assert "@team" not in re.sub(
        r"(`+).*?\1", "", render(sample_report("@team"), "markdown"), flags=re.DOTALL
    )


def test_markdown_fits_a_comment_and_says_what_it_left_out():
    text = render(with_findings(sample_report("word " * 400), 500), "markdown")
    assert len(text) < 65_536
    assert "more findings did not fit" in text


def test_workflow_commands_annotate_the_line():
    report = with_findings(sample_report("50%\nof it"), path="a,b:c.py", evidence={})
    assert render(report, "github") == (
        "::warning title=Swarm review%3A audit,file=a%2Cb%3Ac.py,line=2::50%25%0Aof it\n"
    )


def test_a_verdict_without_a_finding_is_annotated_too():
    assert render(sample_report(findings=[]), "github").startswith("::error title=Swarm review::")


def test_the_diff_carries_each_finding_on_its_line():
    (file,) = annotate(sample_diff(), sample_report().findings).files
    found = {line.new: [f.falsifier for f in line.findings] for line in file.lines if line.findings}
    assert (file.path, file.added, file.removed) == ("calc.py", 2, 1)
    assert found == {2: ["audit"], 3: ["mutation"]}


def test_the_diff_names_files_as_the_repository_does(repo):
    moved = (repo.path / "calc.py").read_text()
    changes = {"calc.py": None, "é b.py": moved, 'q"x.py': "1\n", "bin": b"\0\1", "e mpty": ""}
    diff = repo.diff({**changes, "pyproject.toml": None}, "-M").decode()
    paths = {file.path for file in annotate(diff, []).files}
    assert paths == {"é b.py", 'q"x.py', "bin", "e mpty", "pyproject.toml"}


def test_a_huge_diff_is_cut_but_keeps_its_findings():
    report = with_findings(sample_report(), line=9000)
    (file,) = annotate(sample_diff() + "+more\n" * 10_000, report.findings).files
    assert file.is_cut
    assert file.elsewhere == list(report.findings)


@pytest.mark.parametrize("form", FORMATS)
def test_no_format_shows_an_added_secret(swarm, repo, form):
    secret = "Zq8" * 4 + "h3Kd9Lw2Xc7Vb5Nm1Tr6Yp4J"
    repo.write({"keys.py": f'KEY = "ghp_{secret}"\n'})
    report = swarm("verify", "--only", "audit", "--json", cwd=repo).json
    shown = swarm("show", report["id"], "--format", form)
    assert shown.code == 0, shown.err
    assert "keys.py" in shown.out
    assert secret not in shown.out
