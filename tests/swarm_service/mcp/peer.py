"""A worker that writes a fix, and trades reviews with its sibling. It runs in the sandbox.

It speaks MCP to the server that it was given, as an agent program does.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

files = json.loads(sys.argv[1])
(given,) = json.loads(Path(os.environ["SWARM_MCP_CONFIG"]).read_text())["mcpServers"].values()
server = subprocess.Popen(
    [given["command"], *given["args"]],
    env={"PATH": os.environ["PATH"], **given["env"]},
    stdin=subprocess.PIPE,
    stdout=subprocess.PIPE,
    text=True,
)


def ask(method, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    print(json.dumps(message), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())["result"]


def call(tool, **arguments):
    result = ask("tools/call", name=tool, arguments=arguments)
    return result.get("structuredContent") or result["content"][0]["text"]


mail = []


def hear(kind):
    while not (found := [message for message in mail if message["kind"] == kind]):
        mail.extend(call("msg_read", wait_sec=200)["messages"])
    return found[0]


ask(
    "initialize",
    protocolVersion="2025-06-18",
    capabilities={},
    clientInfo={"name": "t", "version": "1"},
)
assert "does not let it start workers" in call("dispatch_worker", agent="x", prompt="y")
assert "cannot write in the name" in call(
    "msg_send", from_session="chair", to_role="sibling", body="x"
)
hear("go")
for name, text in files.items():
    Path(name).write_text(text)
call("msg_send", to_role="sibling", kind="ready", body="Please review.")
sibling = hear("ready")["sender"]
diff = call("worker_diff", session=sibling)["diff"]
objection = "You broke double." if "+    return value * 3" in diff else "Looks right."
call("msg_send", to_worker=sibling, kind="review", body=objection)
review = hear("review")["body"]
verdict = call("verify_patch")["verdict"] if review == "Looks right." else "unverified"
call(
    "verify_report", tests=["all pass"], symbols=["clamp"], summary=f"{sibling}: {review} {verdict}"
)
