"""Building what the tests and the benchmark run."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def build(folder, *options, python=sys.executable):
    """The built file, with its wheel beside it."""
    output = folder / "tundish.pyz"
    command = [python, ROOT / "build_zipapp.py", "--output", output, *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return output


def compile_pretence(folder):
    library = folder / "pretend.so"
    source = Path(__file__).with_name("pretend.c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library
