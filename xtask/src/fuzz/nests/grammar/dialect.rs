//! Which productions a program may use.
//!
//! A program with every feature would be refused, and test nothing. So each program enables a few,
//! and uses those often (Groce et al., "Swarm testing", 2012).

use fastrand::Rng;

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident: $share:literal, $chance:literal;)*) => {
        #[derive(Clone, Copy, clap::ValueEnum)]
        pub enum Feature { $($(#[$doc])* $name),* }

        /// In percent: the programs that enable a feature, and the opportunities at which they use it.
        const ODDS: &[(u32, u32)] = &[$(($share, $chance)),*];
    };
}

features! {
    /// All loops run over the same size.
    Square: 10, 100;
    /// A loop over `steps` around all nests.
    Repetition: 22, 100;
    /// Bounds from outer counters.
    Triangles: 22, 85;
    /// Bounds that follow an outer counter at a distance.
    Bands: 4, 50;
    /// Loops of a few iterations, which LLVM unrolls if it knows how many.
    ShortLoops: 12, 40;
    /// Bounds from memory.
    DataBounds: 9, 40;
    /// Loops that are already tiled.
    Strips: 3, 50;
    /// One counter, split by `/` and `%`.
    Collapsed: 3, 60;
    Downward: 20, 40;
    Steps: 8, 45;
    /// Several loops in the body of another.
    Siblings: 30, 45;
    /// Statements before and after an inner loop.
    Imperfect: 35, 45;
    /// Many statements in one body.
    WideBodies: 5, 70;
    /// Operands from the array that is assigned.
    InPlace: 30, 70;
    /// Factors that are scaled by the first row of the array that is assigned.
    Headers: 3, 80;
    /// Arrays that other statements use too.
    Reuse: 75, 70;
    /// Subscripts with small offsets.
    Neighbours: 35, 70;
    /// Subscripts in another order than the loops.
    Transposes: 60, 50;
    /// Two counters in one subscript.
    Windows: 12, 60;
    /// Subscripts that are multiples, or run backwards.
    Scaled: 10, 25;
    /// Subscripts that are clamped, mirrored, periodic, halved, chosen or wrapped.
    Folded: 16, 25;
    /// Subscripts of the first or the last row, or of one beside it.
Edges: 10, 20;
/// One mirrored subscript in two statements.
    Mirrors: 2, 60;
    /// Subscripts from memory.
    DataSubscripts: 12, 30;
    /// The difference of two loads of one cell.
    Cancellation: 6, 60;
    /// Scalars that follow a counter: a step behind it, or in steps that take turns.
    Followers: 5, 80;
    /// A position that moves with each iteration.
    Walks: 5, 50;
    /// Sums in scalars.
    Accumulators: 40, 60;
    /// Minima and maxima of sums, in place of sums of products.
    Semirings: 10, 85;
    Temporaries: 25, 40;
    /// Scalars that hold a cell's value for the next iteration.
    Carried: 14, 80;
    /// The greatest value so far, and where it was.
    Searches: 4, 50;
    /// The greatest magnitude so far.
    Peaks: 5, 60;
    /// A sweep in place that keeps a sum or a maximum of its changes.
    Residuals: 3, 80;
    /// A cell for each interval, from the cells of its parts.
    Intervals: 4, 80;
    /// Branches that assign the same cell.
    Alternatives: 6, 60;
    /// Two counters in the subscript of a target.
    Scatters: 4, 60;
    /// Cells that change places across a diagonal.
    Exchanges: 3, 70;
    /// All rows but one are updated from that one.
    Pivots: 4, 80;
    /// Work arrays that are allocated in each iteration.
    Allocations: 4, 80;
    /// Calls that do not change along every loop.
    PartialCalls: 6, 60;
    /// Arrays that each iteration of the outer loops fills and consumes.
    WorkArrays: 12, 50;
    /// A local array that one nest fills, and the next copies.
    Copies: 6, 60;
    /// A local array that one nest fills, and whose neighbouring cells the next reads.
    Stages: 3, 80;
    /// A local array into which one nest packs the values that pass a test, and from which the next takes them.
    Packings: 3, 80;
    /// Long recurrences in a work array of records.
    LineSolves: 3, 80;
    /// The same assignment to each field of a record.
    Fields: 3, 70;
    /// Several sums under one test.
    TestedSums: 3, 70;
    /// `memset` and `memmove`.
    Fills: 7, 40;
    /// Tests of counters.
    IndexTests: 14, 40;
    /// Tests of data.
    DataTests: 22, 50;
    /// Inner loops that are skipped when a factor is zero.
    ZeroSkips: 9, 70;
    /// Tests of sums that wrap on purpose.
    WrappingTests: 4, 60;
    Exits: 5, 30;
    /// Calls of libm, and of a function that is not inlined.
    Library: 10, 35;
    /// Calls of an unknown function, between nests or inside them.
    Calls: 10, 60;
    /// Arrays of bytes and shorts, whose vectors may fill only part of a register.
    NarrowIntegers: 6, 100;
    MixedTypes: 22, 40;
    MixedLayouts: 25, 50;
    ConstantSizes: 10, 60;
}

pub struct Dialect(Vec<bool>);

impl Dialect {
    pub fn random(rng: &mut Rng, wanted: &[Feature]) -> Self {
        let mut dialect = Self(ODDS.iter().map(|&(share, _)| rng.u32(..100) < share).collect());
        for &feature in wanted {
            dialect.0[feature as usize] = true;
        }
        // The second of each pair is what makes the first interesting.
        for (feature, companion, percent) in [
            (Feature::Triangles, Feature::Square, 85),
            (Feature::Triangles, Feature::InPlace, 60),
            (Feature::Triangles, Feature::Semirings, 25),
            (Feature::Repetition, Feature::Neighbours, 60),
            (Feature::Carried, Feature::DataTests, 50),
            (Feature::WorkArrays, Feature::DataBounds, 40),
            (Feature::WorkArrays, Feature::Repetition, 30),
            (Feature::Repetition, Feature::Calls, 20),
            (Feature::Repetition, Feature::Folded, 15),
            (Feature::Allocations, Feature::WorkArrays, 100),
            (Feature::Stages, Feature::Neighbours, 100),
            (Feature::Residuals, Feature::Neighbours, 100),
            (Feature::Headers, Feature::Neighbours, 100),
            (Feature::Followers, Feature::Repetition, 60),
            (Feature::Followers, Feature::Collapsed, 40),
            (Feature::Strips, Feature::PartialCalls, 25),
            (Feature::Strips, Feature::WorkArrays, 25),
            (Feature::Copies, Feature::InPlace, 80),
            (Feature::Copies, Feature::Neighbours, 50),
            (Feature::Exchanges, Feature::Triangles, 80),
            (Feature::Exchanges, Feature::Square, 100),
            (Feature::Pivots, Feature::Square, 70),
            (Feature::NarrowIntegers, Feature::MixedTypes, 70),
            (Feature::NarrowIntegers, Feature::DataTests, 50),
            (Feature::NarrowIntegers, Feature::Transposes, 50),
            (Feature::NarrowIntegers, Feature::ConstantSizes, 40),
        ] {
            dialect.0[companion as usize] |= dialect.has(feature) && rng.u32(..100) < percent;
        }
        dialect
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.0[feature as usize]
    }

    pub fn percent(&self, feature: Feature) -> u32 {
        if self.has(feature) { ODDS[feature as usize].1 } else { 0 }
    }
}
