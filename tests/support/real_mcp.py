"""The real claude program calls `verify_patch`, as a chair and as a worker, on a model of ours.

python -m tests.support.real_mcp FOLDER, in a network namespace and with a HOME of its own.
"""

import asyncio
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.agents import PYTHON, writing
from tests.support.mcp_client import connected
from tests.support.merging import quick_repo
from tests.support.models import MODEL, anthropic
from tests.support.real_agents import KEY
from tests.support.repos import BREAKING_FIX, FIX
from tests.support.stack import LocalStack

VERIFY = ("mcp__swarm__verify_patch", {"goal": "clamp ignores low"})
CALLS = {
    "Play the chair.": [("Bash", {"command": writing(BREAKING_FIX)}), VERIFY],
    "Play the worker.": [("Bash", {"command": writing(FIX)}), VERIFY],
}


class Model(BaseHTTPRequestHandler):
    """It makes each of a prompt's calls in turn, and keeps the last result that it is shown."""

    results = {}

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        request = json.loads(text)
        blocks = [
            b for m in request["messages"] if type(m["content"]) is list for b in m["content"]
        ]
        results = [block["content"] for block in blocks if block["type"] == "tool_result"]
        cue = next((cue for cue in CALLS if cue in text and request.get("tools")), None)
        waiting = CALLS[cue][len(results) :] if cue else []
        if cue and not waiting:
            self.results[cue] = results[-1]
        events = list(anthropic(bool(waiting)))
        if waiting:
            events[0]["message"]["id"] = f"msg_{len(results)}"
            events[1]["content_block"] |= {"id": f"toolu_{len(results)}", "name": waiting[0][0]}
            events[2]["delta"]["partial_json"] = json.dumps(waiting[0][1])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


async def dispatch(stack, repo):
    async with connected(stack, repo) as tools:
        work = {"agent": f"claude:{MODEL}", "prompt": "Play the worker."}
        await tools.call("dispatch_worker", **work, wait=True)


def main(folder):
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    variables = {
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}",
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "MCP_TIMEOUT": "200000",
    }
    repo = quick_repo(folder / "repo")
    with LocalStack(folder / "home", **variables) as stack:
        asyncio.run(dispatch(stack, repo))
        assert stack.run("init", "--claude", cwd=repo).code == 0
        servers = json.loads((repo.path / ".mcp.json").read_text())
        servers["mcpServers"]["swarm"]["args"] += PYTHON
        repo.commit()
        command = ["claude", "-p", "Play the chair.", "--model", MODEL, "--setting-sources", "user"]
        command += ["--mcp-config", json.dumps(servers), "--allowedTools", "Bash", "mcp__swarm"]
        quiet = {"stdin": subprocess.DEVNULL, "stdout": sys.stderr}
        subprocess.run(command, cwd=repo, env=stack.env, check=True, **quiet)
    print(json.dumps(Model.results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
