import json

import pytest

from vagus.bus.masking import MASK, mask_secrets, mask_secrets_in

# Made up, and joined at run time so that no scanner takes this file for a leak.
RANDOM = "q7Zp2LmX9vRt4KdW8sYb3NcH6fJg1TaE5uVo"
JWT = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + "zdWIiOiIxMjM0In0." + RANDOM
PEM = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{RANDOM}\nabc=\n-----END RSA PRIVATE KEY-----"

SECRETS = [
    *[
        ("bad {} here", start + RANDOM)
        for start in ("sk-", "sk-ant-api03-", "sk_live_", "ghp_", "xoxb-", "AIza", "hf_")
    ],
    ("用了{}之后", "ghp_" + RANDOM),
    ("id {}.", "AKIA" + "Q7ZP2LMX9VRT4KDW"),
    ("got {}, expired", JWT),
    ("key:\n{}\nnext line", PEM),
    ("key: {}", PEM.replace("\n", "\\n")),
    ("cut short: {}", PEM[:68]),
    ("postgres://app:{}@db:5432/shop", "p@ss:w0rd"),
    ("redis://:{}@cache", "swordfish"),
    ("Authorization: Bearer {}", "abcdef"),
    ('{{"authorization": "Basic {}"}}', "dXNlcjpwYXNz"),
    ("sent Bearer {} twice", RANDOM),
    ("Cookie: sid={}\nHost: a", "abc; theme=dark"),
    ("GET /a?access_token={}&page=2", RANDOM),
    ("GET /a?page=2&key={}", RANDOM),
    ("DB_PASSWORD={} npm start", "swordfish"),
    ("POSTGRES_PASSWORD: {}", "swordfish"),
    ("Server=db;Pwd={};", "swordfish"),
    ("password: {}", "hunter2"),
    ("the password is {} now", "hunter2"),
    ("数据库密码：{}，不要提交", "hunter2"),
    ("AWS_SECRET_ACCESS_KEY = {}", "wJal/" + RANDOM),
    ("x-api-key: {}", RANDOM),
    ('{{"password": "{}", "user": "ann"}}', "correct horse"),
    ('"{{\\"apiKey\\":\\"{}\\"}}"', RANDOM),
    ("const clientSecret = '{}';", "swordfish"),
    ("mysql --password {} shop", "hunter2"),
    ("curl -u ann:{} localhost", "swordfish"),
    *[
        (template, "Moonlight77xq")
        for template in (
            'SECRET_KEY: str = "{}"',
            'static API_KEY: &str = "{}";',
            'var apiKey string = "{}"',
            "os.environ['API_TOKEN'] = '{}'",
            'password                 = "{}"',
            'PASSWORD = b"{}"',
            'SECRET_KEY = """{}"""',
            'os.environ.get("DB_PASSWORD", "{}")',
            'process.env.JWT_SECRET || "{}"',
            'if (password === "{}") {{',
            'source.setPassword("{}");',
            "ENV DB_PASSWORD {}",
            "<db-password>{}</db-password>",
            '<property name="password" value="{}"/>',
            '{{"name": "DB_PASSWORD", "value": "{}"}}',
            "- name: DB_PASSWORD\r\n  value: {}\r\n",
            'const clientSecret =\n  "{}";\nnext()',
            'API_KEY = (\n    "{}"\n)',
            "password: ${{DB_PASSWORD:{}}}",
            "DB_PASSWORD=${{DB_PASSWORD:-{}}}",
            "mysqldump -u root -p{} shop",
            "CREATE USER ann WITH PASSWORD '{}';",
            "root:{}@tcp(db:3306)/shop",
            'STRIPE_KEY = "{}"',
            "API_KEY_PROD={}",
        )
    ],
]

ORDINARY = [
    "SyntaxError: Unexpected token '<', \"<!DOCTYPE \"... is not valid JSON",
    "Unexpected token: 'identifier'",
    "Invalid token: expired",
    "TypeError: Cannot read properties of undefined (reading 'password')",
    "    at getToken (http://localhost:5173/src/auth/token.ts?t=1712345678901:12:5)",
    "    at http://localhost:3000/reset-password:120:15",
    "total@http://localhost:5173/@fs/home/ann/node_modules/.vite/deps/chunk-QX7ZP2LM.js?v=9f8e7d6c:1:2",
    "commit 7fa4191c0de5b1a2f3e4d5c6b7a8990011223344, request 550e8400-e29b-41d4-a716-446655440000",
    "const token = response.data.token; password = form.get('password')",
    "login(password=password, max_tokens=4096)",
    "const checkPassword = (password: string) => true",
    "function f(password: string, apiKey: ApiKey)",
    "fetch(url, {credentials: 'include'})",
    "API_KEY=${API_KEY} TOKEN=$TOKEN password=<yours> PWD=/home/ann",
    "The password is required. Use Bearer authentication.",
    "div.sk-fading-circle-container and task-0123456789abcdef0123",
    "ssh://git@example.com:22/shop.git",
    "if (token === other) bypass=1",
    'if (token === "identifier") fields = ["password", "password2"], names = ["API_KEY", "API_SECRET"]',
    'CACHE_KEY = "user_profile_v2"; MAX_KEY = base64Length2(x); TOKEN_URL = "/oauth2/token/refresh"',
    "<label>Password</label> <password>${db.password}</password>",
    'def load(token: str | None = None, mode="binary64"):',
    'setPassword(""); getToken("user-123456")',
    'if not token:\n    "Explains the next step."',
    "- name: DB_HOST\n  value: db2.internal",
    "mysql -u root -p shop --port=3306",
]


@pytest.mark.parametrize(("template", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_only_the_secret_is_masked_and_masking_again_changes_nothing(template, secret):
    masked = mask_secrets(template.format(secret))
    assert masked == template.format(MASK)
    assert mask_secrets(masked) == masked


@pytest.mark.parametrize("text", ORDINARY)
def test_stacks_code_and_prose_are_left_alone(text):
    assert mask_secrets(text) == text


def test_masked_json_is_still_json():
    text = json.dumps({"password": 'a"b\\c1', "note": f"token={RANDOM}\nnext"})
    assert json.loads(mask_secrets(text)) == {"password": MASK, "note": f"token={MASK}\nnext"}


def test_nested_values_are_masked_by_their_text_and_by_their_key():
    value = {"user": {"Password": "a b"}, "input_tokens": 3, "log": [f"got {JWT}", None], "credentials": "include"}
    assert mask_secrets_in(value) == value | {"user": {"Password": MASK}, "log": [f"got {MASK}", None]}


def test_each_line_of_a_long_text_is_masked_wherever_its_hint_is():
    lines = ["İ" * 40, "token=" + RANDOM, "", PEM, "plain", "a key", "password: hunter2"]
    assert mask_secrets("\n".join(lines)).split("\n") == [
        *("İ" * 40, f"token={MASK}", "", MASK, "plain", "a key", f"password: {MASK}")
    ]
