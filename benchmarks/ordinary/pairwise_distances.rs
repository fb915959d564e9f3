// Manhattan distances between two sets of feature vectors, with chunks and zip.
#[path = "../../tests/support/bench.rs"]
mod bench;

#[inline(never)]
fn distances(dimensions: usize, queries: &[f64], points: &[f64], result: &mut [f64]) {
    let count = points.len() / dimensions;
    for (query, row) in queries.chunks_exact(dimensions).zip(result.chunks_exact_mut(count)) {
        for (point, distance) in points.chunks_exact(dimensions).zip(row) {
            *distance = query.iter().zip(point).map(|(a, b)| (a - b).abs()).sum();
        }
    }
}

fn main() {
    let (dimensions, queries, points) = (bench::size(19, 160), bench::size(27, 1500), bench::size(35, 2000));
    let (a, b) = (bench::random(queries * dimensions, 1), bench::random(points * dimensions, 2));
    let mut result = vec![-1.0; queries * points];
    bench::timed(|| distances(dimensions, &a, &b, &mut result));
    bench::digest("distances", &result);
}
