#!/usr/bin/env python3
"""Build dist/tundish.pyz, and put the jq wheel for this Python beside it.

The same source and interpreter give the same bytes. Wheels are kept in vendor/, so only the first
build needs the network. Without the wheel, the file does everything but jq expressions.
"""

import sys

# An older Python must get this far, so the whole file keeps to the syntax of 3.6.
if sys.hexversion < 0x03090000:
    sys.exit(f"build_zipapp.py: Python 3.9 or later is needed; this is {sys.version.split()[0]}")

import _imp
import argparse
import hashlib
import io
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import zipfile
from fnmatch import filter as matching
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from tundish.evaluator.wheel import EMBEDDED_FOLDER, JQ_VERSION, wanted_name
from tundish.evaluator.zips import ENTRY_HEADER_BYTES
from tundish.launcher import image
from tundish.system import cache
from tundish.system.files import replace_file
from tundish.system.program import BOOT, HEADER_BYTES

ROOT = Path(__file__).resolve().parent
VENDOR = ROOT / "vendor"
PACKAGE_FILES = ("*.py", "*.js", "py.typed")
PLATFORMS = {
    "linux-x86_64": "manylinux_2_28_x86_64",
    "linux-aarch64": "manylinux_2_28_aarch64",
    "musl-x86_64": "musllinux_1_2_x86_64",
    "musl-aarch64": "musllinux_1_2_aarch64",
    "macos-x86_64": "macosx_*_x86_64",
    "macos-arm64": "macosx_*_arm64",
}
WITHOUT_JQ = """\
Building without jq. Messages, run, git, --brief and subscriptions with no expression will work.
Filters, templates, --jq, --key-from, --to-from and GitHub's news, which is filtered, will not."""
# The flag says that there is no source to check.
PYC_HEADER = MAGIC_NUMBER + b"\1".ljust(12, b"\0")


class BuildError(Exception):
    pass


class NoWheelError(BuildError):
    pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default=ROOT / "dist/tundish.pyz", metavar="FILE")
    add("--python", action="append", metavar="3.N", help="take wheels for this Python; repeatable")
    add("--platform", action="append", choices=PLATFORMS, help="and for this platform; repeatable")
    add("--embed", action="store_true", help="put the wheels inside the file, not beside it")
    options = parser.parse_args()
    try:
        wheels = gather_wheels(options.python or [], options.platform or [], options.embed)
        options.output.parent.mkdir(parents=True, exist_ok=True)
        replace_file(str(options.output), build(wheels if options.embed else []), 0o755)
        print(options.output)
        for wheel in [] if options.embed else wheels:
            print(shutil.copy(wheel, options.output.parent))
    except (BuildError, OSError) as error:
        sys.exit(f"build_zipapp.py: {error}")


def gather_wheels(pythons: list[str], platforms: list[str], embed: bool) -> list[Path]:
    """Only a build that asked for no wheel by a flag goes on without one."""
    try:
        return [fetch(name) for name in choose_wheels(pythons, platforms)]
    except NoWheelError as error:
        if pythons or platforms or embed:
            raise
        print(f"build_zipapp.py: {error}\n{WITHOUT_JQ}", file=sys.stderr)
        return []


def pinned_hashes() -> dict[str, str]:
    lines = (VENDOR / "jq.sha256").read_text().splitlines()
    return {name: digest for digest, name in map(str.split, lines)}


def choose_wheels(pythons: list[str], platforms: list[str]) -> list[str]:
    _, _, _, own_abi, own_system = wanted_name().split("-")
    abis = ["cp" + version.replace(".", "") for version in pythons] if pythons else [own_abi]
    if platforms:
        systems = [PLATFORMS[platform] for platform in platforms]
    else:
        systems = [s for s in PLATFORMS.values() if matching([own_system], f"*{s}.whl")]
    names = []
    for abi in abis:
        for system in systems or [own_system]:
            found = matching(pinned_hashes(), f"jq-{JQ_VERSION}-*-{abi}-*{system}.whl")
            if not found:
                raise NoWheelError(f"vendor/jq.sha256 pins no wheel for {abi} on {system}")
            names += found
    return sorted(set(names))


