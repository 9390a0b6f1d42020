"""The simulated controllers and the drivers, each against recordings of real firmware."""

import json
import re
from collections import deque

import pytest

from active_vision import RunError
from active_vision.turntables.rig import TableSettings
from active_vision.turntables.rig.drivers import find_driver, link
from active_vision.turntables.rig.rehearsal.motor import Motor
from active_vision.turntables.rig.rehearsal.session import DIALECTS

# All but jogging, which no driver uses.
RECORDINGS = [
    *(f"grbl_0{number}" for number in (1, 2, 3, 4, 5, 6, 7, 9)),
    *(f"grblhal_0{number}" for number in range(1, 7)),
    *(f"horus_0{number}" for number in range(1, 5)),
    *(f"marlin_0{number}" for number in range(1, 6)),
]
NOT_SIMULATED = re.compile(r"\$G|\$J=|N\d|G1 E|M211\n")
# Lists of settings and capabilities, of which the simulators give only a few.
LISTING = re.compile(r"\$\d+=|Cap:|FIRMWARE_NAME|\[(OPT|AXS|NEWOPT|SIGNALS|NVS|DRIVER)|echo:busy")
STATUS = re.compile(r"<(\w+(?::\d)?)[|,]([MW]Pos):(-?[\d.]+)")


def exchanges(shared, name):
    """Each thing sent, with the lines that followed it and the step count if one was taken."""
    (path,) = (shared / "firmware").glob(f"{name}_*.jsonl")
    found = [["", [], None]]
    for event in map(json.loads, path.read_text().splitlines()[1:]):
        if "tx" in event:
            found.append([event["tx"], [], None])
        elif "rx" in event:
            found[-1][1].append(event["rx"])
        elif "step_pulses" in event:
            found[-1][2] = event["step_pulses"]
    return found


def essence(line):
    """What must agree: a status's state and position, a Marlin report's X, or else every byte."""
    if status := STATUS.match(line):
        return status[1], status[2], pytest.approx(float(status[3]), abs=0.0011)
    return re.sub(r" Y:\S+ Z:\S+( E:\S+)?", "", line)


class Replay:
    """A simulated controller whose clock runs only until it has caught up with the recording."""

    def __init__(self, name):
        self.now = 0.0
        self.motor = Motor(lambda: self.now)
        self.firmware = DIALECTS[name.split("_")[0]](self.motor)
        self.firmware.poll()
        self.said = deque()

    def run(self, until, seconds=20):
        for _ in range(int(seconds / 0.0005)):
            lines = self.firmware.poll().decode().splitlines(keepends=True)
            self.said += [line for line in lines if not LISTING.match(line)]
            if until():
                return
            self.now += 0.0005

    def reach(self, position):
        steps = round(position * self.firmware.axes["X"].steps_per_unit)
        self.run(lambda: self.firmware.axes["X"].count == steps or not self.motor.moving)


@pytest.mark.parametrize("name", RECORDINGS)
def test_the_simulator_says_what_the_firmware_said(shared, name):
    (_, boot, _), *talk = exchanges(shared, name)
    replay = Replay(name)
    firmware = replay.firmware
    if name == "grbl_07":
        firmware.stored[22] = 1
    firmware.power_up()
    assert firmware.poll().decode() in "".join(boot)

    expected, compared = deque(), 0
    for index, (sent, lines, pulses) in enumerate(talk):
        if NOT_SIMULATED.match(sent):
            continue
        lines = [line for line in lines if not LISTING.match(line)]
        later = "".join(line for _, replies, _ in talk[index:] for line in replies)
        if sent in ("!", "\x18", "M410\n"):  # it strikes where the real motor came to rest
            rest = re.search(r"(?:Hold:0|Queue|Alarm|Idle).MPos:([\d.]+)|^X:([\d.]+)", later, re.M)
            replay.reach(float(rest[1] or rest[2]) if rest else 0)
        elif sent == "?" and (status := lines and STATUS.match(lines[0])):
            if status[1] == "Run":
                replay.reach(float(status[3]))
            else:
                replay.run(lambda state=status[1]: firmware.state == state)
        if sent == "G1 X50\n?":  # the status overtook the line
            sent = "?G1 X50\n"
        firmware.receive(sent.encode("latin-1"))
        expected += lines
        replay.run(lambda expected=expected: len(replay.said) >= len(expected))
        while expected:
            real, simulated = expected.popleft(), replay.said.popleft()
            if name == "grbl_09" and simulated == "ALARM:3\r\n" != real:
                return  # the one reset in twelve that raised no alarm; the simulator always does
            if real.startswith(("<Hold:1", "<Hold,")):  # the simulated motor brakes on the spot
                real, simulated = real.split("Pos")[0], simulated.split("Pos")[0]
            assert essence(simulated) == essence(real), f"after {sent!r}, exchange {index}"
            compared += 1
        if pulses is not None and not replay.motor.moving and name != "marlin_05":  # it homed
            assert replay.motor.steps == (pulses if name.startswith("grbl") else -pulses)
    assert compared >= 5
    assert list(replay.said) == []


