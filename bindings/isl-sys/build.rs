//! Compiles isl from the source that the `isl-rs` package carries.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const CONFIG_HEADER: &str = "\
#define USE_IMATH_FOR_MP 1
#define USE_SMALL_INT_OPT 1
#define HAVE_DECL_FFS 1
#define HAVE_DECL___BUILTIN_FFS 1
#define HAVE_DECL__BITSCANFORWARD 0
#define HAVE_DECL_SNPRINTF 1
#define HAVE_DECL__SNPRINTF 0
#define HAVE_DECL_STRCASECMP 1
#define HAVE_DECL__STRICMP 0
#define HAVE_DECL_STRNCASECMP 1
#define HAVE_DECL__STRNICMP 0
#define HAVE___ATTRIBUTE__ 1
#define HAVE_STRINGS_H 1
#define GCC_WARN_UNUSED_RESULT __attribute__((__warn_unused_result__))
#include <isl_config_post.h>
";

/// The integer back end; the makefile lists these under conditions.
const INTEGER_SOURCES: [&str; 5] = [
    "isl_imath.c",
    "isl_int_sioimath.c",
    "isl_val_sioimath.c",
    "imath_wrap/gmp_compat.c",
    "imath_wrap/imrat.c",
];

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rerun-if-changed=big_numbers.c");
    println!("cargo:rerun-if-changed=chained_clusters.c");
    // Clippy links nothing, and shares no build script's output with other builds.
    if cfg!(clippy) {
        return;
    }
    let source = isl_source();
    let generated = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::create_dir_all(generated.join("isl")).expect("OUT_DIR is writable");
    for (name, text) in [
        ("isl_config.h", CONFIG_HEADER),
        ("gitversion.h", "#define GIT_HEAD_ID \"isl-0.27\"\n"),
        ("isl/stdint.h", "#include <stdint.h>\n"),
    ] {
        fs::write(generated.join(name), text).expect("OUT_DIR is writable");
    }
    let mut build = cc::Build::new();
    build
        .includes([&generated, &source, &source.join("include"), &source.join("imath_wrap")])
        // A host with LLVM's Polly inside exports another isl.
        .flag("-fvisibility=hidden")
        .opt_level(2)
        .debug(false)
        .warnings(false);
    let big_numbers = build
        .clone()
        .file(source.join("imath_wrap/imath.c"))
        .define("malloc", "polly_rs_allocate_big_number")
        .compile_intermediates();
    build
        .files(library_sources(&source).iter().map(|name| source.join(name)))
        .files(["big_numbers.c", "chained_clusters.c"])
        .objects(big_numbers)
        .compile("polly_rs_isl");
}

fn isl_source() -> PathBuf {
    let output = Command::new(env::var_os("CARGO").expect("Cargo sets CARGO"))
        .args(["metadata", "--format-version=1", "--locked"])
        .output()
        .expect("cargo runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).expect("Cargo prints JSON");
    let packages = metadata["packages"].as_array().expect("metadata lists packages");
    let carrier = packages.iter().find(|p| p["name"] == "isl-rs").expect("isl-rs is locked");
    Path::new(carrier["manifest_path"].as_str().expect("a package has a manifest")).with_file_name("isl")
}

fn library_sources(source: &Path) -> Vec<String> {
    let makefile = fs::read_to_string(source.join("Makefile.am")).expect("isl has a makefile");
    let list =
        makefile.split("libisl_la_SOURCES").nth(1).and_then(|rest| rest.split("libisl_la_LIBADD").next());
    let listed = list.expect("the makefile lists the library's files").split_whitespace();
    // chained_clusters.c includes that one.
    let is_own_unit = |word: &&str| word.ends_with(".c") && *word != "isl_scheduler_scc.c";
    listed.filter(is_own_unit).chain(INTEGER_SOURCES).map(String::from).collect()
}
