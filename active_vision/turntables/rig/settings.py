"""The rig file. Lengths of time are in seconds, angles in degrees."""

import hashlib
import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from active_vision.turntables.options import MIN_STEP


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )


class CameraSettings(_Section):
    device: int | str = Field(repr=False)  # an index, a path, or a URL that may hold a password
    width: int | None = Field(None, gt=0, lt=2**16)
    height: int | None = Field(None, gt=0, lt=2**16)
    lock: bool = True  # exposure, white balance and focus
    lag: float | None = Field(None, ge=0, le=60)  # assume at least this much
    settle: float = Field(0.2, ge=0, le=60)  # how long the picture must hold still
    timeout: float = Field(10.0, gt=0, le=600)

    @field_validator("device", mode="before")
    @classmethod
    def _index_or_address(cls, device: Any) -> int | str:
        text = str(device).strip()
        if type(device) in (int, str) and text.isdecimal() and len(text) < 6:
            return int(text)
        if isinstance(device, str) and text:
            return text
        raise ValueError("give an index such as 0, a device's path or a stream's URL")


class TableSettings(_Section):
    driver: str
    port: str | None = Field(None, repr=False, min_length=1)  # a path, or a URL of pyserial's
    baud: int | None = Field(None, gt=0, lt=2**31)  # the driver's usual rate, if not given
    axis: str = Field("X", pattern="^[XYZABCxyzabc]$")
    units_per_degree: float = 1.0  # negative reverses the direction
    speed: float = Field(60.0, gt=0, le=1e5)  # degrees a second
    step: float = Field(1.0, ge=MIN_STEP, le=180)  # the finest
    run_up: float = Field(10.0, gt=0, le=90)  # must exceed the backlash
    timeout: float = Field(5.0, gt=0, le=600)  # of silence from the controller
    unlock: bool = False  # whether to clear an alarm on connecting
    setup: tuple[str, ...] = ()  # the user's own lines, sent on connecting
    options: dict[str, Any] = Field(default_factory=dict, repr=False)  # for a plug-in

    @field_validator("units_per_degree")
    @classmethod
    def _usable_scale(cls, scale: float) -> float:
        if not 1e-3 <= abs(scale) <= 1e5:
            raise ValueError("give 0.001 to 100000, or as much below zero to reverse the turn")
        return scale

    @property
    def feed(self) -> float:
        """The speed in the controller's units a second."""
        return self.speed * abs(self.units_per_degree)


class RigSettings(_Section):
    camera: CameraSettings
    table: TableSettings

    def fingerprint(self, resolution: float) -> str:
        """A digest of what `rig check` vouches for. An address enters without its password."""
        table = self.table.model_dump(exclude={"port", "baud", "step", "timeout", "unlock"})
        devices = map(public_address, (self.camera.device, self.table.port or ""))
        return hashlib.sha256(repr((table, *devices, resolution)).encode()).hexdigest()


def public_address(address: int | str) -> str:
    """A device's name or a URL's host: passwords also turn up in paths and queries."""
    text = str(address)
    if url := re.fullmatch(
        r"(\w+://)(?:[^/?#]*@)?([\w.-]+|\[[\da-f:]+])(:\d+)?([/?#][^@]*)?", text
    ):
        return url[1] + url[2] + (url[3] or "")
    if re.fullmatch(r"(?:[\w.\\/ -]+|/dev/[^@]+)", text):
        return text
    return "(address withheld)"
