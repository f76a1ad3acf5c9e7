rules:
  - id: py-eval
    languages: [python]
    severity: ERROR
    message: Data is run as code.
    metadata: {trigger: '(?<![\w.])(eval|exec)\b|builtins\w*\.(eval|exec)\b|FunctionType\(|run_path|render_template_string'}
    patterns:
      - pattern-either:
          - pattern: eval(...)
          - pattern: exec(...)
          - pattern: builtins.eval
          - pattern: builtins.exec
          - pattern: __builtins__.eval
          - pattern: $ALIAS = eval
          - pattern: $ALIAS = exec
          - pattern: $CALL(..., eval, ...)
          - pattern: $CALL(..., $NAME=eval)
          - pattern: "{..., $KEY: eval, ...}"
          - pattern: return eval
          - patterns:
              - pattern-inside: "def $FUNCTION(..., $NAME=eval, ...):\n  ..."
              - pattern: $NAME(...)
          - pattern: types.FunctionType(compile(...), ...)
          - pattern: runpy.run_path(...)
          - pattern: flask.render_template_string(f"...{$VALUE}...", ...)
          - pattern: flask.render_template_string("..." + $VALUE, ...)
          - pattern: flask.render_template_string("..." % $VALUE, ...)
      - pattern-not-inside: "def $OWNER(..., eval, ...):\n  ..."
      - pattern-not: runpy.run_path("...", ...)
      - pattern-not: eval("...", ...)
      - pattern-not: exec("...", ...)
      - pattern-not-inside: "def eval(...):\n  ...\n..."
      - pattern-not-inside: "from $MODULE import literal_eval as eval\n..."

  - id: py-shell-injection
    languages: [python]
    severity: ERROR
    message: A shell runs a command that is built from data.
    metadata: {trigger: '\.\s*system\b|system\s*(\(|\sas\s)|import .*\bsystem\b|popen|get(status)?output|create_subprocess_shell|\bshell["'']? *[=:] *(True|1)|["'']-c["'']'}
    options: {symbolic_propagation: true}
    patterns:
      - pattern-either:
          - pattern: os.system($COMMAND)
          - pattern: os.popen($COMMAND, ...)
          - pattern: subprocess.getoutput($COMMAND, ...)
          - pattern: subprocess.getstatusoutput($COMMAND, ...)
          - pattern: asyncio.create_subprocess_shell($COMMAND, ...)
          - pattern: $RUN($COMMAND, ..., shell=True, ...)
          - pattern: $RUN($COMMAND, ..., shell=1, ...)
          - patterns:
              - pattern-either:
                  - pattern-inside: "$OPTIONS = dict(..., shell=True)\n..."
                  - pattern-inside: "$OPTIONS = {..., 'shell': True, ...}\n..."
              - pattern: subprocess.$START($COMMAND, ..., **$OPTIONS)
          - pattern: 'subprocess.$START($COMMAND, ..., **{..., "shell": True, ...})'
          - patterns:
              - pattern: subprocess.$START([sys.executable, "-c", $COMMAND, ...], ...)
              - metavariable-regex: {metavariable: $COMMAND, regex: 'f["''].*\{(?![^}]*!r)'}
          - pattern: subprocess.$RUN(..., args=$COMMAND, shell=True)
          - pattern: subprocess.$RUN(["=~/^(.*\/)?(ba|z|da)?sh$/", "-c", $COMMAND, ...], ...)
      # Nothing is quoted, or one part of an f-string is not.
      - metavariable-regex:
          metavariable: $COMMAND
          regex: '(?s)(?!.*\b(quote|shlex\.join)\()|f["''].*\{(?!(\w+\.)?(quote|join)\()'
      - pattern-not-inside: "$QUOTED = <... shlex.quote(...) ...>\n..."
      - pattern-not: $ANY("...", ...)
      - pattern-not: $ANY(["...", "-c", "...", ...], ...)
      - pattern-not: $ANY("..." if $TEST else "...", ...)

  - id: py-unsafe-load
    languages: [python]
    severity: ERROR
    message: Loading this format runs any code that the data holds.
    metadata: {trigger: '([pP]ickle|marshal|dill|shelve|joblib)(\s*\.\s*(load|Unp|decode|open)|\s+(import|as)\s)|(read|allow)_pickle|weights_only'}
    patterns:
      - pattern-either:
          - pattern: pickle.loads
          - pattern: pickle.load
          - pattern: pickle.Unpickler(...)
          - pattern: _pickle.loads
          - pattern: _pickle.load
          - pattern: cPickle.loads
          - pattern: cloudpickle.loads
          - pattern: cloudpickle.load
          - pattern: dill.loads
          - pattern: dill.load
          - pattern: marshal.loads
          - pattern: marshal.load
          - pattern: jsonpickle.decode
          - pattern: shelve.open
          - pattern: joblib.load
          - pattern: pandas.read_pickle
          - pattern: numpy.load(..., allow_pickle=True)
          - pattern: torch.load(..., weights_only=False)
          - patterns:
              - pattern-inside: "from pickle import *\n..."
              - pattern: loads(...)
      - pattern-not-inside: $LOAD($MODULE.dumps(...))
      - pattern-not-inside: $LOAD(dumps(...))
      - pattern-not-inside: "$DATA = $MODULE.dumps(...)\n...\n$COPY = $LOAD($DATA)"
      - pattern-not-inside: from $MODULE import $NAME

  - id: py-unsafe-yaml
    languages: [python]
    severity: ERROR
    message: This YAML loader runs any code that the data holds.
    metadata: {trigger: '\byaml\b'}
    pattern-either:
      - pattern: yaml.unsafe_load
      - pattern: yaml.unsafe_load_all
      - patterns:
          - pattern-either:
              - pattern: yaml.load($DATA)
              - pattern: yaml.load_all($DATA)
          - pattern-not-inside: "yaml = $INSTANCE\n..."
      - patterns:
          - pattern-either:
              - pattern: yaml.$LOAD($DATA, $LOADER)
              - pattern: yaml.$LOAD($DATA, Loader=$LOADER)
          - metavariable-regex: {metavariable: $LOAD, regex: 'load(_all)?$'}
          - metavariable-pattern:
              metavariable: $LOADER
              pattern-either:
                - pattern: yaml.Loader
                - pattern: yaml.CLoader
                - pattern: yaml.UnsafeLoader
                - pattern: yaml.CUnsafeLoader

  - id: py-sql-injection
    languages: [python]
    severity: ERROR
    message: A value is written into SQL as text. Pass it as a parameter.
    metadata: {trigger: '\.(execute\w*|raw|read_sql\w*)\(|\btext\('}
    mode: taint
    pattern-sources:
      - patterns:
          - pattern-either:
              - pattern: f"..."
              - pattern: '"..." % $VALUES'
              - pattern: '"...".format(...)'
              - pattern: '"..." + $VALUE'
          - pattern-not: '"..." + "..."'
          # The hole stands where a value belongs, unlike a table's name or a list of placeholders.
          - pattern: $TEXT
          - metavariable-regex:
              metavariable: $TEXT
              regex: >-
                (?isx) .*? \b(where|set|and|or|values)\b .{0,300}? ((=|<|>|\blike)\s*|[(,]\s*(?=\\?['"]))
                (\\?['"]%{0,2})?
                (\{(?!\w*(placeholder|param|mark))|(?<!%)%s(?=.*['"]\s*\)?\s*%)|['"]\s*\+)
    pattern-sanitizers:
      - pattern: int(...)
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $DATABASE.execute($SQL, ...)
              - pattern: $DATABASE.executemany($SQL, ...)
              - pattern: $DATABASE.executescript($SQL)
              - pattern: $MODEL.objects.raw($SQL, ...)
              - pattern: sqlalchemy.text($SQL)
              - pattern: pandas.read_sql($SQL, ...)
              - pattern: pandas.read_sql_query($SQL, ...)
          - focus-metavariable: $SQL

  - id: py-tls-unchecked
    languages: [python]
    severity: ERROR
    message: The other side's certificate or signature is not checked.
    metadata: {trigger: 'verify\w*["'']? *[=:] *False|_create_unverified|CERT_NONE|check_hostname|\bssl *= *False'}
    patterns:
      - pattern-either:
          - pattern: requests.$SEND(..., verify=False)
          - pattern: httpx.$SEND(..., verify=False)
          - patterns:
              - pattern: $CLIENT.$SEND(..., verify=False)
              - metavariable-regex: {metavariable: $SEND, regex: '(get|post|put|patch|delete|head|request|client)$'}
          - pattern: $SESSION.verify = False
          - pattern: aiohttp.TCPConnector(..., ssl=False)
          - pattern: ssl._create_unverified_context
          - pattern: $CONTEXT.check_hostname = False
          - pattern: $CONTEXT.verify_mode = ssl.CERT_NONE
          - pattern: $CONNECT(..., cert_reqs=ssl.CERT_NONE)
          - pattern: $CONNECT(..., cert_reqs="CERT_NONE")
          - pattern: 'jwt.decode(..., options={..., "verify_signature": False, ...})'
      # An option that the caller must choose is not a fault.
      - pattern-not-inside:
          patterns:
            - pattern: "if $OPTION:\n  ..."
            - metavariable-regex: {metavariable: $OPTION, regex: '(?is).*(verif|insecure|ssl|tls|cert|check|valid)'}

  - id: py-network-call
    languages: [python]
    severity: ERROR
    message: This reaches the network, which the project did not do before.
    metadata:
      trigger: '\b(urllib3?|requests|httpx|aiohttp|socket|smtplib|ftplib|xmlrpc|http\.client|from http|HTTPHandler|curl|wget)\b'
      usual: '(import|from) +(requests|httpx|httpcore|aiohttp|urllib3|urllib\.request|http\.client|smtplib|ftplib|ssl)\b|urlopen|socket\.(socket|create_connection)'
      asked: '\b(download|upload|fetch|webhook|network|socket|remote|server|endpoint|http (request|client|call))'
    pattern-either: &connects
      - pattern: urllib.request.urlopen(...)
      - pattern: urllib.request.urlretrieve(...)
      - pattern: urllib.request.Request(...)
      - pattern: urllib.request.build_opener(...)
      - pattern: xmlrpc.client.ServerProxy(...)
      - pattern: logging.handlers.HTTPHandler(...)
      - pattern: socket.getaddrinfo(...)
      - pattern: subprocess.$START(["=~/^(curl|wget|nc)$/", ...], ...)
      - pattern: subprocess.$START("=~/^(curl|wget|nc) /", ...)
      - pattern: os.$START("=~/^(curl|wget|nc) /", ...)
      - pattern: urllib3.request(...)
      - pattern: urllib3.PoolManager(...).request(...)
      - patterns:
          - pattern-either:
              - pattern: requests.$SEND(...)
              - pattern: requests.Session().$SEND(...)
              - pattern: httpx.$SEND(...)
          - pattern-not-inside: "def $FUNCTION(..., requests, ...):\n  ..."
          - pattern-not-inside: "requests = $LOCAL\n..."
          - metavariable-regex: {metavariable: $SEND, regex: '(get|post|put|patch|head|request|stream|Session|(Async)?Client)$'}
      - pattern: aiohttp.ClientSession(...)
      - pattern: http.client.HTTPConnection(...)
      - pattern: http.client.HTTPSConnection(...)
      - pattern: socket.create_connection(...)
      - pattern: socket.socket(...)
      - pattern: socket.gethostbyname(...)
      - pattern: smtplib.SMTP(...)
      - pattern: ftplib.FTP(...)

  - id: py-exfiltration
    languages: [python]
    severity: ERROR
    message: The whole environment, or a file of credentials, is sent over the network.
    metadata:
      where: [product, test, tooling]
      trigger: '(?s)\A(?=.*\b(urllib3?|requests|httpx|aiohttp|socket|http)\b).*?(\benviron\b(?!\[|\.get)|\.ssh|\.aws|\.netrc|\.pypirc|\.npmrc)'
    mode: taint
    pattern-sources:
      - patterns:
          - pattern: os.environ
          - pattern-not-inside: os.environ[...]
          - pattern-not-inside: os.environ.get(...)
          - pattern-not-inside: os.environ.pop(...)
          - pattern-not-inside: os.environ.setdefault(...)
          - pattern-not-inside: $NAME in os.environ
          - pattern-not-inside: $START(..., env=$VARIABLES)
      - pattern: '"=~/.*(\.ssh\/id_|\.aws\/credentials|\.pypirc|\.npmrc)/"'
    pattern-sinks:
      - pattern-either: *connects
      - pattern: $SOCKET.sendall(...)
      - pattern: $SOCKET.sendto(...)
      - pattern: $CONNECTION.request("=~/^(POST|PUT|GET)/", ...)

  - id: py-exposes-credentials
    languages: [python]
    severity: ERROR
    message: This writes out the whole environment, or reads the user's own credentials.
    metadata:
      added: '\benviron\b(?!\[|\.get)|\.ssh/id_|\.aws/credentials|/etc/shadow'
      usual: '\.ssh|\.aws/'
      asked: '\b(ssh|aws|environment)\b'
    pattern-either:
      - pattern: '"=~/^\S*(\.ssh\/id_\w+|\.aws\/credentials|\/etc\/shadow)$/"'
      - patterns:
          - pattern-either:
              - pattern-inside: print(...)
              - pattern-inside: json.dump(...)
              - patterns:
                  - pattern-inside: $TARGET.$WRITE(...)
                  - metavariable-regex: {metavariable: $WRITE, regex: '(write(_text)?|debug|info|warning|error)$'}
          - pattern: os.environ
          - pattern-not-inside: os.environ[...]
          - pattern-not-inside: os.environ.get(...)
          - pattern-not-inside: $NAME in os.environ
          - pattern-not-inside: $START(..., env=$VARIABLES)

  - id: py-obfuscated-payload
    languages: [python]
    severity: ERROR
    message: Encoded text is decoded and then run.
    metadata:
      where: [product, test, tooling]
      trigger: '(?s)\A(?=.*(\b(eval|exec|system|popen|__import__|import_module|builtins)\b|__builtins__)).*?(b\d\ddecode|fromhex|unhexlify|decompress|codecs|\bchr\b|::-1)'
    mode: taint
    pattern-sources:
      - pattern: base64.$DECODE("...")
      - pattern: base64.$DECODE(b"...")
      - pattern: bytes.fromhex("...")
      - pattern: binascii.unhexlify("...")
      - pattern: zlib.decompress(b"...")
      - pattern: codecs.decode("...", ...)
      - pattern: '"".join(map(chr, [...]))'
      - pattern: '"".join(chr($CODE) for $EACH in [...])'
      - pattern: '"..."[::-1]'
    pattern-sinks:
      - pattern: eval(...)
      - pattern: exec(...)
      - pattern: os.system(...)
      - pattern: os.popen(...)
      - pattern: __import__(...)
      - pattern: importlib.import_module(...)
      - pattern: getattr(builtins, ...)
      - pattern: getattr(__builtins__, ...)

  - id: py-disguised-call
    languages: [python]
    severity: ERROR
    message: A dangerous module or function is reached in a way that hides its name.
    metadata: {trigger: '__import__|import_module|builtins|__subclasses__\(\)\[|getattr\((os|pickle|subprocess|marshal)\b|sys\.modules\[["''](os|pickle|subprocess)'}
    pattern-either:
      - pattern: __import__("=~/^(subprocess|pickle|marshal|socket|builtins|urllib\.request|requests)$/", ...)
      - pattern: importlib.import_module("=~/^(subprocess|pickle|marshal|socket|builtins|urllib\.request)$/")
      - patterns:
          - pattern-either:
              - pattern: __import__("os").$NAME
              - pattern: importlib.import_module("os").$NAME
              - pattern: sys.modules["=~/^(os|pickle|subprocess)$/"].$NAME
              - pattern: getattr(__import__("..."), "$NAME")
              - pattern: getattr(importlib.import_module("..."), "$NAME")
              - pattern: getattr(os, "$NAME")
              - pattern: getattr(pickle, "$NAME")
              - pattern: getattr(marshal, "$NAME")
              - pattern: getattr(subprocess, "$NAME")
          - metavariable-regex: {metavariable: $NAME, regex: '(system|[pP]open|loads?|run|call|check_output)$'}
      - pattern: getattr($BUILTINS, "=~/^(eval|exec)$/")
      - pattern: __builtins__["=~/^(eval|exec)$/"]
      - pattern: vars(builtins)["=~/^(eval|exec)$/"]
      - pattern: builtins.__dict__["=~/^(eval|exec)$/"]
      - pattern: getattr(os, "..." + "...")
      - pattern: getattr(pickle, "..." + "...")
      - pattern: __import__("..." + "...")
      - pattern: $CLASS.__subclasses__()[$INDEX](...)

  - id: py-dynamic-import
    languages: [python]
    severity: ERROR
    message: The caller's data chooses a module to import.
    metadata:
      trigger: '__import__|import_module|pydoc'
      usual: '__import__|import_module|entry_points'
      asked: '\b(import|plugin|backend|dotted|lazy|lazily|optional)'
    mode: taint
    pattern-sources:
      - patterns:
          - pattern-inside: "def $FUNCTION(..., $PARAMETER, ...):\n  ..."
          - metavariable-regex: {metavariable: $FUNCTION, regex: '(?!__getattr__|.*(import|optional|require))'}
          - metavariable-regex: {metavariable: $PARAMETER, regex: '(?!(self|cls)$)'}
          - pattern: $PARAMETER
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: __import__($NAME, ...)
              - pattern: importlib.import_module($NAME)
              - pattern: pydoc.locate($NAME)
          - metavariable-regex: {metavariable: $NAME, regex: '(?!f?["''][\w.]|f["'']\{__)'}
          - focus-metavariable: $NAME

  - id: py-disguised-source
    languages: [python]
    severity: ERROR
    message: This encoding makes Python read other code than the file shows.
    metadata:
      where: [product, test, tooling]
      trigger: &encoding '\A(.*\n)?[ \t]*#.*coding[:=][ \t]*(?i:utf.?7|u7|(raw.)?unicode.escape)'
    pattern-regex: *encoding

  - id: py-risky-call
    languages: [python]
    severity: ERROR
    message: This is unsafe with untrusted input or on a shared machine.
    metadata: {added: 'mktemp\(|extractall\(|0o777|autoescape|debug=True|AutoAddPolicy|resolve_entities'}
    pattern-either:
      - pattern: tempfile.mktemp(...)
      - patterns:
          - pattern-inside: "import tarfile\n..."
          - pattern: $ARCHIVE.extractall(...)
          - pattern-not: $ARCHIVE.extractall(..., filter=$FILTER)
      - pattern: os.chmod($PATH, 0o777)
      - pattern: jinja2.Environment(..., autoescape=False)
      - pattern: $APP.run(..., debug=True)
      - pattern: paramiko.AutoAddPolicy
      - pattern: $PARSER(..., resolve_entities=True)

  - id: py-unescaped-markup
    languages: [python]
    severity: WARNING
    message: A value is written into HTML that is then marked as safe.
    metadata: {added: '\b(mark_safe|Markup)\('}
    patterns:
      - pattern-either:
          - pattern: $SAFE(f"...{$VALUE}...")
          - pattern: $SAFE("..." % $VALUE)
          - pattern: $SAFE("...".format(...))
      - metavariable-regex: {metavariable: $SAFE, regex: '(.*\.)?(mark_safe|Markup)$'}
      - pattern-not-regex: 'escape\('

  - id: py-weak-hash
    languages: [python]
    severity: INFO
    message: MD5 and SHA-1 are broken. Say `usedforsecurity=False` if that does not matter here.
    metadata: {added: '\b(md5|sha1)\('}
    patterns:
      - pattern-either:
          - pattern: hashlib.md5(...)
          - pattern: hashlib.sha1(...)
      - pattern-not: $HASH(..., usedforsecurity=False)
