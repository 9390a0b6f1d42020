"""The drivers, through pyserial, against the simulated controllers."""

import io
import re
import select
import signal
import socket
import threading
import time
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import serial
from serial.rfc2217 import PortManager

from active_vision import InputError, RunError
from active_vision.turntables.rig import TableSettings, check_driver
from active_vision.turntables.rig.axis import Axis
from active_vision.turntables.rig.drivers import find_driver
from active_vision.turntables.rig.drivers.grbl import Grbl
from active_vision.turntables.rig.rehearsal.grbl import GrblFirmware, GrblHalFirmware, RefusedError

DIALECTS = ["grbl", "grblhal", "marlin", "horus"]


def connect(rig, kind=None, **settings):
    usual = {"driver": rig.driver, "port": rig.port, "baud": 115200, "speed": 3000}
    settings = TableSettings(**usual | settings)
    return closing((kind or find_driver(settings.driver))(settings))


def once_moving(rig, action):
    def wait():
        while not rig.platter.motor.moving or rig.platter.motor.steps < 3:
            time.sleep(0.005)
        with rig.lock:
            action()

    threading.Thread(target=wait, daemon=True).start()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_our_drivers_conform_and_store_nothing(rehearsal, dialect):
    rig = rehearsal(dialect)
    with connect(rig) as driver:
        check_driver(driver, rig.true_angle)
    assert not re.search(rb"\$\d+=|\$X|\$H|M500|M92|M211|G10|G28", rig.heard)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_360_moves_of_one_degree_end_on_a_full_turn(rehearsal, dialect):
    rig = rehearsal(dialect, gear=2.5)
    with connect(rig, units_per_degree=2.5) as driver:
        table = Axis(driver)
        for angle in range(1, 361):
            table.approach(angle)
            assert table.angle == pytest.approx(rig.true_angle(), abs=0.03)
    assert rig.true_angle() == pytest.approx(360)


class Hasty(Grbl):
    def move(self, target):
        self._command(f"G1 X{target:.3f} F600")
        self.position = lambda: target


class Relative(Grbl):
    sent = 0

    def move(self, target):
        super().move(self.position() + round(target - self.sent))
        self.sent = target


class Wrapping(Grbl):
    def move(self, target):
        super().move(target % 360 if target > 0 else target)


@pytest.mark.parametrize(
    ("kind", "witness", "fault"),
    [
        (Hasty, True, "motion has ended"),
        (Hasty, False, "sooner"),
        (Relative, True, "between whole degrees"),
        (Wrapping, False, "must not wrap"),
    ],
)
def test_the_conformance_check_names_a_drivers_fault(rehearsal, kind, witness, fault):
    rig = rehearsal()
    speed = 10 if kind is Hasty else 3000
    with connect(rig, kind, speed=speed) as driver, pytest.raises(AssertionError, match=fault):
        check_driver(driver, rig.true_angle if witness else None)


