//! Finds the dependences and the parallel loops of a stencil.
//!
//! Run it with `cargo run -p polly-core --example parallel_loops`.

use polly_core::analysis::{Cell, Error, Nest};

fn main() -> Result<(), Error> {
    // for t in 0..steps:
    //     for i in 1..n-1: B[i] = f(A[i-1], A[i+1])
    //     for j in 1..n-1: A[j] = B[j]
    let mut nest = Nest::default();
    let (steps, n) = (nest.parameter(), nest.parameter());
    nest.repeat("t", 0, steps, |nest, _| {
        nest.repeat("i", 1, &n - 1, |nest, i| {
            nest.assign(Cell::new("B", [i]), [Cell::new("A", [&(i - 1)]), Cell::new("A", [&(i + 1)])]);
        });
        nest.repeat("j", 1, &n - 1, |nest, j| nest.assign(Cell::new("A", [j]), [Cell::new("B", [j])]));
    });

    let analysis = nest.analyze()?;
    for dependence in &analysis.dependences {
        let carrier = dependence.carrier.as_deref().unwrap_or("no loop");
        println!(
            "S{} -> S{} through {}, carried by {carrier}",
            dependence.source, dependence.sink, dependence.array
        );
    }
    println!("parallel loops: {}", analysis.parallel_loops.join(", "));
    Ok(())
}
