"""What the tests of the build share. `cargo xtask test --only cmake` runs them."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INPUTS = ROOT / "tests/cmake/inputs"
CORPUS = ROOT / "tests/corpus"
LLVM = Path(os.environ.get("POLLY_RS_TEST_LLVM", "/usr/lib/llvm-22"))
LLVM_DIR = LLVM / "lib/cmake/llvm"
CLANG = LLVM / "bin/clang"
FLANG = LLVM / "bin/flang-new"
REMARKS = "-Rpass=polly-rs"

# Every build here shares one Cargo directory, so that only the first takes long.
os.environ.setdefault("CARGO_TARGET_DIR", str(ROOT / "target/versions"))
for name in ["LLVM_DIR", "CMAKE_PREFIX_PATH", "POLLY_RS_OPTIONS"]:
    os.environ.pop(name, None)

Word = str | Path
_shared = tempfile.TemporaryDirectory()


def run(
    *command: Word,
    fails: bool = False,
    cwd: Path | None = None,
    env: dict[str, str] | None = None,
) -> str:
    """Gives both output streams. A failure must be asked for, and be no crash."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode < 0 or (done.returncode != 0) != fails:
        raise AssertionError(f"{command} ended with {done.returncode}\n{done.stdout}")
    return done.stdout


def unwrapped(text: str) -> str:
    """CMake breaks its messages into lines."""
    return " ".join(text.split())


def major_of(prefix: Path) -> int:
    return int(run(prefix / "bin/llvm-config", "--version").split(".")[0])


def digest(program: Path) -> list[str]:
    """The result lines of a corpus program."""
    lines = re.findall(r"^\w+ hash=.*", run(program, "small"), re.MULTILINE)
    assert lines, f"{program} printed no result"
    return lines


MAJOR = major_of(LLVM)


@functools.cache
def build_tree() -> Path:
    build = Path(_shared.name) / "build"
    run("cmake", "-S", ROOT, "-B", build, f"-DLLVM_DIR={LLVM_DIR}")
    run("cmake", "--build", build)
    return build


@functools.cache
def prefix() -> Path:
    """An installation that has been moved since, to a path with a space in it."""
    first = Path(_shared.name) / "first"
    run("cmake", "--install", build_tree(), "--prefix", first)
    return Path(shutil.move(first, first.with_name("moved prefix")))


def plugin() -> Path:
    return prefix() / "lib/libpolly_rs.so"


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.build = self.work / "build"
        shutil.copytree(INPUTS, self.work, dirs_exist_ok=True)
        shutil.copy(CORPUS / "bench.h", self.work)
        shutil.copy(CORPUS / "textbook/matmul.c", self.work)

    def assert_changed(self, output: str, source: str = "matmul.c") -> None:
        """One nest of the source changed, once."""
        remarks = re.findall(rf"{source}:\d+:\d+: remark: ", output)
        self.assertEqual(len(remarks), 1, output)

    def assert_runs_as_plain(self, program: Path) -> None:
        run(CLANG, "-O2", "matmul.c", "-o", "plain", cwd=self.work)
        self.assertEqual(digest(program), digest(self.work / "plain"))
