"""The installed plugin in hosts of other versions, and beside other compiler features."""

import os
import re
import shutil
from pathlib import Path

from support import CLANG, LLVM, MAJOR, REMARKS, Case, major_of, plugin, run


def other_installations() -> dict[int, Path]:
    given = os.environ.get("POLLY_RS_TEST_OTHER_LLVMS", "").split(":")
    prefixes = [*Path("/usr/lib").glob("llvm-*"), *map(Path, filter(None, given))]
    found = {major_of(p): p for p in prefixes if (p / "bin/llvm-config").exists()}
    # Older hosts take no pass plugin.
    return {major: p for major, p in found.items() if major != MAJOR and major >= 14}


class Loading(Case):
    def test_other_versions_are_refused_in_words(self) -> None:
        others = other_installations()
        if not others:
            self.skipTest("no other LLVM is installed")
        (self.work / "empty.ll").touch()
        arguments = {
            "opt": [f"-load-pass-plugin={plugin()}", "-O2", "-S", "empty.ll"],
            "clang": [f"-fpass-plugin={plugin()}", "-O2", "-c", "matmul.c"],
        }
        for major, prefix in others.items():
            for tool in filter(lambda t: (prefix / "bin" / t).exists(), arguments):
                with self.subTest(major=major, tool=tool):
                    host = prefix / "bin" / tool
                    output = run(host, *arguments[tool], cwd=self.work, fails=True)
                    both = f"built for LLVM {MAJOR}, but was loaded into LLVM {major}"
                    self.assertIn(both, output)
                    self.assertNotRegex(output, "_Z|Stack dump")

    def test_the_host_has_every_symbol(self) -> None:
        # Lazy binding would hide a missing one until some nest needs it.
        (self.work / "empty.ll").touch()
        words = [f"-load-pass-plugin={plugin()}", "-passes=polly-rs", "-S", "empty.ll"]
        output = run(LLVM / "bin/opt", *words, cwd=self.work, env={"LD_BIND_NOW": "1"})
        self.assertIn("ModuleID", output)

    def test_links_no_llvm_and_exports_one_symbol(self) -> None:
        needed = re.findall(r"NEEDED.*\[(.*?)\.so", run("readelf", "-d", plugin()))
        system = "libstdc\\+\\+|libgcc_s|libm|libc|libdl|libpthread|ld-linux.*"
        self.assertEqual([n for n in needed if not re.fullmatch(system, n)], [])
        exported = run("nm", "--dynamic", "--defined-only", "-j", plugin())
        self.assertEqual(exported.split(), ["llvmGetPassPluginInfo"])


class Features(Case):
    def compile(self, *flags: str) -> str:
        load = f"-fpass-plugin={plugin()}"
        command = [load, "-O2", REMARKS, "matmul.c", "-o", "app", *flags]
        return run(CLANG, *command, cwd=self.work)

    def check(self, *flags: str) -> None:
        self.assert_changed(self.compile(*flags))
        self.assert_runs_as_plain(self.work / "app")

    def need_runtime(self, name: str) -> None:
        if not any(LLVM.glob(f"lib/clang/*/lib/*/libclang_rt.{name}*")):
            self.skipTest(f"this LLVM has no {name} runtime")

    def test_debug_information_and_pic(self) -> None:
        self.check("-g", "-fPIC")

    def test_openmp(self) -> None:
        self.assert_changed(self.compile("-fopenmp", "-c"))

    def test_lto_needs_no_plugin_in_the_linker(self) -> None:
        for flag in ["-flto=thin", "-flto"]:
            with self.subTest(flag):
                self.check(flag, "-fuse-ld=lld")

    def test_address_sanitizer_sees_the_new_loops(self) -> None:
        self.need_runtime("asan")
        self.check("-fsanitize=address", "no_leak_check.c")
        source = self.work / "matmul.c"
        short = "sizeof(double) * n * m - 8"
        source.write_text(source.read_text().replace("sizeof(double) * n * m", short))
        self.assert_changed(self.compile("-fsanitize=address"))
        report = run(self.work / "app", "small", fails=True)
        self.assertRegex(report, r"heap-buffer-overflow[^#]*#0 .*(kernel|app\+)")

    def test_undefined_behavior_sanitizer(self) -> None:
        self.need_runtime("ubsan")
        self.compile("-fsanitize=undefined", "-fno-sanitize-recover=all")
        self.assert_runs_as_plain(self.work / "app")

    def test_profile_guided(self) -> None:
        self.need_runtime("profile")
        self.compile(f"-fprofile-generate={self.work}/raw")
        self.assert_runs_as_plain(self.work / "app")
        run(LLVM / "bin/llvm-profdata", "merge", "raw", "-o", "profile", cwd=self.work)
        self.check("-fprofile-use=profile", "-Werror")

    def test_objects_are_reproducible(self) -> None:
        objects = set()
        for _ in range(3):
            self.assert_changed(self.compile("-g", "-c"))
            objects.add((self.work / "app").read_bytes())
        self.assertEqual(len(objects), 1)

    def test_threads_of_the_linker_change_nothing(self) -> None:
        nest = (self.work / "split_nest.c").read_text()
        for n in range(8):
            renamed = re.sub(r"\b(product|main)\b", rf"\g<1>{n}", nest)
            (self.work / f"nest{n}.c").write_text(renamed)
        sources = ["split_callee.c", *(f"nest{n}.c" for n in range(8))]
        flags = ["-O2", "-flto=thin", "-fuse-ld=lld", "-shared", "-fPIC", REMARKS]
        flags += ["-fno-semantic-interposition", "-g"]
        flags += ["-Xlinker", f"--load-pass-plugin={plugin()}"]
        libraries = set()
        for jobs in [1, 8]:
            output = run(CLANG, *flags, f"-flto-jobs={jobs}", *sources, cwd=self.work)
            self.assertEqual(len(re.findall(r"nest\d\.c:", output)), 8, output)
            libraries.add((self.work / "a.out").read_bytes())
        self.assertEqual(len(libraries), 1)

    def test_ccache_notices_another_plugin(self) -> None:
        copy = shutil.copy(plugin(), self.work)
        env = {"CCACHE_DIR": str(self.work / "cache")}

        def misses() -> int:
            flags = ["-O2", f"-fplugin={copy}", f"-fpass-plugin={copy}"]
            run("ccache", CLANG, *flags, "-c", "matmul.c", cwd=self.work, env=env)
            lines = run("ccache", "--print-stats", env=env).splitlines()
            return int(dict(line.split() for line in lines)["cache_miss"])

        self.assertEqual([misses(), misses()], [1, 1])
        with open(copy, "ab") as file:
            file.write(b"\0")
        self.assertEqual(misses(), 2)
