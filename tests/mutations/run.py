#!/usr/bin/env python3
"""Breaks the optimizer on purpose, one place at a time, and demands that tests notice.

One build holds all the mutants of mutants.toml. In a copy of the sources, under
target/mutations, each stands behind a switch that reads an environment variable.
"""

import argparse
import enum
import json
import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORK = (ROOT / "target" / "mutations").resolve()
SOURCE = WORK / "source"

VARIABLE = "POLLY_RS_MUTANT"
SWITCH = f"""
#[allow(dead_code)]
fn mutant(name: &str) -> bool {{
    static CHOSEN: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    CHOSEN.get_or_init(|| std::env::var("{VARIABLE}").unwrap_or_default()) == name
}}
"""

# Each file in these folders needs a mutant, unless it is a helper.
COVERED = ["polly-plan/src/simplify", "polly-plan/src/schedule/strategies"]
HELPERS = [
    "polly-plan/src/simplify/flow.rs",
    "polly-plan/src/simplify/mod.rs",
    "polly-plan/src/schedule/strategies/mod.rs",
]

# The configurations of `cargo xtask test --only programs`.
MONITORING = "-polly-codegen-perf-monitoring"
CONFIGURATIONS = {
    "unprofitable": f"{MONITORING} -polly-process-unprofitable",
    "pinned": MONITORING,
}


class Failure(enum.Enum):
    """How a test notices. The first kinds say the most."""

    EFFECTS = "the effects differ"
    CRASH = "the program crashes or hangs"
    CHECKER = "the checker rejects the plan"
    INTERNAL = "the optimizer fails"
    LIT = "a line of the lit case fails"
    VERSION = "the expected loops do not run"
    TEXT = "only the expected text differs"


@dataclass(frozen=True)
class Mutant:
    kind: str
    name: str
    file: str
    old: str
    new: str
    tests: list[str]


def read_mutants() -> list[Mutant]:
    kinds = tomllib.loads(Path(__file__).with_name("mutants.toml").read_text())
    return [
        Mutant(kind, name, **fields)
        for kind, mutants in kinds.items()
        for name, fields in mutants.items()
    ]


def faults_of_list(mutants: list[Mutant]) -> list[str]:
    names = Counter(mutant.name for mutant in mutants)
    faults = [f"two mutants are named {name}" for name in names if names[name] > 1]
    for mutant in mutants:
        paths = [mutant.file, *(test.split()[0] for test in mutant.tests)]
        if missing := [path for path in paths if not (ROOT / path).is_file()]:
            faults.append(f"{mutant.name}: there is no {missing[0]}")
        elif (ROOT / mutant.file).read_text().count(mutant.old) != 1:
            faults.append(f"{mutant.name}: its file must have `{mutant.old}` once")
    named = {ROOT / file for file in [*HELPERS, *(mutant.file for mutant in mutants)]}
    for folder in COVERED:
        for path in sorted(set((ROOT / folder).rglob("*.rs")) - named):
            faults.append(f"{path.relative_to(ROOT)} has no mutant")
    return faults


def with_switches(text: str, mutants: list[Mutant]) -> str:
    parts, done = [], 0
    for mutant in sorted(mutants, key=lambda mutant: text.index(mutant.old)):
        start = text.index(mutant.old)
        if start < done:
            sys.exit(f"{mutant.name} overlaps another mutant")
        test = f'crate::mutant("{mutant.name}")'
        parts.append(text[done:start])
        parts.append(f"(if {test} {{ {mutant.new} }} else {{ {mutant.old} }})")
        done = start + len(mutant.old)
    return "".join([*parts, text[done:]])


