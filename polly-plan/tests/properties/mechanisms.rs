//! Counts the nests in which each rewrite and each strategy took part, from the log.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

thread_local!(static USED: RefCell<BTreeSet<String>> = const { RefCell::new(BTreeSet::new()) });

struct Listener;

impl log::Log for Listener {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        if let Some(name) = record.args().to_string().strip_prefix("used ") {
            USED.with_borrow_mut(|used| used.insert(name.to_owned()));
        }
    }

    fn flush(&self) {}
}

pub struct Mechanisms(BTreeMap<String, u64>);

impl Mechanisms {
    /// Each is one file.
    pub fn new() -> Self {
        let _ = log::set_logger(&Listener);
        log::set_max_level(log::LevelFilter::Debug);
        let mut counts = BTreeMap::new();
        for (kind, folder) in [("simplify", "src/simplify"), ("strategies", "src/schedule/strategies")] {
            for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap() {
                let name = entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
                counts.extend((name != "mod" && name != "flow").then(|| (format!("{kind}/{name}"), 0)));
            }
        }
        Self(counts)
    }

    /// Ends one nest, which counts only if its effects were compared.
    pub fn note(&mut self, was_compared: bool) {
        for name in USED.take().into_iter().filter(|_| was_compared) {
            *self.0.get_mut(&name).unwrap_or_else(|| panic!("{name} is no file")) += 1;
        }
    }

    pub fn demand(&self, least: u64) {
        self.0.iter().for_each(|(name, nests)| println!("{nests:>8}  {name}"));
        let rare: Vec<_> = self.0.iter().filter(|(_, nests)| **nests < least).collect();
        assert!(rare.is_empty(), "each must be used {least} times: {rare:?}");
    }
}
