#!/usr/bin/env python3
"""Times matmul in a small project that has the plugin from each kind of installation.

This is a benchmark, and no part of the test suite. It builds the committed tree, and
deletes its sources and builds before it uses what they installed.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from support import CORPUS, ROOT, run

FIND = "find_package(PollyRs CONFIG REQUIRED)"
FETCH = """include(FetchContent)
FetchContent_Declare(PollyRs GIT_REPOSITORY "{url}" GIT_TAG {commit})
FetchContent_MakeAvailable(PollyRs)"""
PROJECT = """cmake_minimum_required(VERSION 3.21)
project(App C)
{obtain}
add_compile_options(-march=native)
add_executable(plain matmul.c)
add_executable(optimized matmul.c)
polly_rs_optimize(optimized)
"""


def install(work: Path) -> None:
    """Leaves the prefixes `22`, `19` and `unpacked`, and nothing else."""
    trees = work / "trees"
    run("git", "clone", ROOT, trees / "source")
    env = {"CARGO_TARGET_DIR": str(trees / "cargo")}
    for major in ["22", "19"]:
        llvm = f"-DLLVM_DIR=/usr/lib/llvm-{major}/lib/cmake/llvm"
        run("cmake", "-S", trees / "source", "-B", trees / major, llvm, env=env)
        run("cmake", "--build", trees / major)
        run("cmake", "--install", trees / major, "--prefix", work / major)
    run("cpack", "-G", "TGZ", cwd=trees / "22")
    [archive] = (trees / "22").glob("*.tar.gz")
    (work / "unpacked").mkdir()
    run("tar", "xf", archive, "--strip-components=1", cwd=work / "unpacked")
    shutil.rmtree(trees)


def speedup(obtain: str, major: int, prefix: Path | None) -> float:
    with tempfile.TemporaryDirectory() as directory:
        project = Path(directory)
        shutil.copy(CORPUS / "bench.h", project)
        shutil.copy(CORPUS / "textbook/matmul.c", project)
        (project / "CMakeLists.txt").write_text(PROJECT.format(obtain=obtain))
        settings = [f"-DCMAKE_C_COMPILER=clang-{major}", "-DCMAKE_BUILD_TYPE=Release"]
        settings += [f"-DCMAKE_PREFIX_PATH={prefix or ''}"]
        run("cmake", "-B", "build", *settings, cwd=project)
        run("cmake", "--build", "build", cwd=project)
        plain, expected = best_of_five(project / "build/plain")
        optimized, actual = best_of_five(project / "build/optimized")
    if actual != expected:
        sys.exit(f"the results differ: {expected} and {actual}")
    return plain / optimized


def best_of_five(program: Path) -> tuple[float, set[str]]:
    output = "".join(run(program) for _ in range(5))
    seconds = map(float, re.findall(r"seconds=(\S+)", output))
    return min(seconds), set(re.findall(r"hash=\S+", output))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--at-least", type=float, default=0, metavar="SPEEDUP")
    least: float = parser.parse_args().at_least
    del os.environ["CARGO_TARGET_DIR"]
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    fetch = FETCH.format(url=ROOT.as_uri(), commit=commit)
    results = []
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        install(work)
        for name, obtain, major, prefix in [
            ("installed, LLVM 22", FIND, 22, work / "22"),
            ("installed, LLVM 19", FIND, 19, work / "19"),
            ("unpacked archive", FIND, 22, work / "unpacked"),
            ("FetchContent", fetch, 22, None),
        ]:
            results.append(speedup(obtain, major, prefix))
            print(f"{name:20} {results[-1]:5.1f}x", flush=True)
    return int(min(results) < least)


if __name__ == "__main__":
    sys.exit(main())
