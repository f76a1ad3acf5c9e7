"""A report as JUnit XML: a suite for each layer, and a case for each falsifier."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from swarm_service.cli.text import printable
from swarm_service.formats.wording import explained, place
from verifiers.findings import Finding
from verifiers.report import FalsifierReport, LayerReport, Report

_NOT_XML = dict.fromkeys((0xFFFE, 0xFFFF), "\ufffd")
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def _details(findings: list[Finding]) -> str:
    texts = (f"{each.effect} {place(each)}\n{explained(each)}" for each in findings)
    return printable("\n\n".join(texts))


def _case(
    suite: Element, name: str, result: FalsifierReport | LayerReport, findings: list[Finding]
) -> None:
    case = SubElement(suite, "testcase", classname=f"swarm.{suite.get('name')}", name=name)
    summary = printable(result.summary)
    if stopping := [finding for finding in findings if finding.effect != "note"]:
        failure = SubElement(case, "failure", type=stopping[0].effect, message=summary)
        failure.text = _details(stopping)
    elif result.status in ("error", "unmeasured"):
        SubElement(case, "error" if result.status == "error" else "skipped", message=summary)
    notes = [finding for finding in findings if finding.effect == "note"]
    SubElement(case, "system-out").text = f"{summary}\n\n{_details(notes)}".strip()


def render(report: Report) -> str:
    root = Element("testsuites", name="swarm", time=f"{report.seconds:.3f}")
    # The verdict is a case too, since a low composite asks for review without any finding.
    overall = SubElement(root, "testsuite", name="verdict")
    verdict = SubElement(overall, "testcase", classname="swarm.verdict", name="verdict")
    if report.verdict != "accept":
        tag = "error" if report.verdict == "error" else "failure"
        SubElement(verdict, tag, type=report.verdict, message=printable(report.reason))
    for layer_name, layer in report.layers.items():
        suite = SubElement(root, "testsuite", name=layer_name)
        for name, result in layer.falsifiers.items():
            own = [f for f in report.findings if (f.layer, f.falsifier) == (layer_name, name)]
            _case(suite, name, result, own)
        if not layer.falsifiers:
            _case(suite, layer_name, layer, [])
    for element in (root, *root):
        for attribute, tag in _COUNTS.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    document = tostring(root, encoding="unicode").translate(_NOT_XML)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n'
