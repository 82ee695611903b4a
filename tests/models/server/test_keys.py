from http.server import BaseHTTPRequestHandler

import openai
import pytest

from coherence import CoherenceError
from coherence.models.server.keys import Credentials
from coherence.options.settings import Settings
from tests.models.server.support import reply, top
from tests.support import serving


def test_a_password_in_the_address_is_refused_unprinted(data, cli):
    result = cli("score", data, "--model", "m", "--server", "http://me:hunter2@127.0.0.1:1/v1")
    assert ("--api-key-env" in result.err, "hunter2" in result.err) == (True, False)


@pytest.fixture
def secrets(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, f"secret-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: secret-team\nAuthorization: Bearer secret-custom")
    monkeypatch.setenv("MINE", "mine")


@pytest.mark.parametrize(("variable", "sent"), [(None, None), ("", None), ("MINE", "Bearer mine")])
def test_another_server_gets_only_the_key_that_is_named(server, score, secrets, variable, sent):
    score(reply("Yes"), api_key_env=variable)
    assert server.headers["Authorization"] == sent
    assert "secret" not in str(server.headers)


def test_the_host_of_the_base_url_gets_openais_variables(server, score, secrets, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    score(reply("Yes"), api_key_env="MINE")
    team = openai.OpenAI().default_headers.get("X-Team")  # older releases read no such variable
    assert (server.headers["Authorization"], server.headers["X-Team"]) == ("Bearer mine", team)
    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    score()
    assert server.headers["Authorization"] == "Bearer secret-OPENAI_API_KEY"


@pytest.mark.parametrize(
    ("address", "gets_it"),
    [
        ("https://api.openai.com/v1", True),
        ("https://EU.api.openai.com/v1", True),
        ("https://gateway.invalid/other", True),
        ("https://gateway.invalid:8443/v1", False),
        ("https://api.openai.com.invalid/v1", False),
        ("https://myapi.openai.com/v1", False),
        ("https://models.invalid/api.openai.com", False),
        ("http://models.invalid/v1", False),
    ],
)
def test_which_addresses_get_openais_key(address, gets_it, secrets, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.invalid/v1")
    assert bool(Credentials.of(Settings(server=address)).key) == gets_it  # nothing is sent


@pytest.mark.parametrize("host", ["models.invalid", "192.0.2.1:8000", "localhost.invalid"])
def test_a_key_over_plain_http_needs_an_opt_in(host, secrets):
    options = {"server": f"http://{host}", "api_key_env": "MINE"}
    with pytest.raises(CoherenceError, match="`allow_http=True`"):
        Credentials.of(Settings(**options))
    assert Credentials.of(Settings(**options, allow_http=True)).key == "mine"


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.2", "[::1]", "0.0.0.0:8000"])
def test_this_machine_needs_none(host, secrets):
    assert Credentials.of(Settings(server=f"http://{host}", api_key_env="MINE")).key == "mine"


@pytest.mark.parametrize("value", ["", "sk-one\nsk-two"])
def test_a_variable_that_holds_no_key_is_refused_unprinted(score, monkeypatch, value):
    monkeypatch.setenv("MINE", value)
    with pytest.raises(CoherenceError, match="key") as raised:
        score(api_key_env="MINE")
    assert "sk-" not in str(raised.value)


def test_a_server_that_wants_a_key_is_met_with_the_option(score, secrets):
    with pytest.raises(CoherenceError, match=r"No key was sent.*`api_key_env=`"):
        score((401, {"error": "unauthorised"}))


def test_the_key_follows_no_redirect(server, score, secrets):
    server.extra = {"Location": f"{server.url}/elsewhere"}
    with pytest.raises(CoherenceError, match=r"redirects to .*/elsewhere"):
        score((307, {}), api_key_env="MINE")
    assert len(server.requests) == 1


def test_a_key_for_this_machine_goes_through_no_proxy(score, secrets, monkeypatch):
    with serving(BaseHTTPRequestHandler) as proxy:  # it refuses every request
        for name, value in {"http_proxy": proxy, "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        assert top(score(reply("Yes"), api_key_env="MINE")) == "entailment"