def fetch(name: str) -> Path:
    """The wheel in vendor/, downloaded if it is not there, and checked either way."""
    wheel = VENDOR / name
    if not wheel.exists():
        _, _, python, abi, systems = name.removesuffix(".whl").split("-")
        with tempfile.TemporaryDirectory() as folder:
            pip = [sys.executable, "-m", "pip", "download", f"jq=={JQ_VERSION}", "--dest", folder]
            pip += ["--no-deps", "--only-binary=:all:", "--implementation=cp", f"--abi={abi}"]
            pip += [f"--python-version={python[2:]}", f"--platform={systems.split('.')[-1]}"]
            done = subprocess.run(pip, capture_output=True, text=True)
            if not Path(folder, name).exists():
                cause = done.stderr.strip().rpartition("\n")[2]
                raise NoWheelError(
                    f"pip did not fetch {name} ({cause}); put it in vendor/ and build again"
                )
            replace_file(str(wheel), Path(folder, name).read_bytes(), 0o644)
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != pinned_hashes()[name]:
        raise BuildError(f"{wheel} does not match its hash in vendor/jq.sha256; delete it")
    return wheel


def build(embedded: list[Path]) -> bytes:
    package = sorted(
        path for pattern in PACKAGE_FILES for path in ROOT.glob(f"tundish/**/{pattern}")
    )
    files = {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in package}
    sources = {name: content.decode() for name, content in files.items() if name.endswith(".py")}
    # A Python's tag completes the name of its image in the cache.
    build_id = f"image-{hashlib.sha256(repr(sources).encode()).hexdigest()[:24]}."

    # `marshal` marks a name that has other references, such as a folder in the checkout's path.
    # While these copies live, every name has.
    copies = [compile(source, name, "exec") for name, source in sources.items()]
    bytecode = image.link(sources, compiled=True)
    del copies
    # The image is the first member, so that the header knows where it is.
    tag = sys.implementation.cache_tag
    image_name = f"tundish.{tag}.pyc"
    uncached = fill_in(
        sources["tundish/launcher/uncached.py"],
        BUILT_FOR=build_id + tag,
        START=HEADER_BYTES + ENTRY_HEADER_BYTES + len(image_name) + len(PYC_HEADER),
        SIZE=len(bytecode),
        HASH=_imp.source_hash(0, bytecode),
    )
    script = fill_in(
        sources["tundish/launcher/header.py"],
        BUILD=build_id,
        SEAL=cache.SEAL,
        UNCACHED=uncached,
    )
    members = {image_name: PYC_HEADER + bytecode, "__main__.py": script.encode(), **files}
    members |= {f"tundish/docs/{p.name}": p.read_bytes() for p in sorted(ROOT.glob("docs/*.md"))}
    members |= {EMBEDDED_FOLDER + wheel.name: wheel.read_bytes() for wheel in embedded}
    if embedded:
        members[EMBEDDED_FOLDER + "README.md"] = (VENDOR / "README.md").read_bytes()

    output = io.BytesIO()
    output.write(header(script))
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)  # Its date is fixed, at 1980.
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content)
    return output.getvalue()


def fill_in(script: str, **values: object) -> str:
    """The script with each value in place of its name, and without the block that declares them."""
    script = re.sub(r"TYPE_CHECKING = False\n.*?\n\n", "", script, flags=re.DOTALL)
    return re.sub(rf"\b({'|'.join(values)})\b", lambda name: repr(values[name[0]]), script)


def header(script: str) -> bytes:
    """To the shell, line 2 starts Python. To Python, it is a string, and the script follows."""
    # In UTF-8 mode, Python converts the paths that it searches at start-up faster.
    command = f'"exec" "python3" "-Xutf8" "-ISc" {shlex.quote(BOOT)} "$0" "$@"'
    start = f"#!/bin/sh\n{command}\n{script}".encode()
    assert len(start) < HEADER_BYTES
    return start.ljust(HEADER_BYTES - 1, b"#") + b"\n"


if __name__ == "__main__":
    # The order of constants in bytecode can follow the hashes of strings.
    if sys.flags.hash_randomization:
        environment = {**os.environ, "PYTHONHASHSEED": "0"}
        os.execve(sys.executable, [sys.executable, "-B", *sys.argv], environment)
    main()
