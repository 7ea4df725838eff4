"""Check that pip needs no compiler on any supported platform: python tools/resolve.py [NAME ...]

It needs uv and packaging, and installs nothing. pip takes the newest release even if only its
source fits, so it is not enough that some set of wheels exists. Each target is resolved twice,
with wheels only and with sources allowed, and the two must agree.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")


class Platform(NamedTuple):
    """A target as uv names it, as markers see it, and the Pythons that Numba has wheels for."""

    triple: str
    system: str
    machine: str
    pythons: tuple[str, ...] = PYTHONS
    macos: int = 0


PLATFORMS = {
    "linux-x86": Platform("x86_64-manylinux_2_28", "Linux", "x86_64"),
    "linux-arm": Platform("aarch64-manylinux_2_28", "Linux", "aarch64"),
    "windows-x86": Platform("x86_64-pc-windows-msvc", "Windows", "AMD64"),
    "windows-arm": Platform("aarch64-pc-windows-msvc", "Windows", "ARM64", PYTHONS[1:4]),
    **{
        f"macos{n}-{chip}": Platform(f"{cpu}-apple-darwin", "Darwin", machine, pythons, n)
        for n in (13, 14, 15)
        for chip, cpu, machine, pythons in (
            ("arm", "aarch64", "arm64", PYTHONS),
            ("intel", "x86_64", "x86_64", PYTHONS[:3]),
        )
    },
}


def requirements(platform: Platform, python: str) -> list[str]:
    """Our dependencies on the target. uv cannot pick them, as it knows no ``platform_version``."""
    environment = {
        "os_name": "nt" if platform.system == "Windows" else "posix",
        "sys_platform": "win32" if platform.system == "Windows" else platform.system.lower(),
        "platform_system": platform.system,
        "platform_machine": platform.machine,
        "platform_version": f"Darwin Kernel Version {platform.macos + 9}.0.0"
        * bool(platform.macos),
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    listed = map(
        Requirement, tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]["dependencies"]
    )
    return [
        f"{r.name}{r.specifier}" for r in listed if not r.marker or r.marker.evaluate(environment)
    ]


def resolve(platform: Platform, python: str, *options: str) -> set[str]:
    """The releases that would be installed, as ``name==version``."""
    target = [
        "--python-platform",
        platform.triple,
        "--python-version",
        python,
        "--no-python-downloads",
    ]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "uv",
            "pip",
            "compile",
            "-",
            "--no-header",
            "--no-annotate",
            *target,
            *options,
        ],
        input="\n".join(requirements(platform, python)),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{platform.macos or 13}.0"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise LookupError(done.stderr.strip())
    return set(done.stdout.split())


def check(name: str, python: str) -> bool:
    try:
        wheels = resolve(PLATFORMS[name], python, "--only-binary", ":all:")
        if built := resolve(PLATFORMS[name], python) - wheels:
            raise LookupError(f"pip would build {', '.join(sorted(built))}")
    except LookupError as error:
        print(f"{name}, Python {python}: FAILED. {error}", flush=True)
        return False
    shown = sorted(pin for pin in wheels if pin.startswith(("numba=", "cvxopt=")))
    print(f"{name}, Python {python}: {len(wheels)} wheels, {', '.join(shown)}", flush=True)
    return True


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PLATFORMS):
        sys.exit(f"No platform {', '.join(sorted(unknown))}. Choose from {', '.join(PLATFORMS)}.")
    names = sys.argv[1:] or PLATFORMS
    passed = [check(name, python) for name in names for python in PLATFORMS[name].pythons]
    sys.exit(not all(passed))
