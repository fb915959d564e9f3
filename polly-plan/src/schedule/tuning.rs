//! The scheduler's heuristics. Facts about a CPU are in `Machine`.

pub struct Tuning {
    /// What is assumed of a loop of unknown length when its overhead is priced: short enough for
    /// edges to count.
    pub usual_trips: f64,
    /// When traffic is priced, such loops are so long that an array has this many cells, and fits no cache.
    pub large_cells: f64,
    /// What is assumed of a loop whose two bounds move together. Windows and bands are nearly always narrow.
    pub window_trips: f64,
    /// Runs of a shorter loop overlap in the core, and hide each other's latency.
    pub overlapped_trips: f64,
    /// The share of the time that a test on data is taken to let a whole loop run. Such tests are
    /// written to skip work.
    pub chance_of_entry: f64,
    /// A statement that runs in a smaller share of its loop's iterations is an edge.
    pub edge_share: f64,
    /// The values of each loop at which such a test is tried before the new loops run.
    pub samples_of_a_test: i64,
    /// Extra cycles for an access that leaves its cache line, and soon its page, at each step.
    pub far_access: f64,
    /// A walk down so many rows touches more pages than the first level of the TLB holds, several times over.
    pub long_column: i64,
    /// For adding up the lanes of a vector.
    pub horizontal_sum: f64,
    /// For a call that the model no longer has. Some were cheap.
    pub call_cycles: f64,
    /// Predictions are rough, so a smaller gain over the original is no gain.
    pub least_gain: f64,
    /// The same for a change that only saves traffic, which is easier to predict.
    pub least_traffic_gain: f64,
    /// The same for a product that gains little while its operands are in the caches.
    pub least_blocked_gain: f64,
    /// The traffic of statements that no longer share their rows, over what they had together.
    pub lost_reuse: f64,
    /// A candidate must cost less than this share of one that is earlier in the list, and simpler.
    pub rival_margin: f64,
    /// The same for a register tile within a block. Costs count a product and a sum as two steps, but most
    /// cores take them side by side, and then wait for the loads that a tile saves.
    pub tile_margin: f64,
    /// Each rival that searches further inside doubles the work, so they get only this many steps.
    pub rival_steps: u64,
    /// Cycles that the new loops must save, to pay for the guard, for `malloc` and `free`, for
    /// sorting a written row of a table of pointers, and for looking up one that is read.
    pub guard_cycles: f64,
    pub scratch_cycles: f64,
    pub written_row_cycles: f64,
    pub read_row_cycles: f64,
    /// The most cycles that an iteration of a single loop is trusted to save. For a nest it is this share of
    /// the prediction, or one.
    pub single_loop_saving: f64,
    pub trusted_saving: f64,
    /// Cycles of the whole nest below which starting threads costs more than it saves.
    pub least_threaded_cycles: f64,
    /// Inside a smaller tile, threads would spend their time meeting.
    pub smallest_shared_tile: i64,
    /// Operations in one step of a stream, and of a register tile. More only costs compile time.
    pub largest_stream_body: i64,
    pub largest_tile_body: i64,
    /// The same for all the steps of a transposed block together.
    pub largest_transposed_body: i64,
    /// Statements of a body that may go into lanes as it stands. In a shorter one, a search finds better.
    pub least_whole_body: usize,
    /// With more rows in lanes, they evict each other from the first-level cache.
    pub most_transposed_rows: i64,
    /// For each row in lanes: its first and last cells, which move one by one.
    pub row_start_cycles: f64,
    /// What a step at the ends of a wavefront has to save, for each cycle that it costs.
    pub ramp_cycles: f64,
    /// A tile this narrow keeps its columns in the cache.
    pub narrow_bytes: i64,
    /// Large enough for a register tile to reach its speed, then small enough for what remains not to matter.
    pub block_sizes: [i64; 2],
    /// Where code for a second level would be too much.
    pub single_block_size: i64,
    /// The same with two loops, where that product is one of a matrix and a vector: a few vectors, then one.
    pub flat_block_sizes: [i64; 2],
    /// The rows of a table that go through one such block of its columns before the next.
    pub panel_rows: i64,
    /// For `-polly-process-unprofitable`: odd, so that small inputs cross every kind of edge.
    pub tiny_block_sizes: [i64; 2],
    /// The ways of a first-level cache, and enough sums in flight to hide their latency.
    pub strip_rows: i64,
    /// A few groups of lanes, and short enough for a strip's scratch to be on the stack.
    pub strip_length: i64,
    /// Of a sweep within a tile, at a time. More would lie in too many pages.
    pub swept_rows: i64,
    pub swept_planes: i64,
    /// A steeper skew spends more on the ends of the rows, or of the tiles, than it gains.
    pub most_row_skew: i64,
    pub most_time_skew: i64,
}

pub const TUNING: Tuning = Tuning {
    usual_trips: 128.0,
    large_cells: 8e6,
    window_trips: 8.0,
    overlapped_trips: 24.0,
    chance_of_entry: 0.3,
    edge_share: 0.1,
    samples_of_a_test: 11,
    far_access: 3.0,
    long_column: 256,
    horizontal_sum: 5.0,
    call_cycles: 8.0,
    least_gain: 1.35,
    least_traffic_gain: 1.1,
    least_blocked_gain: 2.0,
    lost_reuse: 1.4,
    rival_margin: 0.95,
    tile_margin: 1.15,
    rival_steps: 30_000,
    guard_cycles: 400.0,
    scratch_cycles: 2500.0,
    written_row_cycles: 300.0,
    read_row_cycles: 60.0,
    single_loop_saving: 12.0,
    trusted_saving: 0.25,
    least_threaded_cycles: 400_000.0,
    smallest_shared_tile: 17,
    largest_stream_body: 120,
    largest_tile_body: 260,
    largest_transposed_body: 400,
    least_whole_body: 40,
    most_transposed_rows: 16,
    row_start_cycles: 6.0,
    ramp_cycles: 6.0,
    narrow_bytes: 256,
    block_sizes: [96, 16],
    single_block_size: 32,
    flat_block_sizes: [64, 16],
    panel_rows: 32,
    tiny_block_sizes: [11, 3],
    strip_rows: 8,
    strip_length: 64,
    swept_rows: 4,
    swept_planes: 2,
    most_row_skew: 4,
    most_time_skew: 32,
};
