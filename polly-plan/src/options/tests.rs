//! The parser, on what users type and on noise.

use proptest::prelude::*;

use super::*;

fn parse(text: &str) -> Result<Options, OptionError> {
    let mut options = Options::default();
    options.apply_all(text).map(|()| options)
}

fn parameters(text: &str) -> Result<Options, OptionError> {
    let mut options = Options::default();
    options.apply_pass_parameters(text).map(|()| options)
}

#[test]
fn flags_can_be_pasted_from_a_build_file() {
    let options = parse("-mllvm -polly\n\t-mllvm --polly-tile-sizes=8,16 -polly-tiling=FALSE").unwrap();
    assert_eq!((options.enabled, options.tiling, options.tile_sizes), (true, false, vec![8, 16]));
}

#[test]
fn the_last_value_wins_and_patterns_add_up() {
    let options =
        parse("-polly-num-threads=2 -polly-num-threads=3 -polly-only-func=^a -polly-only-func=b$,c").unwrap();
    assert_eq!(options.threads, 3);
    assert_eq!(
        ["ax", "xb", "xcx", "xa"].map(|name| options.selects_function(name)),
        [true, true, true, false]
    );
}

#[test]
fn quotes_keep_a_set_together() {
    let options = parse("-polly-context='[p_0] -> { : p_0 > 3 }' -polly-report").unwrap();
    assert_eq!(options.context.as_deref(), Some("[p_0] -> { : p_0 > 3 }"));
    assert!(options.print.report);
}

#[test]
fn errors_say_what_to_write() {
    for (text, advice) in [
        ("-polly-tilling", "docs/options.md"),
        ("polly", "unknown option"),
        ("-polly-tiling=maybe", "true or false"),
        ("-polly-tile-sizes=8,,4", "from 1 to"),
        ("-polly-default-tile-size=0", "from 1 to"),
        ("-polly-num-threads=-1", "zero or more"),
        ("-polly-vectorizer", "stripmine"),
        ("-polly-position=after-loopopt", "before-vectorizer"),
        ("-polly-target=hybrid", "cpu, gpu"),
        ("-polly-context='{ : 1 = 0 }'", "empty"),
        ("-polly-context='{ [i] : i > 0 }'", "set of parameters"),
        ("-polly-context='{", "quote"),
    ] {
        let message = parse(text).unwrap_err().to_string();
        assert!(message.contains(advice), "{text}: {message}");
    }
}

#[test]
fn pass_parameters_are_phases_or_options() {
    let options =
        parameters("no-delicm;no-tiling;dce;no-prune;print-scops;tile-sizes=4,5;stopafter=deps").unwrap();
    assert!(
        !options.tiling
            && options.remove_dead_instances
            && options.process_unprofitable
            && options.print.scops
    );
    assert_eq!((options.tile_sizes, options.last_stage), (vec![4, 5], Stage::Dependences));
    for wrong in ["no-such", "stopafter=never"] {
        assert_eq!(parameters(wrong).unwrap_err(), OptionError::Unknown(wrong.to_owned()));
    }
}

proptest! {
    #[test]
    fn a_value_is_taken_or_named_in_the_error(spec in 0..OPTIONS.len(), value in "-?[0-9,]{0,24}|\\PC{0,20}") {
        let (word, mut options) = (format!("-{}={value}", OPTIONS[spec].name), Options::default());
        match options.apply(&word) {
            Ok(()) => {
                let sizes = [options.tile_sizes, options.second_level_tile_sizes, options.register_tile_sizes];
                prop_assert!(sizes.concat().iter().chain(&options.default_tile_size).all(|&size| size > 0));
            }
            Err(error) => prop_assert!(error.to_string().contains(&word)),
        }
    }

    #[test]
    fn words_survive_quoting(words in prop::collection::vec("[^'\u{0}]{1,12}", 0..6)) {
        let text: String = words.iter().map(|word| format!("'{word}' ")).collect();
        prop_assert_eq!(split_words(&text).unwrap(), words);
    }

    #[test]
    fn noise_is_not_a_pass_parameter(text in "(no-|stopafter=)?[A-Z<>='\" ]{1,12}") {
        prop_assert_eq!(parameters(&text).unwrap_err(), OptionError::Unknown(text));
    }
}

#[test]
fn each_unmet_request_warns_once() {
    let switches = "ignore-aliasing ignore-inbounds ignore-integer-wrapping use-runtime-alias-checks=false \
        pragma-ignore-depcheck pragma-based-opts=false show show-only view-all view-cfg dump-before dump-after \
        print-delicm print-flatten-schedule print-instructions print-mse print-optree print-simplify \
        codegen-add-debug-printing codegen-trace-scalars codegen-trace-stmts codegen-emit-rtc-print";
    let texts = "view-only dump-before-file dump-after-file debug-func only-region";
    let words = (switches.split(' ').map(|name| (format!("-polly-{name}"), "")))
        .chain(texts.split(' ').map(|name| (format!("-polly-{name}"), "=x")))
        .chain(["-disable-polly-legality", "-enable-polly-aligned"].map(|word| (word.to_owned(), "")));
    let mut tested = 0;
    for (word, value) in words {
        let warnings = parse(&format!("{word}{value} {word}{value}")).unwrap().warnings;
        assert!(matches!(&warnings[..], [one] if one.starts_with(&format!("{word} is ignored: "))), "{word}");
        tested += 1;
    }
    let warns = |spec: &&Spec| {
        let warns_with =
            |value| parse(&format!("-{}={value}", spec.name)).is_ok_and(|o| !o.warnings.is_empty());
        warns_with(0) || warns_with(1)
    };
    assert_eq!(known_options().filter(warns).count(), tested);
    assert!(parse("-polly-show -polly-show=false").unwrap().warnings.is_empty());
}

#[test]
fn no_option_is_listed_twice() {
    let names: std::collections::BTreeSet<_> = known_options().map(|spec| spec.name).collect();
    assert_eq!(names.len(), known_options().count());
}

#[test]
fn other_spellings_reach_our_own_options() {
    let options =
        parse("-polly-reschedule=0 -polly-postopts=0 -polly-dot-only -polly-optimized-scops").unwrap();
    assert!(!options.reschedule && !options.tiling && !options.register_tiling);
    assert!(options.print.dot && options.print.schedule);
    assert!(parse("-polly-print-import-jscop").unwrap().print.schedule);
}
