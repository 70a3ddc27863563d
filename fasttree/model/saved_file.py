"""The outside of a saved model: strict JSON with a format name, a version and a checksum."""

import hashlib
import json
import math
import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fasttree.model.saved_fields import MOST_BYTES, read_typed, require

FORMAT = "fasttree model"
VERSION = 2


def _checksum(content: dict[str, Any]) -> str:
    """Of the content and not the bytes, so that a change of spacing or line endings does no harm."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _finite_number(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    require(len(fields) == len(pairs), "an object has the same field twice")
    return fields


def _check_size(n_bytes: int) -> None:
    require(n_bytes <= MOST_BYTES, f"it is larger than the limit of {MOST_BYTES:,} bytes")


def encode_file(content: dict[str, Any]) -> bytes:
    """One line for each field."""
    fields = {"format": FORMAT, "version": VERSION, "checksum": _checksum(content), **content}
    lines = [f'"{key}": {json.dumps(value, allow_nan=False, separators=(",", ":"))}' for key, value in fields.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def decode_file(data: bytes) -> tuple[dict[str, Any], int]:
    """The content, and its format version."""
    _check_size(len(data))
    try:
        content = json.loads(
            data, parse_float=_finite_number, parse_constant=_finite_number, object_pairs_hook=_without_repeats
        )
    except ValueError as error:
        raise ValueError(f"it is damaged or not a fasttree model, as it is not strict JSON: {error}") from None
    require(type(content) is dict and content.pop("format", None) == FORMAT, "it is not a fasttree model")
    version = read_typed(content.pop("version", None), "version", int)
    require(
        version <= VERSION,
        f"it has the newer format version {version}, and this release reads up to {VERSION}. Upgrade fasttree",
    )
    require(version >= 1, f"there is no format version {version}")
    if "checksum" in content:
        require(
            content.pop("checksum") == _checksum(content),
            "it is damaged, as its checksum does not match. If you edited it on purpose, delete the checksum field",
        )
    return content, version


def read_bytes(path: Path) -> bytes:
    """At most one byte past the limit."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe
        _check_size(size)
        return file.read((size or MOST_BYTES) + 1)


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """The path ends up with all of the data, or as it was. A link is followed, and permissions are kept."""
    require(path.is_file() or not path.exists(), f"{path} is not a regular file")
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".fasttree-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                target.open("ab").close()  # renaming alone would replace a read-only file
                shutil.copymode(target, draft)
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