def copy_sources(mutants: list[Mutant]) -> None:
    """Leaves unchanged files alone, so that Cargo does not build them again."""
    workspace = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]
    paths = [ROOT / "Cargo.toml", ROOT / "Cargo.lock", ROOT / ".cargo/config.toml"]
    for member in workspace["members"]:
        paths += [path for path in (ROOT / member).rglob("*") if path.is_file()]
    crates = {mutant.file.split("/src/")[0] for mutant in mutants}
    wanted = {}
    for path in paths:
        file, content = path.relative_to(ROOT).as_posix(), path.read_bytes()
        if own := [mutant for mutant in mutants if mutant.file == file]:
            content = with_switches(content.decode(), own).encode()
        if file.removesuffix("/src/lib.rs") in crates:
            content = b"#![allow(unused_parens)]" + content + SWITCH.encode()
        wanted[SOURCE / file] = content
    for path in list(SOURCE.rglob("*")):
        if path.is_file() and path not in wanted:
            path.unlink()
    for path, content in wanted.items():
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def build(llvm: int) -> tuple[Path, Path]:
    """Returns the plugin, and the program that runs the file tests."""
    command = ["cargo", "build", f"--target-dir={WORK / 'build'}"]
    command += ["--no-default-features", f"--features=polly-rs/llvm{llvm}"]
    command += ["-p", "polly-rs", "-p", "polly-plan", "--lib", "--test=filetests"]
    command += ["--message-format=json-render-diagnostics"]
    # Optimizing takes longer than all the tests do.
    cheap = {"CFLAGS": "-O0", "CXXFLAGS": "-O0", "CARGO_PROFILE_DEV_DEBUG": "0"}
    built = subprocess.run(
        command, cwd=SOURCE, env=os.environ | cheap, stdout=subprocess.PIPE
    )
    if built.returncode != 0:
        sys.exit("the mutants do not build")
    files = {
        message["target"]["name"]: Path(message["filenames"][0])
        for message in map(json.loads, built.stdout.splitlines())
        if message["reason"] == "compiler-artifact"
    }
    return files["polly_rs"], files["filetests"]


