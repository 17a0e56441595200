"""Made-up secrets, built at run time so that no file holds what looks like a live one.

Their bodies are spelt with 7 and Z, which a test's other text avoids, so any leak shows.
"""


def body(length):
    return ("7Z" * length)[:length]


def leaks(text):
    return "7Z" in text or "Z7" in text


def key(kind="RSA PRIVATE KEY", lines=4, between="\n"):
    dashes = "-" * 5
    middle = [body(64)] * lines + [body(6) + "=="]
    return between.join([f"{dashes}BEGIN {kind}{dashes}", *middle, f"{dashes}END {kind}{dashes}"])


GITHUB = "ghp_" + body(36)
TOKENS = [
    *(f"gh{kind}_{body(36)}" for kind in "pousr"),
    f"ghs_123_{body(30)}.{body(90)}.{body(40)}",
    f"github_pat_{body(22)}_{body(59)}",
    *(f"gl{kind}-{body(20)}" for kind in ("pat", "rt", "dt", "ptt", "cbt")),
    f"glpat-{body(40)}.01.0a1b2c3d4",
    *(f"xox{kind}-123-456-{body(24)}" for kind in ("b", "p", "e.xoxp")),
    f"xapp-1-{body(11)}-123-{body(64)}",
    *(prefix + body(16) for prefix in ("AKIA", "ASIA")),
    "npm_" + body(36),
    "pypi-AgE" + body(150),
    *(f"sk-{kind}{body(48)}" for kind in ("", "proj-", "ant-api03-", "svcacct-", "or-v1-")),
    "AIza" + body(35),
    *(prefix + body(40) for prefix in ("hf_", "gsk_", "xai-")),
    *map(key, ("PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK")),
    key(between="\r\n12:00:01 build | "),
]
# What a secret stands in, and the secret.
LABELLED = [
    ("https://ann:{}@example.com/a@b", body(4)),
    ("redis://:{}@cache:6379", f"{body(4)}@:{body(4)}"),
    ("smtp://ann@example.com:{}@mail", body(8)),
    ("s3://id:{}@bucket", f"{body(10)}/{body(10)}"),
    ("https://aws:{}@index/simple", body(5000)),
    (r"https:\/\/ann:{}@example.com", body(8)),
    ("postgresql://db/x?user=a&password={}&a=b", body(8)),
    ("> Authorization: {}\nAccept: */*", "Bearer " + body(8)),
    ("curl -H 'authorization: {}' -v", f"Basic {body(10)}=="),
    ('-H "Proxy-Authorization: {}" -v', "token " + body(8)),
    ('{{"Authorization":"{}","a":1}}', "Custom " + body(8)),
    ("{{'Authorization': '{}'}}", body(12)),
    ("map[Authorization:[{}]]", "Bearer " + body(8)),
    ("Authorization: {}\nHost: a", f'Digest username="ann", response="{body(32)}"'),
    ("Authorization: {}\n", f"AWS4-HMAC-SHA256 Credential=a/b, Headers=a;b, Signature={body(64)}"),
    ('["Authorization","Bearer {}"]', body(30)),
    ("aws_secret_access_key = {}\n", f"{body(20)}/{body(19)}"),
    ('{{"SessionToken": "{}"}}', body(400)),
    ("//registry/:_authToken={}\n", body(36)),
    ("https://hooks.slack.com/services/{} failed", f"T{body(8)}/B{body(8)}/{body(24)}"),
]
SECRETS = TOKENS + [around.format(secret) for around, secret in LABELLED]
