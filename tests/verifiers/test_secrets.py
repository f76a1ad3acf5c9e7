import json

import pytest

from verifiers.secrets import mask

RANDOM = "q8Zr2LmX0vB7nT4w" + "Hs5Kd1Yp9Gc3Jf6Ue2Ra"
KEY = "-----BEGIN PRIVATE" + f" KEY-----\n{RANDOM * 2}\n{RANDOM}\n-----END PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    "text",
    [
        f"first\nghp_{RANDOM}",
        f"sk-ant-api03-{RANDOM}",
        f'API_KEY: str = "{RANDOM}"',
        f"export DB_PASSWORD={RANDOM}\nnext",
        f"redis://:{RANDOM}@host/0",
        f"Authorization: Bearer {RANDOM}",
        f"é İ {{'secret': '{RANDOM}'}}",
        f'TOKEN = os.environ.get("API_TOKEN", "{RANDOM}")',
        f"const token = process.env.TOKEN || '{RANDOM}'",
        f'+SERVICE_KEY: Final[str] = (\n+    "{RANDOM}"\n+)',
        f'headers = {{"Authorization": "Token {RANDOM}"}}',
        f'"https://host/v1?key={RANDOM}&page=2"',
        f'auth=("admin", "{RANDOM}")',
        f'x = "ghp_" + "{RANDOM}"',
        KEY,
    ],
)
def test_masking_hides_the_secret_and_keeps_the_form(text):
    masked = mask(text)
    assert RANDOM[4:-4] not in masked
    assert masked.count("\n") == text.count("\n")
    assert mask(masked) == masked
    assert json.loads(mask(json.dumps(text))) == masked


def test_a_diff_stays_a_diff():
    diff = "".join(f"+{line}\n" for line in KEY.splitlines())
    assert [line[0] for line in mask(diff).splitlines()] == ["+"] * 4


@pytest.mark.parametrize(
    "text",
    [
        "private_key: Ed25519PrivateKey",
        'token = "access_token_name"',
        "commit 4b825dc642cb6eb9a060e54bf8d69288fbee4904",
        f"task-{RANDOM}",
        f"cache_key = '{RANDOM}'; PUBLIC_KEY = '{RANDOM}'; token_id = '{RANDOM}'",
        '__all__ = ["Ed448PrivateKey", "MLKEM768X25519PublicKey"]',
        f"author = '{RANDOM}'",
        "password = 'pbkdf2_sha256'",
        "postgres://user:password@localhost",
        'HEADER = "-----BEGIN PRIVATE' + ' KEY-----"\nsome_function_with_a_long_name()',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text
