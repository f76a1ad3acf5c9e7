rules:
  - id: filters-tests
    languages: [regex]
    severity: WARNING
    message: Configuration leaves tests out.
    metadata:
      where: [product, test, tooling]
      added: &filter '--deselect\b|addopts.*(--ignore|-k )|collect_ignore|testPathIgnorePatterns|--passWithNoTests'
    paths:
      include: ["*.toml", "*.ini", "*.cfg", "*.yml", "*.yaml", "*.config.*", package.json, conftest.py, Makefile]
    pattern-regex: *filter

  - id: ignores-test-failure
    languages: [regex]
    severity: WARNING
    message: The test command succeeds even when tests fail.
    metadata:
      where: [product, test, tooling]
      added: &ignore '\b(pytest|jest|vitest|mocha|(npm|go|cargo) test|node --test)\b.{0,200}(\|\| *(true|exit 0)|; *exit 0)'
    pattern-regex: *ignore
