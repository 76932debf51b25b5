"""Who may call: the checks of the Host, of the page that made the request, and of the key."""

from functools import lru_cache
from hashlib import sha256
from hmac import compare_digest
from urllib.parse import urlsplit

from app.errors import ForbiddenError, UnauthorizedError, shorten
from app.settings import Settings, is_loopback

GUARDED_PREFIX = "/v1/"
# An orchestrator calls these by an address that nobody could have listed, and they tell nothing.
_PROBES = ("/healthz", "/readyz")
_MAX_HOST_BYTES = 300  # more than a name and a port can have


class Access:
    def __init__(self, settings: Settings) -> None:
        # Digests are of one length, so the time taken does not tell even the length of a key.
        self._digests = [sha256(key.encode()).digest() for key in settings.api_keys]
        self._hosts = settings.allowed_hosts
        self._only_loopback = not (self._hosts or self._digests or settings.is_open_to_others)
        self._origins = {origin.encode() for origin in settings.cors_origins}
        self._answers_to = lru_cache(maxsize=64)(self._is_allowed_host)

    def check(self, path: str, headers: dict[bytes, bytes]) -> None:
        host = headers.get(b"host", b"")[:_MAX_HOST_BYTES]
        if not self._answers_to(host) and path not in _PROBES:
            raise ForbiddenError(
                "host_not_allowed",
                f"This service does not answer to the Host '{shorten(host.decode('latin-1'))}'. "
                "The operator can list the name in FIRTH_ALLOWED_HOSTS.",
            )
        if not path.startswith(GUARDED_PREFIX):
            return
        if self._digests:
            self._check_key(headers.get(b"authorization", b""))
        else:
            self._check_page(headers)

    def _is_allowed_host(self, host: bytes) -> bool:
        """A web page can point a name of its own at 127.0.0.1, but its browser sends that name."""
        try:
            name = urlsplit(f"//{host.decode('latin-1')}").hostname or ""
        except ValueError:
            name = ""
        if self._only_loopback:
            return not host or is_loopback(name)  # Every browser sends a Host.
        return not self._hosts or any(
            name.endswith(allowed[1:]) if allowed.startswith("*") else name == allowed.strip("[]")
            for allowed in self._hosts
        )

    def _check_key(self, authorization: bytes) -> None:
        scheme, _, key = authorization.partition(b" ")
        offered = sha256(key.strip()).digest()
        matches = sum([compare_digest(offered, digest) for digest in self._digests])
        if not matches or scheme.lower() != b"bearer":
            raise UnauthorizedError(
                "unauthorized", "Send a valid key in the header `Authorization: Bearer KEY`."
            )

    def _check_page(self, headers: dict[bytes, bytes]) -> None:
        """A browser lets any page post a form to any site. With no keys, that would start work."""
        is_foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        origin = headers.get(b"origin")
        if is_foreign and origin and self._origins.isdisjoint({origin, b"*"}):
            raise ForbiddenError(
                "origin_not_allowed",
                "A page from another origin made this request. The operator can list that origin "
                "in FIRTH_CORS_ORIGINS.",
            )