class RecordedPort:
    """Answers each line with recorded bytes. `script` pairs a pattern with the reply."""

    def __init__(self, boot, script):
        self.waiting, self.script = "".join(boot).encode("latin-1"), script
        self.heard = []

    @property
    def in_waiting(self):
        return len(self.waiting)

    def write(self, data):
        for line in data.decode().splitlines():
            self.heard.append(line)
            replies = [reply for pattern, reply in self.script if re.match(pattern, line)]
            self.waiting += "".join(replies[0]).encode("latin-1")

    def read(self, count):
        data, self.waiting = self.waiting[:count], self.waiting[count:]
        return data

    def close(self):
        pass


@pytest.fixture
def recorded(shared, monkeypatch):
    """Connects a driver to the replies of a recording, and gives `reply` to borrow others."""

    def reply(name, sent, holding=""):
        talk = exchanges(shared, name)
        return next(lines for said, lines, _ in talk if said == sent and holding in "".join(lines))

    def connect(driver, name, *script):
        port = RecordedPort(reply(name, ""), [*script, ("", ["ok\r\n"])])
        monkeypatch.setattr(link.serial, "serial_for_url", lambda *_, **__: port)
        return find_driver(driver)(TableSettings(driver=driver, port="recorded")), port

    connect.reply = reply
    return connect


@pytest.mark.parametrize(
    ("driver", "name", "status", "position"),
    [
        ("grbl", "grbl_02", "Idle|MPos:89.999", 89.999),
        ("grbl", "grbl_02", "WCO:50.500", 50.512),
        ("grbl", "grbl_02", "WPos", 10.024),
        ("grbl", "grblhal_02", "WCO:50.500", 50.512),
        ("horus", "horus_02", "-0.450", -0.45),
    ],
)
def test_drivers_read_recorded_positions(recorded, driver, name, status, position):
    settings = recorded.reply(f"{name[:-3]}_01", "$$\n")
    table, _ = recorded(
        driver, name, (r"\?", recorded.reply(name, "?", status)), (r"\$\$", settings)
    )
    assert table.position() == pytest.approx(position)
    assert table.resolution == pytest.approx(1 / (8.889 if driver == "horus" else 250))


def test_grbl_reads_a_recorded_report_in_inches(recorded):
    status = (r"\?", recorded.reply("grbl_02", "?", "2.3828"))
    table, port = recorded("grbl", "grbl_02", status, (r"\$\$", ["$13=1\r\n", "ok\r\n"]))
    assert table.position() == pytest.approx(60.524, abs=0.003)
    table.move(70.5)
    assert port.heard[-2] == "G1 X19.9997 F3600.000"  # the recording had set its zero at 50.5


def test_grbl_leaves_a_recorded_lock_alone(recorded):
    with pytest.raises(RunError, match="locked by an alarm"):
        recorded("grbl", "grbl_07", (r"\?", recorded.reply("grbl_07", "?", "Alarm")))


@pytest.mark.parametrize(
    ("driver", "name", "sent", "message"),
    [
        ("grbl", "grbl_03", "G1 X10\n", "error:22"),
        ("grbl", "grblhal_03", "G1 A10 F600\n", "error:36"),
        ("grbl", "grbl_06", "G1 X10 F3600\n", "soft limits"),
        ("grbl", "grbl_05", "\x18", "reset during a move"),
        ("grbl", "grblhal_04", "\x18", "rebooted"),
        ("horus", "horus_04", "G1X0F60\n", "Alarm lock"),
        ("horus", "horus_04", "\x18", "Abort during cycle"),
        ("marlin", "marlin_01", "G999\n", "Unknown command"),
        ("marlin", "marlin_04", "M112\n", "halted"),
        ("marlin", "marlin_01", "", "rebooted"),
        ("marlin", "marlin_05", "G1 X270\n", "M211 S0"),
    ],
)
def test_drivers_stop_at_recorded_failures(recorded, driver, name, sent, message):
    table, port = recorded(
        driver,
        name,
        (r"\?", recorded.reply("horus_01" if driver == "horus" else "grbl_01", "?")),
        ("M115", recorded.reply("marlin_01", "M115\n")),
        ("M114", recorded.reply("marlin_05", "M114\n", "X:200")),
    )
    port.script.insert(0, ("G1", recorded.reply(name, sent)))
    with pytest.raises(RunError, match=message):
        table.move(270)
