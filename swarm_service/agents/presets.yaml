# How each agent is started. docs/agents.md explains the keys, and how to override them.
claude:
  command: claude -p --output-format stream-json --verbose --permission-mode acceptEdits
    --allowedTools Bash --setting-sources user --strict-mcp-config
  format: claude
  modelArgs: --model {model}
  costArgs: --max-budget-usd {cost}
  serverArgs: --mcp-config {serverFile} --allowedTools mcp__{server}
  login:
    variables:
      - ANTHROPIC_API_KEY
      - ANTHROPIC_AUTH_TOKEN
      - CLAUDE_CODE_OAUTH_TOKEN
      - AWS_BEARER_TOKEN_BEDROCK
    files: [.claude/.credentials.json]
  forward: [ANTHROPIC_*, CLAUDE_CODE_USE_*, CLAUDE_CODE_MAX_*, AWS_REGION]
  variables:
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
    DISABLE_AUTOUPDATER: "1"

codex:
  # Its own sandbox cannot start inside ours.
  command: codex exec --json --sandbox danger-full-access
  format: codex
  modelArgs: --model {model}
  login:
    variables: [CODEX_API_KEY, OPENAI_API_KEY]
    files: [.codex/auth.json]
  forward: [OPENAI_*]
  files: [.codex/config.toml]

copilot:
  command: copilot --output-format json --no-ask-user --allow-all-tools
    --usage-output-file {home}/usage.json
  format: copilot
  modelArgs: --model {model}
  serverArgs: --additional-mcp-config @{serverFile}
  # GH_TOKEN and GITHUB_TOKEN are left out, since they can often push to the target branch.
  login:
    variables: [COPILOT_GITHUB_TOKEN, COPILOT_PROVIDER_BASE_URL]
    files: [.copilot/config.json]
  forward: [COPILOT_PROVIDER_*, COPILOT_MODEL, COPILOT_OFFLINE]
  variables:
    COPILOT_AUTO_UPDATE: "false"

gemini:
  command: gemini --acp --skip-trust
  format: acp
  modelArgs: --model {model}
  login:
    variables: [GEMINI_API_KEY, GOOGLE_API_KEY]
    files: [.gemini/oauth_creds.json]
  forward: [GEMINI_MODEL, GOOGLE_GEMINI_*, GOOGLE_GENAI_*, GOOGLE_CLOUD_PROJECT, GOOGLE_CLOUD_LOCATION]
  files: [.gemini/settings.json, .gemini/google_accounts.json]

opencode:
  # Only its log says that it is retrying after a usage limit.
  command: opencode acp --print-logs --log-level ERROR
  format: acp
  login:
    variables: [OPENCODE_API_KEY, OPENCODE_CONFIG_CONTENT, ANTHROPIC_API_KEY, OPENAI_API_KEY]
    files: [.local/share/opencode/auth.json, .config/opencode/opencode.json]
  files: [.config/opencode/opencode.jsonc]
  forward: [OPENCODE_DISABLE_*]
  variables:
    OPENCODE_DISABLE_PROJECT_CONFIG: "1"
    OPENCODE_DISABLE_AUTOUPDATE: "1"
    OPENCODE_DISABLE_SHARE: "1"

cursor:
  command: cursor-agent -p --force --trust --output-format stream-json {prompt}
  format: claude
  modelArgs: --model {model}
  login:
    variables: [CURSOR_API_KEY]
    files: [.config/cursor/auth.json]

# No vendor's page gives a headless command or the place of the login.
agy: {}

grok:
  command: grok --no-auto-update --always-approve --cwd {tree} -p {prompt}
  modelArgs: -m {model}
  login:
    variables: [XAI_API_KEY]
    files: [.grok/auth.json]

kimi:
  command: kimi -p {prompt}
  modelArgs: -m {model}
  login:
    files: [.kimi-code/config.toml]
  files: [.kimi-code/credentials/kimi-code.json]
  forward: [KIMI_*]

commandcode:
  command: cmd --dangerously-skip-permissions -p {prompt}
  modelArgs: --model {model}
  login:
    variables: [COMMAND_CODE_API_KEY]
    files: [.commandcode/auth.json]
