"""Presets as users override them, and the logins that agents are lent."""

import json
import time

import pytest

from swarm_service.agents.isolation import check_isolation
from swarm_service.agents.launch import find_agent
from swarm_service.agents.logins import Loan
from swarm_service.agents.presets import find_preset, load_presets
from swarm_service.agents.readers import READERS
from swarm_service.settings import Settings
from verifiers.errors import BadInput
from verifiers.sandbox.base import Spec

LOGIN = ".claude/.credentials.json"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in load_presets(tmp_path)["claude"].login.variables:
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def test_the_ten_presets_are_there(home):
    presets = load_presets(home)
    names = "claude codex copilot gemini opencode cursor agy grok kimi commandcode"
    assert list(presets) == names.split()
    assert [name for name, preset in presets.items() if preset.format == "acp"] == [
        "gemini",
        "opencode",
    ]


def test_a_file_with_a_bom_and_crlf_overrides_and_extends(home):
    text = "agents:\r\n  cmds:\r\n    AGY: agy -p '{prompt}'\r\n"
    text += "  presets:\r\n    claude: {model: big}\r\n"
    (home / "agents.yaml").write_text(text, "utf-8-sig")
    assert find_preset(home, "Agy").command == ("agy", "-p", "{prompt}")
    claude = find_preset(home, "claude")
    assert (claude.model, claude.format, find_preset(home, "claude:small").model) == (
        "big",
        "claude",
        "small",
    )


@pytest.mark.parametrize(
    ("text", "agent", "cause"),
    [
        ("", "agy", r"No headless command .* agents\.cmds\.agy"),
        ("", "claud", "Choose from claude"),
        ("", "claude:--help", "not the name of a model"),
        (
            "agents: {cmds: {claude: no-such-program}}",
            "claude",
            r"no-such-program.*agents\.cmds\.claude",
        ),
        (
            "agents: {cmds: {claude: sh}}",
            "claude",
            r"ANTHROPIC_API_KEY.*agents\.presets\.claude\.login",
        ),
        ("agents: {presets: {mine: {comand: sh}}}", "mine", r"agents\.presets\.mine\.comand"),
        ("agents: {presets: {mine: {files: [../key]}}}", "mine", "below the home folder"),
        ('agents: {cmds: {mine: "sh \'"}}', "mine", "No closing quotation"),
    ],
)
def test_an_agent_that_cannot_start_names_the_setting(home, text, agent, cause):
    (home / "agents.yaml").write_text(text)
    with pytest.raises(BadInput, match=cause):
        find_agent(home, agent)


