"""The rig file. Lengths of time are in seconds, angles in degrees."""

import hashlib
import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from active_vision.turntables.options import MIN_STEP


def _usable_scale(scale: float) -> float:
    if not 1e-3 <= abs(scale) <= 1e5:
        raise ValueError("give 0.001 to 100000, or as much below zero to reverse the motor")
    return scale


_Letter = Annotated[str, Field(pattern="^[XYZABCxyzabc]$"), AfterValidator(str.upper)]
_Scale = Annotated[float, AfterValidator(_usable_scale)]  # negative reverses the direction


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
    axis: _Letter = "X"
    units_per_degree: _Scale = 1.0
    speed: float = Field(60.0, gt=0, le=1e5)  # degrees a second
    step: float = Field(1.0, ge=MIN_STEP, le=180)  # the finest
    run_up: float = Field(10.0, gt=0, le=90)  # must exceed the backlash
    timeout: float = Field(5.0, gt=0, le=600)  # of silence from the controller
    unlock: bool = False  # whether to clear an alarm on connecting
    setup: tuple[str, ...] = ()  # the user's own lines, sent on connecting
    options: dict[str, Any] = Field(default_factory=dict, repr=False)  # for a plug-in

    @property
    def feed(self) -> float:
        """The speed in the controller's units a second."""
        return self.speed * abs(self.units_per_degree)


class TiltSettings(_Section):
    """A second axis of the table's controller, which tilts the camera or the object."""

    low: float = Field(ge=-90, le=90)  # the elevations that it must stay between
    high: float = Field(ge=-90, le=90)
    start: float  # where it stands once connected
    homed: bool = False  # whether table.setup puts it there
    axis: _Letter = "Y"
    units_per_degree: _Scale = 1.0
    speed: float = Field(20.0, gt=0, le=1e5)
    run_up: float = Field(5.0, ge=3, le=45)  # a move this long must also change the picture

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.high - self.low < 2 * self.run_up:
            raise ValueError("high must lie above low, by twice run_up at least")
        if not self.low <= self.start <= self.high:
            raise ValueError("start must lie between low and high")
        return self

    @property
    def motor(self) -> dict[str, Any]:
        """The keys in which it differs from the table, as far as a driver is concerned."""
        return self.model_dump(include=set(TableSettings.model_fields))


class RigSettings(_Section):
    camera: CameraSettings
    table: TableSettings
    tilt: TiltSettings | None = None

    @field_validator("tilt")
    @classmethod
    def _has_its_own_axis(cls, tilt: TiltSettings | None, others: Any) -> TiltSettings | None:
        table = others.data.get("table")
        if tilt and table and tilt.axis == table.axis:
            raise ValueError("its axis must differ from table.axis")
        return tilt

    def fingerprint(self, resolution: float, tilt_resolution: float | None = None) -> str:
        """A digest of what `rig check` vouches for. An address enters without its password."""
        table = self.table.model_dump(exclude={"port", "baud", "step", "timeout", "unlock"})
        devices = map(public_address, (self.camera.device, self.table.port or ""))
        tilt = (self.tilt.motor, tilt_resolution) if self.tilt else ()
        return hashlib.sha256(repr((table, *devices, resolution, *tilt)).encode()).hexdigest()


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
