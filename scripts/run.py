"""Run active-vision, or its tests, from a clone. It builds its own environment in .venv.

python3.11 scripts/run.py demo    any active-vision command, with its options
python3.11 scripts/run.py test    the tests; further words go to pytest

It installs the versions in constraints.txt, so that these commands give the same result next year.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
CONSTRAINTS = ROOT / "constraints.txt"
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Install the project, unless that was done for these very requirements."""
    stamp = ENVIRONMENT / f"installed{extras}"
    wanted = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    wait = "a minute, or several if PyBullet has to be compiled" if extras else "a minute"
    print(f"Installing into {ENVIRONMENT}. The first time, it takes {wait}.", file=sys.stderr)
    command = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"]
    # Unlike pip's option, these reach the build tools too. A URI, because pip splits at spaces.
    pinned = dict.fromkeys(["PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT"], CONSTRAINTS.as_uri())
    ours = not ENVIRONMENT.exists()
    try:
        if not PYTHON.exists():
            venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        subprocess.check_call(command, cwd=ROOT, env=os.environ | pinned, stdout=sys.stderr)
        stamp.write_bytes(wanted)
    except subprocess.CalledProcessError:
        sys.exit("The install failed. If PyBullet did not compile, see Installing in the README.")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        if ours and not stamp.exists():  # half built, or by the wrong Python: a retry starts clean
            shutil.rmtree(ENVIRONMENT, ignore_errors=True)


def main(words: list[str]) -> NoReturn:
    if words[:1] == ["test"]:
        install("[test]")
        sys.exit(subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *words[1:]], cwd=ROOT))
    install("[simulator]" if words[:1] == ["demo"] else "")
    command = [str(PYTHON), "-m", "active_vision", *words]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)  # so that Ctrl-C reaches the command alone, which stops the motor


if __name__ == "__main__":
    main(sys.argv[1:])
