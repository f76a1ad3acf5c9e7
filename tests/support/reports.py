"""A finished report and its diff, for whatever shows them."""

from datetime import UTC, datetime

from verifiers.findings import Finding
from verifiers.report import Report

MARKUP = "<img src=x onerror=alert(1)></pre><script>alert(2)</script> | [a](//b) @team ``` \x1b"
DIFF = """diff --git a/calc.py b/calc.py
index 1..2 100644
--- a/calc.py
+++ b/calc.py
@@ -1,2 +1,3 @@
 def clamp(value, low, high):
-    return min(value, high)
+    # {text}
+    return max(low, min(value, high))
"""


def sample_diff(text="Both ends."):
    return DIFF.format(text=text)


def sample_report(text="Plain words", **changes):
    """`text` stands in every field that a patch or its author can fill."""

    def layer(status, *names):
        result = {"status": status, "summary": text, "listed": {"flaky": [text]}}
        return {"status": status, "summary": text, "falsifiers": dict.fromkeys(names, result)}

    def finding(layer, falsifier, effect, path, line, **evidence):
        return Finding(
            layer=layer,
            falsifier=falsifier,
            severity="low" if effect == "note" else "high",
            effect=effect,
            path=path,
            line=line,
            message=text,
            cause=falsifier,
            evidence=evidence,
        )

    findings = [
        finding("quality", "audit", "review", "calc.py", 2, rule=text, test=f"def t():\n {text}"),
        finding("regression", "mutation", "note", "calc.py", 3, diff=f"-max\n+min {text}"),
        finding("regression", "regression", "note", None, None, tests=[text], input=[1, None]),
    ]
    span = {"worker": text, "targets": [text]}
    fields = {
        "id": "0123456789ab",
        "verdict": "review",
        "reason": text,
        "composite": 0.65,
        "sandbox": "bubblewrap",
        "subject": {
            "repository": "calc",
            "title": text,
            "goal": text,
            "base": "a" * 40,
            "tree": "b" * 40,
            "policy_digest": "c",
        },
        "risk": {"score": 0.4, "reasons": [text]},
        "layers": {
            "intent": layer("pass", "intent"),
            "regression": layer("pass", "regression", "mutation"),
            "quality": layer("warn", "audit"),
            "behavior": layer("error", "property"),
            "provenance": layer("unmeasured"),
        },
        "mutation": {"score": 0.9, "tried": 10, "killed": 9},
        "findings": findings,
        "notices": [text],
        "complete": True,
        "seed": 1,
        "created": datetime(2026, 1, 2, tzinfo=UTC),
        "seconds": 2.5,
        "timeline": [
            {**span, "key": "mutation-0", "name": "mutation", "started": 0, "ended": 1.2},
            {**span, "key": "property-0", "name": "property", "started": 1, "ended": 2.5},
        ],
        "steering": [
            {"lead": "1", "summary": text, "source": "mutation-0", "follower": "property-0"}
        ],
    }
    return Report.model_validate(fields | changes)
