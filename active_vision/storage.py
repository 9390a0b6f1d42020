"""Writing files so that a crash leaves the old contents or the new, never a mixture."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError

type PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Yield a file that replaces `path` once it is whole and on disk."""
    target = Path(path).resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def save_archive(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write an `.npz` of plain arrays, with its kind, format version and a JSON header."""
    with atomic_write(path) as file:
        np.savez(
            file,
            kind=kind,
            format=version,
            header=np.bytes_(json.dumps(header).encode()),
            allow_pickle=False,
            **arrays,
        )


def load_archive(
    path: PathLike, kind: str, version: int
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Read the header and arrays that `save_archive` wrote, at `version` or an earlier one."""
    with reading(path, kind), Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        arrays = dict(archive)
        if (found := str(arrays.pop("kind"))) != kind:
            raise InputError(f"{path} holds a saved {found}, not a saved {kind}.")
        _check_format(path, kind, int(arrays.pop("format")), version)
        return dict(json.loads(arrays.pop("header").item())), arrays


def save_json(path: PathLike, record: Mapping[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(record, indent=1, allow_nan=False).encode())


def load_json(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """Read a record whose `format` is `version` or an earlier one."""
    with reading(path, kind):
        record = dict(json.loads(Path(path).read_bytes()))
        _check_format(path, kind, record["format"], version)
        return record


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[None]:
    """Name the file if reading it fails. Damage can make a parser raise almost anything."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{error.filename}: {error.strerror}. Check the path.") from error
        cause = "too large to read" if isinstance(error, MemoryError) else f"not a saved {kind}"
        raise InputError(f"{path} is {cause}, or it is damaged.") from error


def _check_format(path: PathLike, kind: str, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{path} has {kind} format {found}, and this version reads up to {newest}. "
            "Upgrade active-vision."
        )


def is_blank(folder: Path, *spare: str) -> bool:
    """Whether a folder holds no work: only empty folders, unfinished writes and `spare` files."""
    return all(
        is_blank(path, *spare) if path.is_dir() else any(map(path.match, (".*.partial", *spare)))
        for path in folder.iterdir()
    )


def prepare_folder(path: PathLike, *spare: str, reuse: bool = False) -> Path:
    """Make an output folder and prove it writable. Unless `reuse`, it must be blank."""
    folder = Path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not reuse and not is_blank(folder, *spare):
            raise InputError(f"{folder} is not empty, and nothing is overwritten. Choose another.")
        probe = folder / f".{uuid.uuid4().hex}.partial"
        probe.write_bytes(b"0")
        probe.unlink()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another.") from error
    return folder


def file_stem(name: str) -> str:
    """A user's name for something, made safe to use in a file's name."""
    return re.sub(r"[^\w-]+", "-", name)[:50].strip("-_") or "object"
