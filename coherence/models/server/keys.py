"""Which secrets may go to which server."""

import ipaddress
import os
from contextlib import suppress
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from coherence.errors import CoherenceError
from coherence.options.settings import Settings

_OPENAI = "api.openai.com"
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-length", "content-type", "user-agent"}


class Credentials(NamedTuple):
    key: str | None
    is_openai: bool
    """Whether the OPENAI_* variables are meant for this server."""
    is_named: bool
    """Whether the user has said which key to send, if any."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        server, name = str(settings.server), settings.api_key_env
        host, port = _origin(server)
        is_openai = f".{host}".endswith(f".{_OPENAI}")  # its regions have names such as eu.api.openai.com
        is_openai |= (host, port) == _origin(os.environ.get("OPENAI_BASE_URL", ""))
        key = os.environ.get("OPENAI_API_KEY" if name is None and is_openai else name or "", "").strip()
        if name and not key:
            raise CoherenceError("`api_key_env=` must name a variable that is set, and that holds the key")
        if not (key.isascii() and key.isprintable()):  # the HTTP library's own message would show it
            raise CoherenceError("the API key has a line break or another character that no key has")
        has_secret = key or (is_openai and os.environ.get("OPENAI_CUSTOM_HEADERS"))
        is_exposed = urlsplit(server).scheme == "http" and not is_loopback(server)
        if has_secret and is_exposed and not settings.allow_http:
            raise CoherenceError(
                f"the key would go to {host} over plain HTTP, where others can read it; use https, or pass "
                "`allow_http=True` on a network that you trust"
            )
        return cls(key or None, is_openai, name is not None)

    def restrict(self, request: Any) -> None:
        """Drop the headers that the openai package takes from the environment, unless they are meant here."""
        unwanted = {"authorization"} if self.is_named else set()
        for name in unwanted if self.is_openai else set(request.headers) - _PLAIN_HEADERS:
            request.headers.pop(name, None)
        if self.key and self.is_named:
            request.headers["authorization"] = f"Bearer {self.key}"

    def hidden_in(self, message: str) -> str:
        return message.replace(self.key, "[the key]") if self.key else message


def _origin(address: str) -> tuple[str, int]:
    """The port counts: two servers on one machine may belong to different people."""
    with suppress(ValueError):
        parts = urlsplit(address.strip())
        return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    return "", 0


def is_loopback(server: str) -> bool:
    """Servers often print their address as 0.0.0.0, which is this machine too."""
    host, _ = _origin(server)
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback or ipaddress.ip_address(host).is_unspecified
    return host == "localhost"
