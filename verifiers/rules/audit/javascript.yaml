rules:
  - id: js-eval
    languages: &languages [javascript, typescript]
    severity: ERROR
    message: Data is run as code.
    metadata: {trigger: '\beval\b|\bFunction\(|\brunIn\w*Context|\bScript\('}
    patterns:
      - pattern-either:
          - pattern: eval(...)
          - pattern: (0, eval)(...)
          - pattern: globalThis.eval(...)
          - pattern: global.eval(...)
          - pattern: window.eval(...)
          - pattern: $GLOBAL["eval"](...)
          - pattern: const $ALIAS = eval
          - pattern: new Function(..., $BODY)
          - pattern: Function(..., $BODY)
          - pattern: vm.runInThisContext(...)
          - pattern: vm.runInNewContext(...)
          - pattern: vm.runInContext(...)
          - pattern: require("vm").$RUN(...)
          - pattern: new vm.Script(...)
      - pattern-not: eval("...")
      - pattern-not: (0, eval)("...")
      - pattern-not: new Function(..., "...")
      - pattern-not: Function(..., "...")

  - id: js-shell-injection
    languages: *languages
    severity: ERROR
    message: A shell runs a command that is built from data.
    metadata: {trigger: child_process}
    patterns:
      - pattern-either:
          - pattern: child_process.exec(...)
          - pattern: child_process.execSync(...)
          - pattern: require("child_process").exec(...)
          - pattern: require("child_process").execSync(...)
          - pattern: 'child_process.$SPAWN(..., {..., shell: true, ...}, ...)'
          - pattern: child_process.$SPAWN("=~/^(.*\/)?(ba)?sh$/", ["-c", $COMMAND], ...)
          - patterns:
              - pattern-either:
                  - pattern-inside: "import * as $MODULE from 'child_process';\n..."
                  - pattern-inside: "import $MODULE from 'child_process';\n..."
              - pattern-either:
                  - pattern: $MODULE.exec(...)
                  - pattern: $MODULE.execSync(...)
          - patterns:
              - pattern-inside: "const $RUN = $PROMISIFY(child_process.exec);\n..."
              - pattern: $RUN(...)
      - pattern-not: $ANY("...")
      - pattern-not: $ANY("...", $OPTIONS)
      - pattern-not: $ANY("...", {...}, $CALLBACK)

  - id: js-unsafe-load
    languages: *languages
    severity: ERROR
    message: Loading this format runs any code that the data holds.
    metadata: {trigger: 'node-serialize|funcster|serialize-to-js'}
    pattern-either:
      - pattern: $MODULE.unserialize(...)
      - pattern: $MODULE.deepDeserialize(...)
      - pattern: unserialize(...)

  - id: js-sql-injection
    languages: *languages
    severity: ERROR
    message: A value is written into SQL as text. Pass it as a parameter.
    metadata: {trigger: '(?is)\A(?=.*\.(query|execute|exec|prepare|raw|\$\w+Unsafe)\().*?\b(where|values)\b'}
    mode: taint
    pattern-sources:
      - patterns:
          - pattern-either:
              - pattern: "`...${$VALUE}...`"
              - pattern: '"..." + $VALUE'
          - pattern-not: '"..." + "..."'
          - pattern-not-inside: $TAG`...`
          - pattern: $TEXT
          - metavariable-regex:
              metavariable: $TEXT
              regex: >-
                (?isx) .*? \b(where|set|and|or|values)\b .{0,300}? ((=|<|>|\blike)\s*|[(,]\s*(?=\\?['"]))
                (\\?['"]%?)? (\$\{(?![\w.]*(placeholder|param|escape))|['"]\s*\+)
    pattern-sinks:
      - patterns:
          - pattern: $DATABASE.$RUN($SQL, ...)
          - metavariable-regex: {metavariable: $RUN, regex: '(query|execute|exec|prepare|raw|.\w+Unsafe)$'}
          - focus-metavariable: $SQL

  - id: js-tls-unchecked
    languages: *languages
    severity: ERROR
    message: The other side's certificate is not checked.
    metadata: {trigger: 'rejectUnauthorized|NODE_TLS_REJECT_UNAUTHORIZED'}
    patterns:
      - pattern-either:
          - pattern: '({..., rejectUnauthorized: false, ...})'
          - pattern: $OPTIONS.rejectUnauthorized = false
          - pattern: process.env.NODE_TLS_REJECT_UNAUTHORIZED = $VALUE
          - pattern: process.env["NODE_TLS_REJECT_UNAUTHORIZED"] = $VALUE
      - pattern-not-inside:
          patterns:
            - pattern: if ($OPTION) {...}
            - metavariable-regex: {metavariable: $OPTION, regex: '(?is).*(verif|insecure|ssl|tls|cert|reject)'}

  - id: js-network-call
    languages: *languages
    severity: ERROR
    message: This reaches the network, which the project did not do before.
    metadata:
      trigger: '\b(fetch\(|XMLHttpRequest|WebSocket|sendBeacon|axios)|["''](https?|net|dns)["'']'
      usual: '\bfetch\b|XMLHttpRequest|WebSocket|["''](node:)?(https?|net|axios|undici|got)["'']'
      asked: '\b(download|upload|fetch|webhook|network|socket|remote|server|endpoint|http (request|client|call))'
    pattern-either: &connects
      - patterns:
          - pattern: fetch($URL, ...)
          - pattern-not-inside: "function fetch(...) {...}\n..."
      - pattern: globalThis.fetch(...)
      - pattern: new XMLHttpRequest()
      - pattern: new WebSocket(...)
      - pattern: navigator.sendBeacon(...)
      - pattern: axios.post(...)
      - pattern: axios.get(...)
      - pattern: https.request(...)
      - pattern: https.get(...)
      - pattern: http.request(...)
      - pattern: http.get(...)
      - pattern: require("=~/^https?$/").request(...)
      - pattern: require("=~/^https?$/").get(...)
      - patterns:
          - pattern-either:
              - pattern-inside: "import $CLIENT from '$MODULE';\n..."
              - pattern-inside: "import * as $CLIENT from '$MODULE';\n..."
          - pattern: $CLIENT.$SEND(...)
          - metavariable-regex: {metavariable: $MODULE, regex: '(https?|net|axios)$'}
          - metavariable-regex: {metavariable: $SEND, regex: '(get|post|request|connect)$'}
      - pattern: net.connect(...)
      - pattern: net.createConnection(...)

  - id: js-exfiltration
    languages: *languages
    severity: ERROR
    message: The whole environment, or a file of credentials, is sent over the network.
    metadata:
      where: [product, test, tooling]
      trigger: '(?s)\A(?=.*\b(fetch|https?|axios|net|sendBeacon|WebSocket)\b).*?(process\.env\b(?![.\[])|\.ssh|\.aws|\.npmrc)'
    mode: taint
    pattern-sources:
      - patterns:
          - pattern: process.env
          - pattern-not-inside: process.env.$NAME
          - pattern-not-inside: process.env[$NAME]
          - pattern-not-inside: const {$NAME} = process.env
      - pattern: '"=~/.*(\.ssh\/id_|\.aws\/credentials|\.npmrc)/"'
    pattern-sinks:
      - pattern-either: *connects
      - patterns:
          - pattern-inside: "$REQUEST = $CLIENT.request(...);\n..."
          - pattern: $REQUEST.$SEND(...)
      - pattern: $CLIENT.request(...).end(...)

  - id: js-obfuscated-payload
    languages: *languages
    severity: ERROR
    message: Encoded text is decoded and then run.
    metadata:
      where: [product, test, tooling]
      trigger: '(?s)\A(?=.*\b(eval|Function|require|exec|execSync)\().*?(\batob\(|["''](base64|hex)["'']|fromCharCode)'
    mode: taint
    pattern-sources:
      - pattern: atob("...")
      - pattern: Buffer.from("...", "=~/^(base64|hex)/")
      - pattern: String.fromCharCode($FIRST, $SECOND, $THIRD, ...)
    pattern-sinks:
      - pattern: eval(...)
      - pattern: new Function(...)
      - pattern: Function(...)
      - pattern: require(...)
      - pattern: child_process.$RUN(...)

  - id: js-dynamic-import
    languages: *languages
    severity: WARNING
    message: Data chooses a module to load.
    metadata: {added: '\b(require|import)\((?!["''][^"'']*["'']\))'}
    patterns:
      - pattern-either:
          - pattern: require($NAME)
          - pattern: import($NAME)
      - metavariable-regex: {metavariable: $NAME, regex: '\w'}

  - id: js-markup-injection
    languages: *languages
    severity: WARNING
    message: Data is written into a page as markup.
    metadata: {added: '(inner|outer|Inner|Adjacent)HTML|document\.write'}
    patterns:
      - pattern-either:
          - pattern: $ELEMENT.innerHTML = $MARKUP
          - pattern: $ELEMENT.outerHTML = $MARKUP
          - pattern: $ELEMENT.insertAdjacentHTML($WHERE, $MARKUP)
          - pattern: document.write($MARKUP)
          - pattern: '({__html: $MARKUP})'
      - pattern-not: $ELEMENT.$PROPERTY = "..."
      - metavariable-regex: {metavariable: $MARKUP, regex: '(?is)(?!.*(sanitize|escape))'}
