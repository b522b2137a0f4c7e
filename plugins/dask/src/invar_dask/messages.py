"""What crosses the cluster is bytes. The scheduler then needs no Invar, and Dask's logs quote no secret."""

import json
import zlib
from typing import Any


def encode(data: Any) -> bytes:
    # Level 0 would leave the text readable.
    return zlib.compress(json.dumps(data).encode(), level=1)


def decode(message: bytes) -> Any:
    return json.loads(zlib.decompress(message))
