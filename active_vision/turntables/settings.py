"""Reading the TOML files that describe scenes and rigs."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from active_vision.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def read_settings[Settings: BaseModel](path: Path, model: type[Settings]) -> Settings:
    """Read and validate a file. A message names each key at fault, never its value."""
    from pydantic import ValidationError

    try:
        return model.model_validate(read_toml(path))
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc']))}: "
            + ("unknown key" if fault["type"] in _UNKNOWN_KEY else fault["msg"])
            for fault in error.errors()
        )
        raise InputError(f"{path}: {faults}.") from None
