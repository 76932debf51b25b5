"""The check of the caller's key."""

from collections.abc import Iterable
from hashlib import sha256
from hmac import compare_digest

from app.errors import UnauthorizedError

GUARDED_PREFIX = "/v1/"


class Keys:
    def __init__(self, keys: Iterable[str]) -> None:
        # Digests are of one length, so the time taken does not tell even the length of a key.
        self._digests = [sha256(key.encode()).digest() for key in keys]

    def check(self, path: str, authorization: bytes) -> None:
        if not self._digests or not path.startswith(GUARDED_PREFIX):
            return
        scheme, _, key = authorization.partition(b" ")
        offered = sha256(key.strip()).digest()
        matches = sum([compare_digest(offered, digest) for digest in self._digests])
        if not matches or scheme.lower() != b"bearer":
            raise UnauthorizedError(
                "unauthorized", "Send a valid key in the header `Authorization: Bearer KEY`."
            )
