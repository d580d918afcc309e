"""Passwords and tokens in addresses, in the backend's rules and in the extension's."""

import json
import subprocess
from random import Random
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_shared.addresses import clean_addresses, drop_masked_parameters
from backseat_shared.sites import site_of
from support import ROOT

TOKEN = "q7Zk2Lm9Xw4Rb8Tn3Vc6Hy1Pd"
SHOP = "https://shop.test"
MASKED = [
    *(
        f"{SHOP}/a?id=7&{name}=@@&b=c"
        for name in ("token", "access_token", "API-Key", "user%5Bpassword%5D", "X-Amz-Signature", "%74oken", "t")
    ),
    *(f"{SHOP}/?{name}=@@" for name in ("code", "key", "sig", "sid", "PHPSESSID", "sectok", "SAMLResponse", "pwd")),
    f"{SHOP}/cb#id_token=@@&expires_in=60",
    f"{SHOP}/#/reset?token=@@",
    f"{SHOP}/cart;jsessionid=@@?item=3",
    f"{SHOP}/login?next=/cb?token=@@",
    f"{SHOP}/login?next=%2Fcb%3Fa%3D1%26token%3D@@%26b%3D2&c=3",
    f"{SHOP}/login?next=%252Fcb%253Ftoken%253D@@",
    f"{SHOP}/password-reset/MQ/@@/",
    'clicked link "Go"; now at /inbox?auth_token=@@',
    "Open shop.test/a?secret=@@ today.",
]
OTHERS = {
    "http://ann:a@b%20c@shop.test:81/a": "http://shop.test:81/a",
    f"HTTPS://{TOKEN}@shop.test": "HTTPS://shop.test",
    "Use postgres://app:hunter2@db/main now": "Use postgres://db/main now",
    "http://ann:cut-sho…": "http://…",
    "/go?to=http%3A%2F%2Fann%3Apw%40shop.test%2F": "/go?to=http%3A%2F%2Fshop.test%2F",
    "/a?password=cat&otp=123456": "/a?password=•••&otp=•••",
    "/a?x=eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln&y=1": "/a?x=•••&y=1",
}
ORDINARY = [
    f"{SHOP}/doku.php?id=start",
    f"{SHOP}/index.php?title=Main_Page&action=edit",
    f"{SHOP}/issues?state=open&key=PROJ-1234&ticket=4711&code=DE&sort_key=created_at&author=ann",
    f"{SHOP}/?q=reset+password+token&s=usb%20c%20cable%20two%20metres%202&zipcode=SW1A+1AA&barcode=4006381333931",
    f"{SHOP}/?id=0b9f6c1e-58d3-4c0e-9a55-2f1d7c3b8e41&commit={'a1' * 20}&pageToken={TOKEN}",
    f"{SHOP}/presets/0b9f6c1e-58d3-4c0e-9a55-2f1d7c3b8e41?show_password=true&sectok=",
    f"{SHOP}/@ann/posts?to=ann@shop.test#token",
    "http://localhost:80…",
    "ssh://git@shop.test/a.git, mailto:ann@shop.test",
]
PIECES = [
    *'?&#;=/@:% …"é',
    *("token", "key", "id", "t", "http://", "x://", "%3D", "%26", "%3F", "%253D", "%3A%2F%2F", "%40", "/reset/", TOKEN),
]


def run_in_the_extension(expression, values):
    """The extension's own modules, bundled and run by Node."""
    script = f"""import {{ readFileSync }} from "node:fs"; import {{ scrub, secretPattern }} from "./secrets";
        console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map((value) => {expression})))"""
    options = {"cwd": ROOT / "extension", "capture_output": True, "encoding": "utf-8", "check": True}
    bundle = subprocess.run(["node_modules/.bin/esbuild", "--bundle", "--platform=node"], input=script, **options)
    return json.loads(subprocess.run(["node", "-e", bundle.stdout], input=json.dumps(values), **options).stdout)


@pytest.mark.parametrize("address", MASKED)
def test_a_token_is_masked_and_the_rest_stays(address):
    assert clean_addresses(address.replace("@@", TOKEN)) == address.replace("@@", "•••")


@pytest.mark.parametrize(("text", "cleaned"), [*OTHERS.items(), *zip(ORDINARY, ORDINARY, strict=True)])
def test_a_password_goes_and_an_ordinary_address_stays(text, cleaned):
    assert clean_addresses(text) == cleaned


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.text(max_size=20))
def test_whatever_is_around_it_a_token_goes_and_the_site_stays(path, more):
    cleaned = clean_addresses(f"{SHOP}/{path}&token={quote(f'heron{more}heron', safe='')}")
    assert "heron" not in cleaned and site_of(cleaned) == "shop.test"


def test_the_extension_has_the_same_rules_and_leaves_the_backend_nothing_to_change():
    """Or the backend would rename an element, which the extension could then not find."""
    rng = Random(0)
    texts = [*(each.replace("@@", TOKEN) for each in MASKED), *OTHERS, *ORDINARY]
    texts += ["".join(rng.choices(PIECES, k=rng.randint(1, 12))) for _ in range(3000)]
    cleaned = run_in_the_extension("scrub(value, secretPattern([]))", texts)
    assert cleaned == [*map(clean_addresses, texts)] == [*map(clean_addresses, cleaned)]


def test_a_fields_secret_is_masked_however_an_address_escapes_it():
    rng, cases = Random(0), []
    for secret in ("a@b c", "a@b c&d#e", "100% süß/€", "correct horse", "🙂key+word"):
        for _ in range(40):
            ways = ((quote(each, safe=""), "".join(f"%{byte:02x}" for byte in each.encode())) for each in secret)
            spelled = (rng.choice([each.replace(" ", "+"), *way]) for each, way in zip(secret, ways, strict=True))
            cases.append([secret, f"{SHOP}/?x={''.join(spelled)}"])
        cases.append([secret, f"{SHOP}/?x={quote(quote(secret))}"])
    cases.append(["süß-süß", f"{SHOP}/?x=s%FC%DF-s%FC%DF"])
    key = "\n".join("".join(rng.choices("abcdef+/", k=64)) for _ in range(12))
    cases.append([key, f"{SHOP}/?x={quote(key)}"])
    assert {*run_in_the_extension("scrub(value[1], secretPattern([value[0]]))", cases)} == {f"{SHOP}/?x=•••"}


@pytest.mark.parametrize(
    ("cleaned", "opened"),
    [
        ("/a?token=•••", "/a"),
        ("/a?token=•••&id=start&sig=•••#top", "/a?id=start#top"),
        ("/a;jsessionid=•••?id=1#id_token=•••", "/a?id=1"),
        ("/a?id=start&", "/a?id=start&"),
    ],
)
def test_a_cleaned_address_is_opened_without_its_masks(cleaned, opened):
    assert drop_masked_parameters(SHOP + cleaned) == SHOP + opened
