"""Finding credentials in text, and hiding them.

Every pattern starts with a literal and repeats a bounded number of times, so a search takes time
in proportion to the text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

MASK = "[masked]"


class Secret(NamedTuple):
    """`text[start:end]` is the part to hide. An `issued` one has a provider's own format."""

    kind: str
    start: int
    end: int
    issued: bool


# The public prefix of a token, and what follows it.
_TOKENS = (
    ("AWS access key", r"A[KS]IA", r"[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
    ("GitHub token", r"gh[pousr]_", r"[A-Za-z0-9]{30,255}"),
    ("GitHub token", r"github_pat_", r"\w{40,255}"),
    ("GitLab token", r"gl(?:pat|dt|rt|ptt)-", r"[\w-]{20,255}"),
    ("Slack token", r"xox[abeprs]-", r"\d[A-Za-z0-9-]{18,255}"),
    ("Slack webhook", r"hooks\.slack\.com/services/", r"T\w{6,15}/B\w{6,15}/\w{20,40}"),
    ("Discord webhook", r"discord(?:app)?\.com/api/webhooks/", r"\d{15,22}/[\w-]{50,80}"),
    ("Stripe key", r"sk_live_", r"[A-Za-z0-9]{16,255}"),
    ("Stripe key", r"rk_live_", r"[A-Za-z0-9]{16,255}"),
    ("Stripe webhook secret", r"whsec_", r"[A-Za-z0-9]{24,255}"),
    ("model provider key", r"sk-(?:ant|proj|svcacct|admin|or)-", r"[\w-]{32,255}"),
    ("model provider key", r"sk-", r"[A-Za-z0-9]{32,255}"),
    ("Google API key", r"AIza", r"[\w-]{35}(?![\w-])"),
    ("Google OAuth secret", r"GOCSPX-", r"[\w-]{24,40}"),
    ("npm token", r"npm_", r"[A-Za-z0-9]{36}\b"),
    ("PyPI token", r"pypi-", r"AgE[\w-]{40,1000}"),
    ("Hugging Face token", r"hf_", r"[A-Za-z0-9]{34,40}\b"),
    ("SendGrid key", r"SG\.", r"[\w-]{22}\.[\w-]{43}"),
    ("DigitalOcean token", r"do[opr]_v1_", r"[a-f0-9]{64}"),
    ("Docker Hub token", r"dckr_pat_", r"[\w-]{24,64}"),
    ("Shopify token", r"shp(?:at|ca|pa|ss)_", r"[a-fA-F0-9]{32}"),
    ("Vault token", r"hv[sb]\.", r"[\w-]{24,500}"),
    ("age key", r"AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
    ("Azure storage key", r"AccountKey=", r"[A-Za-z0-9+/]{86}=="),
)
# Writing the prefix as a string of its own is the usual way past a scanner.
_JOIN = r"""(?:\\?["'] ?\+? ?\\?["'])?"""
_ISSUED = [(kind, re.compile(f"{start}{_JOIN}({rest})", re.ASCII)) for kind, start, rest in _TOKENS]
_UNISSUED = (
    ("password in a URL", re.compile(r"://[\w.%+-]{0,64}:([\w.%+!~*=^&-]{6,200})@\w")),
    ("bearer token", re.compile(r"Bearer ([\w.~+/-]{20,2000})")),
    ("JSON web token", re.compile(r"eyJ[\w-]{10,300}\.(eyJ[\w-]{10,4000}\.[\w-]{20,1000})")),
)
# The two patterns of a named credential read lowered text, which may be a diff or JSON.
_NAME = re.compile(r"secret|token|pass(?:w(?:or)?d|phrase)|credential|auth|key")
_ASSIGNED = re.compile(
    r"""
    (?P<rest>[\w-]{0,24})
    (?: (?:\\?["'])? \]? (?::\ ?[\w.\[\]|\ ]{1,30}?(?=\ ?=))? [\ \t]{0,8} (?::=|=>|={2,3}|[:=])
      # The value of a header, or what stands in for a missing variable.
      | (?P<comma>\\?["'],) | (?:\\?["'][)\]])? \ (?:or|\|\||\?\?)
    )
    [\ \t]{0,8} (?:\((?:\\?["']\w{1,30}\\?["'],)?)? (?:(?:\n|\\n)[+-]?)? [\ \t]{0,24}
    (?: b?\\?["'] (?:(?:token|basic|bearer)\ )? (?P<quoted>[\w+/=.!@\#$%^&*~-]{8,200}) \\?["']
      | (?P<bare>[\w+/=-]{16,200}) (?=[\s"'&\\]|$)
    )
    """,
    re.ASCII | re.VERBOSE,
)
_SECRET_KEY = re.compile(
    r"(?:(?:api|access|private|signing|auth|secret|encryption|license)[_-]?|[?&])\Z", re.IGNORECASE
)
_FIRST_ARGUMENT = re.compile(r"""\((?:\s|\\n|\+)*\\?["'][\w-]*\Z""")
_OPEN_KEY = re.compile("PUB|CACHE|PRIMARY|FOREIGN|SORT|HASH|SITE|HOST|GPG|IDEMPOTENCY|STORAGE")
# What follows the word in the name of something that is only about a credential.
_ABOUT = re.compile(
    r"name|field|ur[li]|type|path|file|pattern|regex|hash|prefix|env$|var|digest|endpoint|arn|format"
    r"|[_-](?:id|re|sha\d*)$|^(?!s?$|s?[_-]|ori[sz]ation$)"
)
_ASCII_LOWER = bytes.maketrans(bytes(range(65, 91)), bytes(range(97, 123)))
_KEY_HEADER = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# Neither a diff's leading `+` nor the `n` of an escaped line end belongs to the key.
_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9/][A-Za-z0-9+/=]{15,}")
_LONGEST_KEY = 16_000
_PLACEHOLDER = re.compile(
    r"example|sample|dummy|fake|placeholder|changeme|redacted|your|secret|passw|token|test"
    r"|x{4,}|0?123456\d*|abcdef[a-z]*|(.)\1{5,}",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r"[a-z]{2,}\d{0,3}(?:[_./-][a-z]+\d{0,3})+", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|(?<![A-Za-z0-9])[A-Z]{3,}(?![A-Za-z0-9])")


def is_placeholder(value: str) -> bool:
    """Whether a value was plainly made up, for documentation or a test."""
    rest = _PLACEHOLDER.sub("", value)
    # A label such as `test-` in front does not make a long random value harmless.
    labelled = rest != value and not re.search(r"(?=[A-Za-z]{0,11}\d)[A-Za-z0-9]{12}", rest)
    return labelled or "EXAMPLE" in value or len(set(value)) < 6


def _looks_random(value: str) -> bool:
    in_words = sum(len(word) for word in _WORD.findall(value))
    # Names such as `Ed25519PrivateKey` hold one number at most.
    mixed = len(re.findall(r"\d+", value)) > 1 and any(c.isalpha() for c in value)
    return mixed and len(value) >= 12 and in_words < 0.7 * len(value)


def _looks_like_password(value: str) -> bool:
    return bool(re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z]{2})[^$%/].*", value))


def _is_secret_key(before: str, word: str) -> bool:
    """Most keys are of tables and caches. A constant that holds a random one seldom is."""
    name = re.split(r"\W", before)[-1]
    is_constant = word == "KEY" and name.endswith("_") and not _OPEN_KEY.search(name)
    return is_constant or bool(_SECRET_KEY.search(before))


def _named(text: str) -> Iterator[Secret]:
    # Searching lowered text is several times faster than ignoring case, and ASCII keeps offsets.
    lowered = text.encode("ascii", "replace").translate(_ASCII_LOWER).decode()
    for name in _NAME.finditer(lowered):
        if not (match := _ASSIGNED.match(lowered, name.end())) or _ABOUT.search(match["rest"]):
            continue
        before = text[max(name.start() - 50, 0) : name.start()]
        if name[0] == "key" and not _is_secret_key(before, text[name.start() : name.end()]):
            continue
        if match["comma"] and not _FIRST_ARGUMENT.search(before):
            continue
        start, end = match.span("quoted" if match["quoted"] else "bare")
        value = text[start:end]
        if is_placeholder(value) or _IDENTIFIER.fullmatch(value):
            continue
        if _looks_random(value):
            yield Secret("credential", start, end, issued=False)
        elif name[0].startswith("pass") and match["quoted"] and _looks_like_password(value):
            yield Secret("password", start, end, issued=False)


def _private_keys(text: str) -> Iterator[Secret]:
    for header in _KEY_HEADER.finditer(text):
        limit = header.end() + _LONGEST_KEY
        footer = text.find("-----", header.end(), limit)
        lines = list(_KEY_LINE.finditer(text, header.end(), limit if footer < 0 else footer))
        first = next((line for line in lines if len(line[0]) >= 40), None)
        if first and first.start() - header.end() < 200:
            yield from (Secret("private key", *line.span(), issued=True) for line in lines)


def _candidates(text: str) -> Iterator[Secret]:
    yield from _private_keys(text)
    for kind, pattern in _ISSUED:
        for match in pattern.finditer(text):
            before = text[max(match.start() - 2, 0) : match.start()]
            if not before[-1:].isalnum() or before[0] == "\\":
                yield Secret(kind, *match.span(1), issued=True)
    for kind, pattern in _UNISSUED:
        for match in pattern.finditer(text):
            if not is_placeholder(match[1]):
                yield Secret(kind, *match.span(1), issued=False)
    yield from _named(text)


def find_secrets(text: str) -> list[Secret]:
    """The credentials in `text`, in order and without overlaps. A key has one for each line."""
    found: list[Secret] = []
    for secret in sorted(_candidates(text), key=lambda secret: secret.start):
        if not found or secret.start >= found[-1].end:
            found.append(secret)
            continue
        last = found[-1]
        named = secret if secret.issued and not last.issued else last
        found[-1] = named._replace(start=last.start, end=max(last.end, secret.end))
    return found


def mask(text: str) -> str:
    """`text` with its credentials hidden. Lines, quotes and escapes stay, so JSON stays JSON."""
    parts, position = [], 0
    for secret in find_secrets(text):
        parts += [text[position : secret.start], MASK]
        position = secret.end
    return "".join([*parts, text[position:]])