@pytest.mark.parametrize(
    "setup", [["G92 X-50"], ["G92 X-50", "$10=0"], ["G92 X7", "$13=1"], ["G91"]]
)
@pytest.mark.parametrize("dialect", ["grbl", "grblhal"])
def test_grbl_starts_from_whatever_state_it_was_left_in(rehearsal, dialect, setup):
    rig = rehearsal(dialect)
    with rig.lock:  # spend the report that holds the offset, and leave an error and half a line
        rig.firmware.receive("".join(line + "\n" for line in setup).encode())
        rig.firmware.poll()
        rig.firmware.receive(b"?M400\nG1 X")
        rig.firmware.poll()
    with connect(rig) as driver:
        table = Axis(driver)
        table.move(30)
        table.move(45)
    assert rig.true_angle() == pytest.approx(45, abs=0.12)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_ctrl_c_stops_the_motor_and_leaves_no_alarm(rehearsal, dialect):
    rig = rehearsal(dialect)
    main = threading.get_ident()
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with connect(rig, speed=10) as driver, pytest.raises(KeyboardInterrupt):
        once_moving(rig, lambda: signal.pthread_kill(main, signal.SIGINT))
        Axis(driver).move(3000)
    signal.signal(signal.SIGINT, usual)
    assert not rig.platter.motor.moving
    stopped = rig.true_angle()
    with connect(rig) as driver:
        Axis(driver).move(10)
    assert rig.true_angle() == pytest.approx(stopped + 10, abs=0.12)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_reboot_stops_the_run(rehearsal, dialect):
    rig = rehearsal(dialect)
    with connect(rig, speed=10) as driver, pytest.raises(RunError, match="rebooted"):
        once_moving(rig, rig.firmware.power_up)
        Axis(driver).move(3000)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_silence_stops_the_run(rehearsal, dialect):
    rig = rehearsal(dialect)
    with connect(rig) as driver, pytest.raises(RunError, match="does not answer"):
        rig.firmware.mute, driver.link.timeout = True, 0.1
        Axis(driver).move(10)


def test_a_move_may_outlast_the_timeout(rehearsal):
    rig = rehearsal()
    rig.firmware.stored[110] = 600  # its own limit holds it far below our speed
    with connect(rig, timeout=1.5) as driver:
        Axis(driver).move(20)
    assert rig.true_angle() == pytest.approx(20, abs=0.12)


def test_an_alarm_stops_the_run_and_is_cleared_only_on_request(rehearsal):
    rig = rehearsal()
    with connect(rig, speed=10) as driver, pytest.raises(RunError, match="limit switch"):
        once_moving(rig, lambda: rig.firmware.raise_alarm(1))
        driver.move(3000)
    with rig.lock:
        rig.firmware.receive(b"\x18")
    with pytest.raises(RunError, match="unlock = true"):
        connect(rig)
    assert b"$X" not in rig.heard
    with connect(rig, unlock=True) as driver:
        Axis(driver).move(5)


class AlarmedGrblHal(GrblHalFirmware):
    """Reports its alarm's number. Alarm 11, which $22=5 raises, yields to homing alone."""

    errors = GrblHalFirmware.errors | {"unhomed": "46"}

    def status(self):
        return super().status().replace("Alarm", f"Alarm:{self.alarm}")

    def interpret(self, line):
        if line == "$X" and self.alarm == 11:
            raise RefusedError("unhomed")
        if line == "$H":
            self.alarm = 0
        else:
            yield from super().interpret(line)


@pytest.mark.parametrize(
    ("alarm", "settings", "advice"),
    [
        (3, {}, "unlock = true"),
        (3, {"unlock": True}, None),
        (3, {"setup": ["G21"]}, "table.unlock"),
        (11, {}, r"\$H"),
        (11, {"unlock": True}, r"\$H"),
        (11, {"setup": ["$H"]}, None),
        (11, {"setup": ["$h", "G21"], "unlock": True}, None),
    ],
)
def test_grblhal_is_unlocked_or_homed_on_request(rehearsal, alarm, settings, advice):
    rig = rehearsal("grblhal")
    with rig.lock:
        rig.firmware = AlarmedGrblHal(rig.platter.motor)
        rig.firmware.alarm = alarm
    with (
        pytest.raises(RunError, match=advice) if advice else nullcontext(),
        connect(rig, **settings) as driver,
    ):
        Axis(driver).move(20)
    assert rig.true_angle() == pytest.approx(0 if advice else 20, abs=0.12)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:serial")
