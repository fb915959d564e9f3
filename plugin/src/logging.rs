//! Sends `log` records to standard error.

struct Stderr;

impl log::Log for Stderr {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        eprintln!("polly-rs [{}] {}", record.level(), record.args());
    }

    fn flush(&self) {}
}

pub fn enable(level: log::LevelFilter) {
    if level > log::max_level() {
        // It fails only when the logger is in place already.
        let _ = log::set_logger(&Stderr);
        log::set_max_level(level);
    }
}
