"""Results on disk, keyed on content.

An entry is one file: a header line (format version, key, checksum) and then JSON. A slot holds only its newest entry,
so the cache grows with the project and not with its history. Entries are replaced atomically, so runs may overlap.
"""

import json
from collections.abc import Callable
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any

from invar_core.files import replace_file
from invar_core.masking import Masker

FORMAT = b"invar-cache-1"


def digest(*parts: str | bytes) -> str:
    """A short hash of the parts, which keeps their boundaries."""
    hashed = blake2b(digest_size=16)
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        hashed.update(b"%d:" % len(data))
        hashed.update(data)
    return hashed.hexdigest()


class Cache:
    """One plugin's part of the cache. With no folder it keeps nothing, and it never keeps a known secret."""

    def __init__(
        self, folder: Path | None, warn: Callable[[str], None] = lambda _: None, masker: Masker | None = None
    ) -> None:
        self._given_masker = masker
        self.folder = folder
        self._warn = warn
        self._is_prepared = False

    @cached_property
    def _masker(self) -> Masker:
        return self._given_masker or Masker()

    def get(self, slot: str, key: str = "") -> Any:
        """The JSON data that was stored in `slot` under `key`, or None."""
        if self.folder is None:
            return None
        try:
            header, _, body = (self.folder / digest(slot)).read_bytes().partition(b"\n")
        except OSError:
            return None
        fields = header.split(b" ")
        if len(fields) == 3 and fields[0] != FORMAT and fields[0].startswith(b"invar-cache-"):
            return None
        if len(fields) == 3 and fields[1] != digest(key).encode() and fields[0] == FORMAT:
            return None
        if header != _header(key, body):
            self._warn("Part of the cache was damaged, so that work is being done again.")
            return None
        return json.loads(body)

    def put(self, slot: str, key: str, value: Any) -> None:
        if self.folder is None:
            return
        text = json.dumps(value, separators=(",", ":"))
        body = text.encode()
        try:
            # Masked, it would be another value. So that work is done again each time.
            if self._masker.knows_a_secret_in(text):
                (self.folder / digest(slot)).unlink(missing_ok=True)
                return
            self.prepare()
            replace_file(self.folder / digest(slot), _header(key, body) + b"\n" + body, durable=False)
        except OSError as error:
            self._warn(f"The cache cannot be written ({error.strerror}), so the next run will be as slow as this one.")

    def files_of(self, slot: str) -> tuple[str, ...]:
        """What `put` may write."""
        return () if self.folder is None else (f"{self.folder}/{digest(slot)}", f"{self.folder}/.gitignore")

    def prepare(self) -> None:
        """Create the folder, and keep it out of git."""
        if self.folder is not None and not self._is_prepared:
            if not (ignore := self.folder / ".gitignore").exists():
                replace_file(ignore, b"*\n", durable=False)
            self._is_prepared = True


def _header(key: str, body: bytes) -> bytes:
    return b" ".join((FORMAT, digest(key).encode(), digest(body).encode()))