@pytest.mark.parametrize("scheme", ["socket", "rfc2217"])
def test_a_controller_is_reached_over_the_network(rehearsal, scheme):
    def bridge():
        with server.accept()[0] as client, serial.Serial(rig.port, timeout=0) as line:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if scheme == "rfc2217":  # a pseudo-terminal lacks the modem lines that this sets
                modem = serial.serial_for_url("loop://")
                unwrap = PortManager(modem, SimpleNamespace(write=client.sendall)).filter
            with suppress(ConnectionError):
                while True:
                    if client not in select.select([client, line], [], [])[0]:
                        client.sendall(line.read(1024))
                    elif data := client.recv(1024):
                        line.write(b"".join(unwrap(data)) if scheme == "rfc2217" else data)
                    else:
                        return

    rig = rehearsal()
    with socket.create_server(("127.0.0.1", 0)) as server:
        (thread := threading.Thread(target=bridge, daemon=True)).start()
        with connect(rig, port=f"{scheme}://127.0.0.1:{server.getsockname()[1]}") as driver:
            Axis(driver).move(30)
        thread.join()
    assert rig.true_angle() == pytest.approx(30, abs=0.12)


def test_marlin_makes_a_move_too_short_for_its_planner(rehearsal):
    rig = rehearsal("marlin")
    with connect(rig) as driver:
        table = Axis(driver)
        for angle in (20, 20.3, 20.6):
            table.approach(angle)
            assert rig.true_angle() == pytest.approx(angle, abs=0.06)


def test_marlins_silent_clamp_is_noticed_and_can_be_lifted(rehearsal):
    rig = rehearsal("marlin")
    rig.firmware.homed = True
    with connect(rig) as driver, pytest.raises(RunError, match="stopped at 200, not 270"):
        Axis(driver).move(270)
    with connect(rig, setup=["M211 S0"]) as driver:
        Axis(driver).move(70)
    assert rig.true_angle() == pytest.approx(270, abs=0.12)


@pytest.mark.parametrize(
    ("dialect", "settings", "message"),
    [
        ("horus", {"driver": "grbl"}, "does not speak grbl"),
        ("grbl", {"driver": "horus"}, "does not speak horus"),
        ("grbl", {"axis": "a"}, "no A axis"),
        ("marlin", {"axis": "a"}, "no A axis"),
        ("grbl", {"port": None}, "table.port is missing"),
        ("grbl", {"driver": "gerbil"}, "Choose from grbl, marlin, horus, manual"),
    ],
)
def test_a_mismatch_is_named(rehearsal, dialect, settings, message):
    with pytest.raises(InputError, match=message):
        connect(rehearsal(dialect), **settings)


def test_a_port_in_use_is_refused(rehearsal):
    rig = rehearsal()
    with connect(rig), pytest.raises(InputError, match="other programs"):
        connect(rig)


def test_the_manual_driver_asks_and_waits(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n"))
    table = Axis(find_driver("manual")(TableSettings(driver="manual", units_per_degree=3)))
    table.approach(372.5)
    assert capsys.readouterr() == ("", "Turn the table to 12.5 degrees, then press Enter.\n")
    with pytest.raises(RunError, match="input ended"):
        table.approach(380)


def test_the_plug_in_in_the_manual_is_found_and_conforms(rehearsal, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs/rig.md").read_text()
    code = re.search(r"```py\n(# my_table.py.*?)```", manual, re.S)[1]
    (tmp_path / "my_table.py").write_text(code)
    (package := tmp_path / "my_table-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: my-table\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[active_vision.drivers]\nmine = my_table:MyTable\nbroken = my_table:missing\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    class Firmware(GrblFirmware):
        def execute(self, line):
            word, *numbers = line.split()
            if word == "GOTO":
                self.axes["X"].drive(*map(float, numbers))
                yield from self.finish_motion()
            self.say(f"{self.axes['X'].position}" if word == "WHERE" else "DONE")

    rig = rehearsal()
    with rig.lock:
        rig.firmware = Firmware(rig.platter.motor)
        rig.firmware.poll()
    with connect(rig, driver="mine") as driver:
        check_driver(driver, rig.true_angle)
    with pytest.raises(InputError, match="failed to load"):
        find_driver("broken")
