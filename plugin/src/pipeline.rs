//! Puts the pass into the host's pipelines.

use std::cell::Cell;
use std::rc::Rc;

use llvm_bridge::{FunctionPass, Host, PassBuilder, PassManager, Registrar};
use polly_core::Optimizer;
use polly_core::options::{OptionError, Options, Position};

use crate::{logging, settings};

pub struct Plugin;

impl Registrar for Plugin {
    fn register(builder: &mut PassBuilder) {
        // Whether this pipeline has had its chance to take the pass at the chosen position.
        let placed = Rc::new(Cell::new(false));
        let at = |position: Option<Position>| {
            let placed = Rc::clone(&placed);
            move |manager: &mut PassManager, level: u32| {
                let options = settings::current();
                let here = options
                    .as_ref()
                    .map_or(true, |options| position.is_none_or(|at| at == options.effective_position()));
                let wanted = options.as_ref().map_or(true, |options| options.enabled && level >= 2);
                if here && !placed.replace(true) {
                    match options {
                        _ if wanted => {
                            add_pass(manager, options, position == Some(Position::BeforeVectorizer))
                        }
                        Ok(options) if options.enabled && options.profile_directory.is_some() => {
                            settings::warn_once(&["-polly-profile is ignored below -O2".to_owned()]);
                        }
                        _ => {}
                    }
                }
                if position.is_none() {
                    placed.set(false);
                }
            }
        };
        builder.add_pipeline_start_ep_callback(at(Some(Position::Early)));
        builder.add_vectorizer_start_ep_callback(at(Some(Position::BeforeVectorizer)));
        // The compile step of ThinLTO stops short of the vectorizer, and its link step has no start.
        builder.add_optimizer_last_ep_callback(at(None));
        builder.add_function_pipeline_parsing_callback(|element, manager| {
            let Some(parameters) = pass_parameters(element) else { return false };
            add_pass(
                manager,
                settings::current()
                    .and_then(|mut options| options.apply_pass_parameters(parameters).map(|()| options)),
                false,
            );
            true
        });
    }
}

/// The `a;b` of `polly-rs<a;b>`.
fn pass_parameters(element: &str) -> Option<&str> {
    match element.strip_prefix("polly-rs")? {
        "" => Some(""),
        rest => rest.strip_prefix('<')?.strip_suffix('>'),
    }
}

fn add_pass(manager: &mut PassManager, options: Result<Options, OptionError>, vectorizer_follows: bool) {
    match options {
        Ok(options) => {
            logging::enable(options.log_level);
            settings::warn_once(&options.warnings);
            manager.add_pass(Optimize { optimizer: Optimizer::new(options), vectorizer_follows });
        }
        Err(error) => manager.add_pass(Reject(Cell::new(Some(error)))),
    }
}

struct Optimize {
    optimizer: Optimizer,
    vectorizer_follows: bool,
}

impl FunctionPass for Optimize {
    fn run_pass(&self, host: &Host) -> bool {
        if self.vectorizer_follows {
            self.optimizer.keep_for_callers(host);
        }
        self.optimizer.run(host)
    }
}

/// Fails the compilation through the host's own diagnostics, which exist only while a pass runs.
struct Reject(Cell<Option<OptionError>>);

impl FunctionPass for Reject {
    fn run_pass(&self, host: &Host) -> bool {
        if let Some(error) = self.0.take() {
            host.error(&format!("polly-rs: {error}"));
        }
        false
    }
}
