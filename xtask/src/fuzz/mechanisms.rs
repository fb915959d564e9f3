//! Counts how often each decision stands in a remark, to show what a campaign has exercised.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

#[derive(Default)]
pub struct Mechanisms(Mutex<BTreeMap<String, u64>>);

impl Mechanisms {
    pub fn note(&self, remarks: &str) {
        let mut counts = self.0.lock().expect("counting does not panic");
        for (_, remark) in remarks.lines().filter_map(|line| line.split_once("remark: optimized: ")) {
            let decisions = remark.split(". The new loops").next().unwrap_or(remark).split("; ");
            for decision in BTreeSet::from_iter(decisions.map(without_names)) {
                *counts.entry(decision).or_default() += 1;
            }
        }
    }

    pub fn table(&self) -> String {
        let counts = self.0.lock().expect("counting does not panic");
        counts.iter().map(|(decision, nests)| format!("{nests:>7}  {decision}\n")).collect()
    }
}

/// Each run of names and numbers becomes `_`. The fuzzer's names are single letters, or have a digit.
fn without_names(decision: &str) -> String {
    let is_name = |word: &str| {
        let letters = word.trim_end_matches(',').trim_end_matches("_tile");
        (letters.len() == 1 && letters != "a") || word.contains(|own: char| own.is_ascii_digit())
    };
    let mut words: Vec<_> = decision.split(' ').map(|word| if is_name(word) { "_" } else { word }).collect();
    words.dedup();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::Mechanisms;

    #[test]
    fn nests_with_other_names_and_sizes_count_together() {
        let mechanisms = Mechanisms::default();
        mechanisms.note(
            "a.c:1:1: remark: optimized: loop order i, j_tile, j; tiled 5 steps of i in time. The new loops always run\n\
             a.c:9:1: remark: optimized: loop order i0, i1. The new loops run when it pays\n",
        );
        assert_eq!(mechanisms.table(), "      2  loop order _\n      1  tiled _ steps of _ in time\n");
    }
}
