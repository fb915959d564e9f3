//! Random nests, with the interpreter as the oracle. A failure is shrunk, and printed as a file test.
//!
//! `PROPTEST_CASES` sets the number of nests, and `PROPTEST_RNG_SEED` which ones.

mod generate;
mod mechanisms;
mod shrink;
mod variants;

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use mechanisms::Mechanisms;
use polly_plan::interpret::{Scenario, run_model};
use polly_plan::replay::{Agreement, Replay};
use polly_plan::simplify::simplify;
use polly_plan::text::Dump;
use polly_plan::verdict::Stop;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

/// Whether the stage under test did anything, and was compared.
type Tested = Result<bool, String>;

/// Also demands that the test meant something for a share of the nests.
fn for_random_nests(cases: u32, least_percent: u32, test: impl Fn(&Dump) -> Tested) {
    let valid = |choices: &[u8]| {
        let text = generate::nest(choices);
        text.parse::<Dump>().unwrap_or_else(|error| panic!("{error} in\n{text}"));
        text
    };
    for_nests(valid, cases, least_percent, test);
}

/// Returns the number of cases. Those that do not parse show nothing.
fn for_nests(
    nest: impl Fn(&[u8]) -> String,
    cases: u32,
    least_percent: u32,
    test: impl Fn(&Dump) -> Tested,
) -> u32 {
    let mut config = Config { failure_persistence: None, max_shrink_iters: 0, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let test =
        |dump: &Dump| catch_unwind(AssertUnwindSafe(|| test(dump))).unwrap_or(Err("a panic".to_owned()));
    let (cases, meaningful) = (config.cases, Cell::new(0_u64));
    let outcome = TestRunner::new(config).run(&prop::collection::vec(any::<u8>(), 400), |choices| {
        let Ok(dump) = nest(&choices).parse() else { return Ok(()) };
        meaningful.set(meaningful.get() + u64::from(test(&dump).map_err(TestCaseError::fail)?));
        Ok(())
    });
    if let Err(TestError::Fail(reason, choices)) = &outcome {
        let fault = |text: &str| test(&text.parse().ok()?).err();
        let is_alike = |fault: String| fault.split(' ').next() == reason.message().split(' ').next();
        let text = shrink::shrink(&nest(choices), |text| fault(text).is_some_and(is_alike));
        panic!("{}\n{text}", fault(&text).unwrap_or(reason.to_string()));
    }
    outcome.unwrap();
    assert!(
        100 * meaningful.get() >= u64::from(cases) * u64::from(least_percent),
        "only {meaningful:?} of {cases} show anything"
    );
    println!("{} of {cases} nests were changed and compared", meaningful.get());
    cases
}

fn scenarios(sizes: &[i64]) -> impl Iterator<Item = Scenario> {
    (0..).zip(sizes).map(|(seed, &largest)| Scenario { seed, largest })
}

#[test]
fn the_text_form_keeps_a_model() {
    for_random_nests(300, 100, |dump| {
        let mut simplified = dump.clone();
        simplify(&mut simplified.model, &isl::Ctx::new(u64::MAX), true).map_err(|stop| stop.to_string())?;
        for text in [dump.to_string(), simplified.to_string()] {
            let again = text.parse::<Dump>().map_err(|error| format!("{error} in\n{text}"))?.to_string();
            if again != text {
                return Err(format!("\n{text}became\n{again}"));
            }
        }
        Ok(true)
    });
}

#[test]
fn simplify_keeps_the_effects() {
    for_random_nests(2000, 50, |dump| {
        let (original, mut model) = (&dump.model, dump.model.clone());
        simplify(&mut model, &isl::Ctx::new(u64::MAX), true).map_err(|stop| stop.to_string())?;
        let mut is_visible = false;
        // Simplification may add checks to the guard.
        for scenario in scenarios(&[2, 4, 5]).filter_map(|scenario| scenario.admitted_by(&model)) {
            let expected =
                run_model(original, scenario).map_err(|trap| format!("in the original, {trap}"))?;
            let effects = run_model(&model, scenario).map_err(|trap| trap.to_string())?;
            effects.difference_from(&expected, original).map_or(Ok(()), Err)?;
            is_visible |= expected.is_visible();
        }
        Ok(is_visible && model.stmts.len() != original.stmts.len())
    });
}

#[test]
fn each_plan_is_proved_and_its_loops_keep_the_effects() {
    for_random_nests(100, 30, |dump| {
        replay_and_compare(dump).map(|(is_compared, is_planned)| is_compared && is_planned)
    });
}

/// A long run also prints how often each rewrite and strategy was used, with `--nocapture`.
#[test]
fn near_twins_of_the_file_tests_keep_their_effects() {
    let mechanisms = RefCell::new(Mechanisms::new());
    let cases = for_nests(variants::nest, 200, 30, |dump| {
        let (is_compared, is_planned) = replay_and_compare(dump)?;
        mechanisms.borrow_mut().note(is_compared);
        Ok(is_compared && is_planned)
    });
    mechanisms.borrow().demand(u64::from(cases) / 2000);
}

/// Whether any run was compared, and whether it had new loops.
fn replay_and_compare(dump: &Dump) -> Result<(bool, bool), String> {
    let replay = Replay::new(dump).map_err(|error| error.to_string())?;
    if let Err(stop @ Stop::Bug(_)) = &replay.outcome {
        return Err(stop.to_string());
    }
    let mut is_compared = false;
    for scenario in scenarios(if dump.model.depth() > 2 { &[2, 5, 10] } else { &[2, 7, 20] }) {
        match replay.compare(scenario) {
            Agreement::Same => is_compared = true,
            Agreement::Void(_) => {}
            Agreement::Different(fault) => return Err(fault),
        }
    }
    Ok((is_compared, replay.outcome.is_ok()))
}
