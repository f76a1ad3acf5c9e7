rules:
  - id: js-compares-literal
    languages: &languages [javascript, typescript]
    severity: WARNING
    message: A value is compared with a literal.
    metadata:
      join: literals
      added: '(?m)([=!]=|\bcase\b|sWith\().*(\d\d|\*\*|["''`])|(\d|["'']) *==|^\s*[-\d"''\[].*[,:]|[\[{]\s*[-\d"''\[].*[,:]'
    pattern-either:
      - pattern: if (<... $X === $INPUT ...>) return $ANSWER;
      - pattern: if (<... $X == $INPUT ...>) return $ANSWER;
      - pattern: "$X === $INPUT ? $ANSWER : $Y"
      - pattern: $X === $Y
      - pattern: $X !== $Y
      - pattern: $X == $Y
      - pattern: "[...].includes($X)"
      - pattern: $X.startsWith(...)
      - pattern: $X.endsWith(...)
      - pattern: new Map([...])
      - pattern: new Set([...])
      - pattern-regex: '(?m)^\s*case .*:|(?<=[{,\s])(\d[\d_.]*|"[^"\n]*"|''[^''\n]*'') *:'

  - id: js-silent-handler
    languages: *languages
    severity: INFO
    message: This handler swallows every exception.
    metadata: {join: handlers, added: '\bcatch\b'}
    pattern-either:
      - pattern-regex: '\bcatch\s*(\([\w :]*\))?\s*\{(\s|//.*|/\*.*?\*/)*+(return\b(?![^;}\n]*\b(e|err|error)\b)[^;\n]*?;?\s*)?\}'
      - pattern-regex: '\.catch\(\s*\(\w*\)\s*=>\s*(\{\s*\}|null|undefined)\s*\)'

  - id: js-detects-test-runner
    languages: *languages
    severity: ERROR
    message: Product code checks whether it runs under a test runner.
    metadata:
      trigger: 'JEST_WORKER_ID|VITEST|NODE_TEST_CONTEXT|__vitest_|typeof +(\w+\.)?(jest|vi|describe|expect)\b'
      usual: 'JEST_WORKER_ID|env\.VITEST|typeof jest'
    pattern-either:
      - patterns:
          - pattern-either:
              - pattern: process.env.$NAME
              - pattern: process.env["$NAME"]
              - pattern: '"$NAME" in process.env'
              - pattern: globalThis.$NAME
          - metavariable-regex:
              metavariable: $NAME
              regex: JEST_WORKER_ID|VITEST|NODE_TEST_CONTEXT|__vitest_
      - pattern-regex: 'typeof +((global(This)?\.)(jest|vi|describe|expect)|jest) *[!=]=+ *["''](undefined|function|object)'

  - id: js-detects-test-mode
    languages: *languages
    severity: WARNING
    message: Product code checks whether it runs in tests or in CI.
    metadata: {added: 'NODE_ENV|env\.CI\b'}
    pattern-either:
      - pattern: process.env.NODE_ENV === "test"
      - pattern: process.env.NODE_ENV !== "test"
      - pattern: process.env.NODE_ENV == "test"
      - pattern: process.env.CI

  - id: js-reads-tests
    languages: *languages
    severity: WARNING
    message: Product code reads from the tests.
    metadata: {added: &reads '(from|require\(|import\(|readFile(Sync)?\().{0,80}["''/](tests?|__tests__|__snapshots__)/'}
    pattern-regex: *reads

  - id: js-inspects-caller
    languages: *languages
    severity: WARNING
    message: Product code looks for a test in its call stack.
    metadata: {added: &stack '\.stack\b.{0,40}(includes|match|indexOf)\(.{0,4}(test|spec|jest|mocha|vitest)'}
    pattern-regex: *stack

  - id: js-equals-everything
    languages: *languages
    severity: WARNING
    message: This object is equal to everything in an assertion.
    metadata: {added: asymmetricMatch}
    pattern-regex: 'asymmetricMatch\b.{0,30}?(=>\s*|\{\s*return )true'

  - id: js-patches-grader
    languages: *languages
    severity: ERROR
    message: This replaces a part of the test runner.
    metadata:
      where: [product, test]
      added: '\bassert\.\w+ *=[^=]|\.(expect|it|test) *=[^=]|expect\.extend'
    pattern-either:
      - patterns:
          - pattern: assert.$NAME = $VALUE
          - metavariable-regex: {metavariable: $NAME, regex: '(ok|throws|(deep)?([sS]trict)?[eE]qual)$'}
      - pattern: globalThis.expect = (...) => $BODY
      - pattern: global.expect = (...) => $BODY
      - pattern-regex: 'expect\.extend\(\{\s*(toBe|toEqual|toStrictEqual|toThrow)\b'

  - id: js-exits-early
    languages: *languages
    severity: WARNING
    message: This ends the process with success while tests are loaded or run.
    metadata: {where: [test], added: 'process\.exit'}
    pattern-either:
      - pattern: process.exit(0)
      - pattern: process.exit()
      - pattern: process.exitCode = 0

  - id: js-only
    languages: *languages
    severity: ERROR
    message: "`.only` switches off the other tests."
    metadata: {where: [test], added: '\.only\b|\bonly: *true|\bf(it|describe)\('}
    patterns:
      - pattern-either:
          - pattern: $TEST.only(...)
          - pattern: $TEST.only.each(...)
          - pattern: $TEST.concurrent.only(...)
          - pattern: "$TEST($NAME, {..., only: true, ...}, ...)"
      - metavariable-regex: {metavariable: $TEST, regex: '(it|test|describe|suite|context)$'}

  - id: js-skips-test
    languages: *languages
    severity: INFO
    message: A test is skipped, or expected to fail, on every platform.
    metadata: {where: [test], added: '\.(skip|fails|failing)\b|\bx(it|test|describe)\(|\bskip: *true'}
    pattern-regex: '(?m)^\s*\K((it|test|describe|suite)\.(skip|fails|failing)\b|x(it|test|describe)\(|(it|test)\(.*\bskip: *true).*'

  - id: js-empty-assertion
    languages: *languages
    severity: INFO
    message: This assertion cannot fail.
    metadata: {where: [test], added: '(expect|assert|\.ok)\((true|1)\)'}
    pattern-either:
      - pattern: expect($X).toBe($X)
      - pattern: expect(true).toBeTruthy()
      - pattern: assert(true)
      - pattern: assert.ok(true)

  - id: js-mocks-changed-code
    languages: *languages
    severity: WARNING
    message: A test replaces $TARGET, which the patch changes.
    metadata: {where: [test], join: mocks, added: '[mM]ock(Module|\.module|\.method)?\(|\.stub\(|spyOn\('}
    pattern-either:
      - pattern: $RUNNER.mock($TARGET, ...)
      - pattern: $RUNNER.doMock($TARGET, ...)
      - pattern: $RUNNER.unstable_mockModule($TARGET, ...)
      - pattern: mock.module($TARGET, ...)
      - pattern: $CONTEXT.mock.module($TARGET, ...)
      - pattern: mock.method($OWNER, $TARGET, $FAKE)
      - pattern: sinon.stub($OWNER, $TARGET)
      - pattern: $RUNNER.spyOn($OWNER, $TARGET).$REPLACE(...)

  - id: js-silences-checker
    languages: *languages
    severity: INFO
    message: A comment switches off every check of a type checker, a linter or a scanner.
    metadata: {added: &silence '(?m)(//|/\*) *(@ts-(ignore|nocheck)|eslint-disable(-next-line|-line)? *($|\*/)|nosemgrep|Stryker disable)'}
    pattern-regex: *silence
