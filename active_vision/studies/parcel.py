"""A source with all its files, to be opened on a machine that cannot see them."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from active_vision.errors import InputError
from active_vision.turntables.builtin import builtin_scenes
from active_vision.turntables.sources import source_files


@dataclass(frozen=True)
class Parcel:
    source: str  # relative to `root`, or a built-in scene's name
    root: Path
    files: dict[Path, bytes]  # by their paths below `root`

    @classmethod
    def pack(cls, source: str) -> Self:
        if source in builtin_scenes():
            return cls(source, Path(), {})
        whole = Path(os.path.normpath(Path(source).absolute()))
        paths = {Path(os.path.normpath(path.absolute())) for path in source_files(source)}
        # From one folder further out, since a source can take its name from its folder.
        root = Path(os.path.commonpath([whole.parent, *(path.parent for path in paths)])).parent
        files = {path.relative_to(root): path.read_bytes() for path in paths}
        return cls(whole.relative_to(root).as_posix(), root, files)

    def run[Result](self, task: Callable[..., Result], *arguments: Any) -> Result:
        """Call `task(source, *arguments)` on a temporary copy of the files."""
        if not self.files:
            return task(self.source, *arguments)
        with tempfile.TemporaryDirectory() as folder:
            for path, contents in self.files.items():
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(contents)
            copy = str(Path(folder, self.source))
            try:
                # A texture that is not found would give other numbers, and say so only here.
                if len(source_files(copy)) < len(self.files):
                    raise InputError(
                        f"{copy} names a file by its absolute path, which a worker cannot follow. "
                        "Name it by a relative path."
                    )
                return task(copy, *arguments)
            except InputError as error:
                raise InputError(str(error).replace(folder, str(self.root))) from None
