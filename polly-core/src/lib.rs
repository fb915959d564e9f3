#![forbid(unsafe_code)]
mod context;
pub mod options;
#[derive(Default)]
pub struct Optimizer;
impl Optimizer {
    pub fn new(_: options::Options) -> Self {
        Self
    }
    pub fn run(&self, _: &llvm_bridge::Host) -> bool {
        false
    }
}
pub fn install_panic_hook() {}
