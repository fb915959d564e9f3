// American puts at many strikes, rolled back through a binomial lattice kept as Vec<Vec<f64>>.
#[path = "../../tests/support/bench.rs"]
mod bench;

#[inline(never)]
fn price(steps: usize, spots: &[f64], strikes: &[f64], values: &mut [Vec<f64>]) {
    for (option, &strike) in strikes.iter().enumerate() {
        for node in 0..=steps {
            values[node][option] = (strike - spots[2 * node]).max(0.0);
        }
        for step in (0..steps).rev() {
            for node in 0..=step {
                let held = 0.4995 * values[node][option] + 0.5004 * values[node + 1][option];
                values[node][option] = held.max(strike - spots[2 * node + steps - step]);
            }
        }
    }
}

fn main() {
    let (steps, options) = (bench::size(33, 600), bench::size(21, 1200));
    let spots: Vec<f64> = (0..=2 * steps).map(|i| 100.0 * 1.01f64.powi(i as i32 - steps as i32)).collect();
    let strikes: Vec<f64> = bench::random(options, 1).iter().map(|x| 80.0 + 40.0 * x).collect();
    let mut values = vec![vec![-1.0; options]; steps + 1];
    bench::timed(|| price(steps, &spots, &strikes, &mut values));
    bench::digest("values", &values.concat());
}
