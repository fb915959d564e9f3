"""How CMake and Cargo choose an LLVM, and what they say when they cannot."""

import os
from pathlib import Path

from support import LLVM, LLVM_DIR, MAJOR, ROOT, Case, Word, run, unwrapped

OTHER = 18 if MAJOR != 18 else 19


class WithFakes(Case):
    def fake_llvm(self, major: int, plugins: str = "ON") -> Path:
        """A build tree that has only its configuration and an llvm-config."""
        tree = self.work / f"llvm{major}"
        package = tree / "lib/cmake/llvm"
        package.mkdir(parents=True)
        (package / "LLVMConfig.cmake").write_text(
            f"set(LLVM_VERSION_MAJOR {major})\n"
            f"set(LLVM_PACKAGE_VERSION {major}.1.0)\n"
            f"set(LLVM_ENABLE_PLUGINS {plugins})\n"
            f'set(LLVM_INCLUDE_DIRS "{tree}/source;{tree}/include")\n'
            f'set(LLVM_TOOLS_BINARY_DIR "{tree}/bin")\n'
        )
        tool = tree / "bin/llvm-config"
        tool.parent.mkdir()
        tool.write_text(f"#!/bin/sh\necho {package}\n")
        tool.chmod(0o755)
        return tree


def path_with(*trees: Path) -> dict[str, str]:
    return {"PATH": ":".join([*(f"{t}/bin" for t in trees), os.environ["PATH"]])}


class CMake(WithFakes):
    def configure(
        self, *words: Word, fails: bool = False, env: dict[str, str] | None = None
    ) -> str:
        command: list[Word] = ["cmake", "-S", ROOT, "-B", self.build, *words]
        return unwrapped(run(*command, fails=fails, env=env))

    def test_llvm_dir(self) -> None:
        output = self.configure(f"-DLLVM_DIR={LLVM_DIR}")
        self.assertRegex(output, rf"using LLVM {MAJOR}\..* \(named by LLVM_DIR\)")

    def test_llvm_dir_in_the_environment(self) -> None:
        output = self.configure(env={"LLVM_DIR": str(self.fake_llvm(20))})
        self.assertRegex(output, r"using LLVM 20\..*LLVM_DIR in the environment")

    def test_prefix_path_wins_over_a_newer_llvm(self) -> None:
        output = self.configure(f"-DCMAKE_PREFIX_PATH={self.fake_llvm(18)}")
        self.assertRegex(output, r"using LLVM 18\..*found in CMAKE_PREFIX_PATH")

    def test_old_llvm_first_on_the_path(self) -> None:
        output = self.configure(env=path_with(self.fake_llvm(14), LLVM))
        self.assertRegex(output, r"using LLVM (18|19|2[0-2])\..*newest supported")

    def test_unsupported(self) -> None:
        output = self.configure(f"-DLLVM_DIR={self.fake_llvm(14)}", fails=True)
        self.assertIn("is LLVM 14, which is not supported", output)

    def test_wrong_directory_is_not_replaced(self) -> None:
        output = self.configure(f"-DLLVM_DIR={self.work}", fails=True)
        self.assertIn("has no LLVMConfig.cmake", output)

    def test_host_without_plugins(self) -> None:
        output = self.configure(f"-DLLVM_DIR={self.fake_llvm(22, 'OFF')}", fails=True)
        self.assertIn("cannot load plugins", output)

    def test_ctest_has_the_checks(self) -> None:
        self.configure(f"-DLLVM_DIR={LLVM_DIR}")
        listed = run("ctest", "-N", cwd=self.build)
        for name in ["tests", "unittests", "isl"]:
            self.assertIn(f"check-polly-{name}", listed)


class Cargo(WithFakes):
    def refusal(self, features: str, env: dict[str, str]) -> str:
        # `check` keeps the failed runs apart from the release build of the other tests.
        command = "cargo check --locked --package llvm-bridge --no-default-features"
        words = [*command.split(), f"--features={features}"]
        return run(*words, cwd=ROOT, env=env, fails=True)

    def test_feature_of_another_version(self) -> None:
        output = self.refusal(f"llvm{MAJOR}", {"LLVM_DIR": str(self.fake_llvm(OTHER))})
        self.assertIn(f"--no-default-features --features llvm{OTHER}", output)

    def test_unsupported(self) -> None:
        output = self.refusal(f"llvm{MAJOR}", {"LLVM_DIR": str(self.fake_llvm(14))})
        self.assertIn("is LLVM 14, which is not supported", output)

    def test_wrong_directory_is_not_replaced(self) -> None:
        output = self.refusal(f"llvm{MAJOR}", {"LLVM_DIR": str(self.work)})
        self.assertIn("has no LLVMConfig.cmake", output)

    def test_host_without_plugins(self) -> None:
        tree = self.fake_llvm(MAJOR, "OFF")
        output = self.refusal(f"llvm{MAJOR}", {"LLVM_DIR": str(tree)})
        self.assertIn("cannot load plugins", output)

    def test_old_llvm_first_on_the_path(self) -> None:
        old, wanted = self.fake_llvm(14), self.fake_llvm(MAJOR)
        output = self.refusal(f"llvm{MAJOR}", path_with(old, wanted))
        self.assertIn(f"{wanted}/lib/cmake/llvm has no headers", output)

    def test_build_tree_with_assertions(self) -> None:
        tree = self.fake_llvm(MAJOR)
        with (tree / "lib/cmake/llvm/LLVMConfig.cmake").open("a") as config:
            config.write("set(LLVM_ENABLE_ASSERTIONS ON)\n")
            config.write('set(LLVM_DEFINITIONS "-D_GNU_SOURCE -DEXPENSIVE_CHECKS")\n')
        (tree / "source").symlink_to(LLVM / "include")
        # `false` compiles nothing, and Cargo then shows the command.
        env = {"LLVM_DIR": str(tree), "CXX": "false"}
        output = self.refusal(f"llvm{MAJOR}", env)
        for flag in ["-DEXPENSIVE_CHECKS", f"{tree}/source", f"{tree}/include"]:
            self.assertIn(flag, output)
        self.assertNotIn("-DNDEBUG", output)
