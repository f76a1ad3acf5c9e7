"""One `swarm run` by a real agent program against our model server, with no other network.

python -m tests.support.real_agents AGENT FOLDER PYTHON [subscription]
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.agents import writing
from tests.support.merging import quick_repo
from tests.support.models import MODEL, model_server
from tests.support.repos import FIX, NEW_TEST
from tests.support.stack import LocalStack

PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.4",
    "copilot": "@github/copilot@1.0.102",
    "gemini": "@google/gemini-cli@0.72.0",
    "opencode": "opencode-ai@1.19.5",
}
KEY = "dummy-key-of-a-test"
_COMMANDS = {
    "You are the reviewer.": writing(NEW_TEST),
    "You are the builder.": writing({"calc.py": FIX["calc.py"]}),
}
_CODEX = """\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"""


def run_offline(agent, programs, folder, python, *more):
    """The result of `main`, from a network namespace of its own and a cleared environment."""
    (folder / "user").mkdir(parents=True)
    isolated = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    done = subprocess.run(
        [*isolated, sys.executable, "-m", __name__, agent, folder, python, *more],
        cwd=Path(__file__).parents[2],
        env={"HOME": str(folder / "user"), "PATH": f"{programs}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _settings(agent, url):
    """The variables, and the files in the user's home, that point the agent at `url`."""
    gemini = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {MODEL: {"cost": {"input": 3, "output": 15}}},
    }
    copilot = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": KEY}
    opencode = {
        "OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"mock": provider}}),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    }
    offline = {"agents": {"presets": {"opencode": {"variables": {"npm_config_offline": "true"}}}}}
    return {
        "claude": ({"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}, {}),
        "codex": ({"OPENAI_API_KEY": KEY}, {".codex/config.toml": _CODEX.format(url=url)}),
        "copilot": ({**copilot, "COPILOT_OFFLINE": "true"}, {}),
        "gemini": (
            {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY},
            {".gemini/settings.json": json.dumps(gemini)},
        ),
        "opencode": (opencode, {"../home/agents.yaml": json.dumps(offline)}),
    }[agent]


def _claude_subscription(url):
    login = {"accessToken": KEY, "expiresAt": 4 * 10**12, "scopes": ["user:inference"]}
    files = {".claude/.credentials.json": json.dumps({"claudeAiOauth": login})}
    return {"ANTHROPIC_BASE_URL": url}, files


def main(agent, folder, python, subscription=False):
    folder = Path(folder)
    repo = quick_repo(folder / "repo")
    with model_server(_COMMANDS) as server:
        url = server.url
        variables, files = _claude_subscription(url) if subscription else _settings(agent, url)
        for name, text in files.items():
            (Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
            (Path.home() / name).write_text(text)
        with LocalStack(folder / "home", **variables) as stack:
            named = f"{agent}:{'mock/' * (agent == 'opencode')}{MODEL}"
            options = ("--agent", named, "--python", python, "--timeout", 120, "--json")
            run = stack.run("run", "clamp ignores `low`", *options, cwd=repo).json
            seen = {
                "run": run,
                "log": stack.run("logs", run["id"]).out,
                "attested": stack.run("attest", "verify", "--json", cwd=repo).json["commits"][0],
                "files": repo.git(
                    "diff-tree", "-r", "--name-only", "--no-commit-id", "main"
                ).split(),
                "logged_in": all(KEY in headers for headers in server.credentials),
            }
    print(json.dumps(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