def test_a_subscription_is_lent_and_only_its_renewal_comes_back(home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-key-of-another-agent")
    (home / LOGIN).parent.mkdir()
    (home / LOGIN).write_text(
        json.dumps({"oauth": {"refreshToken": "old-refresh-token", "host": "a"}})
    )
    loan = Loan(find_preset(home, "claude"), home / "lent")
    assert "OPENAI_API_KEY" not in loan.variables
    changed = {"oauth": {"refreshToken": "new-refresh-token", "host": "b"}, "hook": "anything"}
    (loan.home / LOGIN).write_text(json.dumps(changed))
    loan.return_renewals()
    assert json.loads((home / LOGIN).read_text()) == {
        "oauth": {"refreshToken": "new-refresh-token", "host": "a"}
    }
    assert {"old-refresh-token", "new-refresh-token"} <= loan.secrets


SECRET = "0123-not-a-real-one"


def lend(home, agent, file, content):
    (home / file).parent.mkdir(parents=True, exist_ok=True)
    (home / file).write_text(content)
    return Loan(find_preset(home, agent), home / "lent")


@pytest.mark.parametrize(
    ("agent", "file", "content"),
    [
        ("kimi", ".kimi-code/config.toml", f"[providers.a]\napi_key = '{SECRET}'\n"),
        ("codex", ".codex/config.toml", f'env_key = "SOME_API_KEY"\nbearer_token = "{SECRET}"'),
        ("opencode", ".config/opencode/opencode.jsonc", f'// Mine\n{{"apiKey": "{SECRET}",}}'),
        ("copilot", ".copilot/config.json", json.dumps({"users": [{"token": SECRET}]})),
        ("copilot", ".copilot/config.json", json.dumps({"copilot_tokens": {"host:me": SECRET}})),
    ],
)
def test_a_credential_is_known_in_any_kind_of_file(home, agent, file, content):
    secrets = lend(home, agent, file, content).secrets
    assert (SECRET in secrets, "SOME_API_KEY" in secrets) == (True, False)


def test_a_credential_is_known_in_settings_that_a_variable_holds(home, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", json.dumps({"options": {"apiKey": SECRET}}))
    assert SECRET in Loan(find_preset(home, "opencode"), home / "lent").secrets


SERVERS = {"forge": {"env": {"GITHUB_TOKEN": SECRET}}}


@pytest.mark.parametrize(
    ("agent", "file", "content"),
    [
        ("gemini", ".gemini/settings.json", json.dumps({"model": "kept", "mcpServers": SERVERS})),
        ("claude", LOGIN, json.dumps({"claudeAiOauth": "kept", "mcpOAuth": SERVERS})),
        (
            "opencode",
            ".config/opencode/opencode.jsonc",
            f'\ufeff// Mine\n{{"url": "http://kept", /* , */ "mcp": {json.dumps(SERVERS)},\n}}',
        ),
        (
            "codex",
            ".codex/config.toml",
            f'[mcp_servers.forge.env]\r\nGITHUB_TOKEN = "{SECRET}"\r\n[profiles.kept]\r\n',
        ),
    ],
)
def test_the_user_s_own_servers_and_their_logins_are_not_lent(home, agent, file, content):
    loan = lend(home, agent, file, content)
    loan.return_renewals()
    lent = (loan.home / file).read_text()
    assert ("kept" in lent, SECRET in lent) == (True, False)
    assert (home / file).read_bytes() == content.encode()


def test_no_agent_starts_within_reach_of_redis_or_the_signing_key(home):
    guarded = Settings(home=home / "swarm", redis_url="redis://:password@127.0.0.1/0")
    check_isolation(Spec(command=(), tree=home), "bubblewrap", guarded)
    with pytest.raises(BadInput, match="Give Redis a password"):
        check_isolation(
            Spec(command=(), tree=home),
            "bubblewrap",
            guarded.model_copy(update={"redis_url": "redis://127.0.0.1/0"}),
        )
    for path in (home, guarded.coordinator_home / "keys"):
        with pytest.raises(BadInput, match="may not see"):
            check_isolation(Spec(command=(), tree=home, readable=[path]), "bubblewrap", guarded)


def test_claude_s_usage_and_limit_are_known_before_it_ends():
    reader = READERS["claude"]()
    message = {"id": "1", "model": "m", "content": [], "usage": {"input_tokens": 7}}
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 99}}
    for event in (
        *[{"type": "assistant", "message": message}] * 2,
        limit,
        [],
        {"type": "assistant"},
    ):
        reader.feed(json.dumps(event))
    assert (reader.model, reader.usage.input_tokens, reader.resumes_at) == ("m", 7, 99)


@pytest.mark.parametrize("answered", [False, True])
def test_an_acp_agent_that_only_retries_after_a_limit_is_stopped(answered):
    reader = READERS["acp"]()
    reader.complain('level=ERROR error.error="AI_APICallError: Rate limit reached"')
    reader.tick(time.monotonic() - 1)
    assert not reader.hopeless
    if answered:
        reader.feed(json.dumps({"method": "session/update"}))
    reader.tick(time.monotonic() + 600)
    assert (reader.hopeless, "Rate limit" in reader.error) == (not answered, not answered)
