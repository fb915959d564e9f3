"""The commands, from an installation outside the checkout. tests/lit/command has their errors."""

import os
import shutil
import unittest

from support import CLANG, CORPUS, MAJOR, Case, Word, build_tree, prefix, run

OPTIMIZED = r"matmul\.c:\d+: optimized: "
PROJECT = "cmake_minimum_required(VERSION 3.21)\nproject(App C)\nadd_executable(app matmul.c)\n"


class Installed(Case):
    def command(self, *words: Word) -> str:
        folders = [str(prefix() / "bin"), os.environ["PATH"], str(CLANG.parent)]
        settings = {
            "PATH": os.pathsep.join(folders),
            "XDG_CACHE_HOME": str(self.work / "my cache"),
            "CARGO_TARGET_DIR": str(self.work / "target"),
            "CARGO_PROFILE_RELEASE_OPT_LEVEL": "3",
        }
        return run(*words, cwd=self.work, env=settings)

    def build_with(self, *words: Word) -> str:
        return self.command("polly-rs", "build", *words)

    def test_try(self) -> None:
        output = self.command("polly-rs", "try", "matmul.c", "--", "small")
        self.assertRegex(output, OPTIMIZED)
        self.assertRegex(output, r"identical[^$]*Speed-up: \d+\.\dx")

    def test_cmake_and_a_profile(self) -> None:
        (self.work / "CMakeLists.txt").write_text(PROJECT)
        self.build_with("--", "cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=Release")
        output = self.build_with("--profile=times", "--", "cmake", "--build", "build")
        self.assertRegex(output, OPTIMIZED)
        self.assert_runs_as_plain(self.build / "app")
        report = self.command("polly-rs", "report", "times")
        self.assertRegex(report, r"matmul\.c:\d+ in \w+, 1 run\n +optimized: ")

    def test_cmake_configured_without_us(self) -> None:
        (self.work / "CMakeLists.txt").write_text(PROJECT)
        settings = [f"-DCMAKE_C_COMPILER={CLANG}", "-DCMAKE_C_FLAGS=-O2 -Werror"]
        self.command("cmake", "-B", "build", *settings)
        self.assertRegex(self.build_with("cmake", "--build", "build"), OPTIMIZED)

    def test_meson(self) -> None:
        (self.work / "meson.build").write_text(
            "project('app', 'c')\nexecutable('app', 'matmul.c')\n"
        )
        self.build_with("--", "meson", "setup", "--buildtype=release", "build")
        self.assertRegex(self.build_with("meson", "compile", "-C", "build"), OPTIMIZED)
        self.assert_runs_as_plain(self.build / "app")

    @unittest.skipUnless(
        f"LLVM version: {MAJOR}." in run("rustc", "-vV"), "rustc has another LLVM"
    )
    def test_cargo(self) -> None:
        (self.work / "src").mkdir()
        source = CORPUS / "field/markov_transition_square.rs"
        shutil.copy(source, self.work / "src/main.rs")
        (self.work / "Cargo.toml").write_text('[package]\nname="app"\nedition="2021"\n')
        arguments = ["run", "--quiet", "--release", "--", "small"]
        expected = self.command("cargo", *arguments).splitlines()[-1]
        output = self.command("cargo", "polly", *arguments)
        self.assertRegex(output, r"main\.rs:\d+: optimized: ")
        self.assertIn(expected, output)

    def test_the_archive_has_the_commands_and_the_notices(self) -> None:
        run("cpack", "-G", "TGZ", "-B", self.work, cwd=build_tree())
        [archive] = self.work.glob("*.tar.gz")
        run("tar", "xf", archive, "--strip-components=1", cwd=self.work)
        self.assertIn("cargo polly", run(self.work / "bin/cargo-polly", "--help"))
        self.assertTrue((self.work / "lib/libpolly_rs_gpu.so").is_file())
        self.assertTrue((self.work / "share/doc/polly-rs/docs/options.md").exists())
        notices = (self.work / "share/doc/polly-rs/THIRD-PARTY-NOTICES.md").read_text()
        for part in ["## isl\n", "## imath\n", "## clap v", "Permission is hereby"]:
            self.assertIn(part, notices)
