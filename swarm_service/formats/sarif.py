"""A report as SARIF 2.1.0, for code scanning."""

import json
from typing import Any
from urllib.parse import quote

from swarm_service.formats.wording import explained, rule_of, shortened
from swarm_service.version import VERSION
from verifiers.findings import Finding
from verifiers.policy import POLICY_PATH
from verifiers.report import Report

_LEVELS = {"reject": "error", "review": "warning", "note": "note"}
_SECURITY_SEVERITIES = {"high": "8.0", "medium": "5.0", "low": "2.0"}


def _message(text: str) -> dict[str, str]:
    """In a message, brackets make links and braces make placeholders."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": shortened(text, 4000).translate(str.maketrans(escapes))}


def _rule(finding: Finding) -> dict[str, Any]:
    properties: dict[str, Any] = {"tags": [finding.layer]}
    if finding.falsifier == "audit":
        severity = _SECURITY_SEVERITIES[finding.severity]
        properties = {"tags": [finding.layer, "security"], "security-severity": severity}
    name = rule_of(finding)
    return {"id": name, "shortDescription": _message(name), "properties": properties}


def _result(finding: Finding, fallback: str) -> dict[str, Any]:
    # GitHub refuses a whole file in which one result has no location.
    location = {
        "artifactLocation": {"uri": quote(finding.path or fallback), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": max(finding.line or 1, 1)},
    }
    result: dict[str, Any] = {
        "ruleId": rule_of(finding),
        "level": _LEVELS[finding.effect],
        "message": _message(explained(finding)),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"swarmFinding/v1": finding.id},
        "properties": {"severity": finding.severity, "effect": finding.effect},
    }
    if dismissed := finding.evidence.get("dismissed"):
        result["suppressions"] = [{"kind": "external", "justification": str(dismissed)}]
    return result


def render(report: Report) -> str:
    fallback = next((finding.path for finding in report.findings if finding.path), POLICY_PATH)
    rules = {rule_of(finding): _rule(finding) for finding in reversed(report.findings)}
    errors = [
        {"level": "error", "message": _message(f"{name}: {layer.summary}")}
        for name, layer in report.layers.items()
        if layer.status == "error"
    ]
    run = {
        "tool": {"driver": {"name": "Swarm", "version": VERSION, "rules": list(rules.values())}},
        "invocations": [
            {"executionSuccessful": report.verdict != "error", "toolExecutionNotifications": errors}
        ],
        "results": [_result(finding, fallback) for finding in report.findings],
        "properties": {
            **report.model_dump(include={"id", "verdict", "reason", "composite"}),
            "layers": {name: layer.status for name, layer in report.layers.items()},
        },
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"