def execute(
    command: list[str], seconds: int = 300, **variables: str
) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(
            command,
            cwd=WORK,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", "it hangs")


def directive(text: str, key: str) -> str:
    line = text.partition(key)[2].partition("\n")[0]
    return line.strip().removesuffix("*/")


class Tester:
    """Runs a test with one mutant switched on, or with none if the name is empty."""

    def __init__(self, llvm: int) -> None:
        self.llvm = llvm
        self.plugin, self.filetests = build(llvm)
        self.plain_outputs: dict[Path, str] = {}

    def failure(self, test: str, mutant: str) -> Failure | None:
        file, _, configuration = test.partition(" ")
        if file.endswith(".nest"):
            return self.file_test(file, mutant)
        if file.startswith("tests/lit/"):
            return self.lit_case(file, mutant)
        return self.program(ROOT / file, configuration or "unprofitable", mutant)

    def file_test(self, file: str, mutant: str) -> Failure | None:
        def run(case: Path) -> str | None:
            variables = {VARIABLE: mutant, "FILETEST": str(case)}
            ran = execute([str(self.filetests)], 300, **variables)
            return ran.stdout + ran.stderr if ran.returncode != 0 else None

        if run(SOURCE / file) is None:
            return None
        # The runner stops at a wrong text, so this case expects none.
        nest = (SOURCE / file).read_text().partition("\n--- ")[0]
        nest = nest.replace("// must ", "// ")
        bare = (SOURCE / file).with_name("bare.nest")
        bare.write_text(f"// must show: none\n{nest}\n--- none\nnot reached\n")
        try:
            report = run(bare)
        finally:
            bare.unlink()
        if report is None or "too few runs" in report:
            return Failure.TEXT
        if "Different(" in report:
            return Failure.EFFECTS
        return Failure.CHECKER if "checker rejected" in report else Failure.INTERNAL

    def lit_case(self, file: str, mutant: str) -> Failure | None:
        # lit hides the environment from its cases.
        site = WORK / "lit"
        site.mkdir(exist_ok=True)
        (site / "lit.site.cfg.py").write_text(
            f"config.environment[{VARIABLE!r}] = {mutant!r}\n"
            f"lit_config.load_config(config, {str(ROOT / 'tests/lit/lit.cfg.py')!r})\n"
        )
        tools = Path(shutil.which(f"clang-{self.llvm}") or "").resolve().parent
        lit = shutil.which("lit", path=f"{tools}:{ROOT}/target/python/bin") or "lit"
        command = [lit, str(site / file.removeprefix("tests/lit/"))]
        command += [f"-Dplugin={self.plugin}", f"-Doutput={site}"]
        command += [f"-Dllvm={self.llvm}", f"-Dllvm_bin={tools}"]
        return None if execute(command).returncode == 0 else Failure.LIT

    def compiler(self, source: Path, has_plugin: bool) -> list[str]:
        if source.suffix == ".rs":
            command = ["rustc", "--edition=2021", "-O", "-Ctarget-cpu=native"]
            load = f"-Zllvm-plugins={self.plugin}"
        else:
            driver, *flags = {
                ".c": ["clang", f"-I{ROOT}/tests/corpus"],
                ".cpp": ["clang++", f"-I{ROOT}/tests/corpus", "-std=c++20"],
                ".f90": ["flang", "-ffp-contract=off"],
            }[source.suffix]
            command = [f"{driver}-{self.llvm}", "-O3", "-march=native", *flags]
            command += directive(source.read_text(), "compare-flags:").split()
            command += ["-lm", "-pthread"]
            load = f"-fpass-plugin={self.plugin}"
        command += [load] if has_plugin else []
        return [command[0], str(source), *command[1:], "-o", "program"]

    def plain_output(self, source: Path) -> str:
        if source not in self.plain_outputs:
            execute(self.compiler(source, False)).check_returncode()
            ran = execute(["./program", "small"])
            ran.check_returncode()
            self.plain_outputs[source] = ran.stdout
        return self.plain_outputs[source]

    def program(self, source: Path, configuration: str, mutant: str) -> Failure | None:
        expected, text = self.plain_output(source), source.read_text()
        options = [CONFIGURATIONS[configuration], directive(text, "compare-options:")]
        variables = {VARIABLE: mutant, "POLLY_RS_OPTIONS": " ".join(options)}
        built = execute(
            self.compiler(source, True), 300, RUSTC_BOOTSTRAP="1", **variables
        )
        if "the checker rejected the plan" in built.stderr:
            return Failure.CHECKER
        if built.returncode != 0 or "polly-rs: internal error" in built.stderr:
            return Failure.INTERNAL
        ran = execute(["./program", "small"], 30)
        if ran.returncode != 0:
            return Failure.CRASH
        if ran.stdout != expected:
            return Failure.EFFECTS
        for version in ["new", "original"] if configuration == "unprofitable" else []:
            has_run = re.search(f" {version}=[1-9]", ran.stderr)
            if f"expect: {version}" in text and not has_run:
                return Failure.VERSION
        return None


def main() -> int:
    mutants = read_mutants()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", type=int, default=22)
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="NAME",
        choices=sorted({word for own in mutants for word in (own.kind, own.name)}),
        help="mutants, or kinds of them",
    )
    parser.add_argument(
        "--check", action="store_true", help="only compare the list with the sources"
    )
    args = parser.parse_args()
    if faults := faults_of_list(mutants):
        sys.exit("\n  ".join(["mutants.toml does not fit the sources:", *faults]))
    if args.check:
        return 0
    chosen = [m for m in mutants if not args.only or {m.kind, m.name} & set(args.only)]

    start = time.monotonic()
    copy_sources(mutants)
    tester = Tester(args.llvm)
    tests = sorted({test for mutant in chosen for test in mutant.tests})
    if faults := [f"{t}: {own.value}" for t in tests if (own := tester.failure(t, ""))]:
        sys.exit("\n  ".join(["these fail without any mutant:", *faults]))

    tally: Counter[str] = Counter()
    for mutant in chosen:
        failures = {test: tester.failure(test, mutant.name) for test in mutant.tests}
        best = next((kind for kind in Failure if kind in failures.values()), None)
        tally[best.value if best else "SURVIVED"] += 1
        print(f"{mutant.name}: {'caught' if best else 'SURVIVED'}")
        for test, failure in failures.items():
            print(f"  {test}: {failure.value if failure else 'passes'}", flush=True)
    print(f"\n{len(chosen)} mutants in {time.monotonic() - start:.0f} seconds")
    for outcome, count in tally.most_common():
        print(f"{count:4} {outcome}")
    return 1 if tally["SURVIVED"] else 0


if __name__ == "__main__":
    sys.exit(main())
