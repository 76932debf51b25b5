"""Model documents kept as NAME.json in a folder, read again whenever a file changes."""

import json
import os
import re
import stat
from pathlib import Path

from app.errors import InvalidError, NotFoundError, ServiceError, shortage, shorten
from app.limits import Limits
from app.model.prepared import PreparedModel, load_model
from app.schemas.operations import ModelsResponse, NamedModel

# No slash and no leading dot, so a name cannot leave the folder or reach a hidden file.
NAME_PATTERN = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}"
_is_name = re.compile(NAME_PATTERN).fullmatch

Version = tuple[int, ...]


class NamedModels:
    def __init__(self, folder: Path | None, limits: Limits) -> None:
        self.folder = folder
        self._limits = limits
        # Broken content is remembered too, as the reason why, so that it is parsed only once.
        self._loaded: dict[str, tuple[Version, PreparedModel | str]] = {}

    def current(self, name: str) -> PreparedModel | None:
        """The model, if it is already loaded and its file has not changed. One system call."""
        version, model = self._loaded.get(name, (None, ""))
        return None if isinstance(model, str) or version != self._version(name) else model

    def load(self, name: str) -> PreparedModel:
        """The model, reading its file if need be. That blocks, so call it from a thread."""
        version = self._version(name)
        if version is None:
            self._loaded.pop(name, None)
            hint = "GET /v1/models lists them." if self.folder else "FIRTH_MODELS_DIR is not set."
            raise NotFoundError("unknown_model", f"No model is named {shorten(name)!r}. {hint}")
        entry = self._loaded.get(name)
        if entry is None or entry[0] != version:
            entry = self._loaded[name] = version, self._read(name)
        if isinstance(entry[1], str):
            raise _broken(name, entry[1])
        return entry[1]

    def describe(self) -> ModelsResponse:
        files = self.folder.glob("*.json") if self.folder else ()
        names = sorted(file.stem for file in files if not file.name.startswith("."))
        return {"models": [self._describe(name) for name in names]}

    def _describe(self, name: str) -> NamedModel:
        if not _is_name(name):
            problem = "Rename the file: use letters, digits, dots, dashes and underscores."
            return {"name": os.fsencode(name).decode(errors="replace"), "problem": problem}
        try:
            model = self.load(name)
        except ServiceError as error:
            return {"name": name, "problem": error.detail}
        features = [feature["name"] for feature in model.document["encoding"]]
        return {"name": name, "id": model.id, "features": features}

    def _version(self, name: str) -> Version | None:
        if self.folder is None or not _is_name(name):
            return None
        try:
            found = os.stat(f"{self.folder}/{name}.json")  # noqa: PTH116 (pathlib is slower)
        except OSError:
            return None
        is_file = stat.S_ISREG(found.st_mode)
        return (found.st_ino, found.st_size, found.st_ctime_ns) if is_file else None

    def _read(self, name: str) -> PreparedModel | str:
        """A failure to read is raised, so it is not remembered: it may pass with no change."""
        try:
            content = Path(f"{self.folder}/{name}.json").read_bytes()
        except OSError as error:
            if shortage(error):
                raise
            raise _broken(name, f"{error.strerror}.") from None
        # Windows tools save text with a byte-order mark, and some of them as UTF-16.
        text = content.decode(json.detect_encoding(content), errors="replace")
        try:
            return load_model(text.encode(), self._limits)
        except ServiceError as error:
            return error.detail


def _broken(name: str, reason: str) -> InvalidError:
    return InvalidError("broken_model", f"The file {name}.json cannot be used. {reason}")
