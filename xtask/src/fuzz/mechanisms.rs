//! Counts the changed nests in which each rewrite and each strategy took part, to show what a campaign has
//! exercised.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

pub const LOGGING: &str = "-polly-log=debug";

#[derive(Default)]
pub struct Mechanisms(Mutex<BTreeMap<String, u64>>);

impl Mechanisms {
    pub fn note(&self, log: &str) {
        let (mut counts, mut used) = (self.0.lock().expect("counting does not panic"), BTreeSet::new());
        for line in log.lines() {
            used.extend(line.strip_prefix("polly-rs [DEBUG] used "));
            // This ends a nest.
            if let Some(outcome) = line.strip_prefix("polly-rs [INFO] ") {
                for name in std::mem::take(&mut used).into_iter().filter(|_| outcome.contains(": about ")) {
                    *counts.entry(name.to_owned()).or_default() += 1;
                }
            }
        }
    }

    pub fn table(&self) -> String {
        let counts = self.0.lock().expect("counting does not panic");
        counts.iter().map(|(name, nests)| format!("{nests:>7}  {name}\n")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Mechanisms;

    #[test]
    fn only_changed_nests_count_and_each_once() {
        let (mechanisms, used) = (Mechanisms::default(), "polly-rs [DEBUG] used simplify/forward\n");
        mechanisms.note(&format!(
            "{used}polly-rs [INFO] f#1: left alone after 9 steps\n{used}{used}polly-rs [INFO] f#2: about 5 instructions\n"
        ));
        assert_eq!(mechanisms.table(), "      1  simplify/forward\n");
    }
}
