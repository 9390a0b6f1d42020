"""Run active-vision, or its tests, from a clone. It builds its own environment in .venv.

python scripts/run.py demo    any active-vision command, with its options
python scripts/run.py test    the tests; further words go to pytest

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

# Left to itself, pip builds PyBullet without NumPy and with -O2, and it then draws half as fast.
PYBULLET = ["--no-build-isolation", "pybullet"]
# Its inner loop calls across source files, so optimising them together saves another fifth.
FLAGS = {"CXXFLAGS": "-O3 -DNDEBUG -flto"}
STEPS = {
    "base": (["--editable", ".", "setuptools"], "a minute"),
    "simulator": (PYBULLET, "a few minutes, because PyBullet has to be compiled"),
    "test": (["--editable", ".[test]"], "a minute"),
}


def install(step: str) -> None:
    """Take one of the steps, unless that was done for these very requirements."""
    stamp, (words, wait) = ENVIRONMENT / f"installed-{step}", STEPS[step]
    wanted = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}. The first time, it takes {wait}.", file=sys.stderr)
    command = [PYTHON, "-m", "pip", "install", "--quiet", *words]
    # Unlike pip's option, these reach the build tools too. A URI, because pip splits at spaces.
    names = ["PIP_CONSTRAINT"] if words is PYBULLET else ["PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT"]
    pinned = dict.fromkeys(names, CONSTRAINTS.as_uri())
    ours = not ENVIRONMENT.exists()
    try:
        if not PYTHON.exists():
            venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        subprocess.check_call(command, cwd=ROOT, env=FLAGS | os.environ | pinned, stdout=sys.stderr)
        stamp.write_bytes(wanted)
    except subprocess.CalledProcessError:
        sys.exit("The install failed. See Installing in the README for what it needs.")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        if ours and not stamp.exists():  # half built, or by the wrong Python: a retry starts clean
            shutil.rmtree(ENVIRONMENT, ignore_errors=True)


def main(words: list[str]) -> NoReturn:
    install("base")
    if words[:1] in (["demo"], ["test"]):
        install("simulator")
    if words[:1] == ["test"]:
        install("test")
        # Many tests wait for a simulated motor, so there are more workers than cores.
        workers = [f"-n{min((os.cpu_count() or 1) + 1, 8)}", "--dist=worksteal"]
        sys.exit(subprocess.call([PYTHON, "-m", "pytest", *workers, *words[1:]], cwd=ROOT))
    command = [str(PYTHON), "-m", "active_vision", *words]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)  # so that Ctrl-C reaches the command alone, which stops the motor


if __name__ == "__main__":
    main(sys.argv[1:])
