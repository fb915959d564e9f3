//! What the cost model knows about the machine: what the code may use, and what that costs.

mod families;

use crate::model::Ty;

/// First-level caches are indexed by the offset in the smallest page.
const PAGE_BYTES: i64 = 4096;

#[derive(Clone, PartialEq, Debug)]
pub struct Machine {
    pub pointer_bits: u32,
    /// Zero without vectors.
    pub vector_bits: u32,
    pub registers: i64,
    pub has_fma: bool,
    pub has_heap: bool,
    /// Bytes of data cache that one core can count on, by level. Options may override the family's.
    pub caches: [i64; 3],
    pub family: &'static Family,
}

/// CPUs that share their caches and prices. Times are in cycles.
#[derive(PartialEq, Debug)]
pub struct Family {
    /// LLVM's names for them.
    pub cpus: &'static [&'static str],
    pub caches: [i64; 3],
    /// A wider vector goes through the units in several parts.
    pub unit_bits: u32,
    /// Floating-point operations, and loads, that start in one cycle.
    pub vector_units: f64,
    pub load_units: f64,
    pub add_latency: f64,
    pub multiply_add_latency: f64,
    /// From one division to the next, for a vector of `unit_bits`.
    pub division: f64,
    /// For each lane of a gather.
    pub gathered_lane: f64,
    /// For a store under a mask, without AVX-512.
    pub masked_store: f64,
    /// Bytes a cycle that one core streams from the second and third level, and from memory.
    pub bandwidth: [f64; 3],
    /// Sequential streams that the prefetchers follow at once.
    pub streams: i64,
}

impl Machine {
    /// A 64-bit machine with a heap, and the registers that are usual for its vectors.
    pub fn new(cpu: &str, vector_bits: u32) -> Self {
        let family = Family::of(cpu);
        Self {
            pointer_bits: 64,
            vector_bits,
            registers: if vector_bits > 256 { 32 } else { 16 },
            has_fma: vector_bits > 128,
            has_heap: true,
            caches: family.caches,
            family,
        }
    }

    pub fn with_caches(self, caches: [Option<i64>; 3]) -> Self {
        Self { caches: [0, 1, 2].map(|level| caches[level].unwrap_or(self.caches[level])), ..self }
    }

    /// Addresses that are a multiple of this apart share a set of the first-level cache.
    pub fn way_bytes(&self) -> i64 {
        PAGE_BYTES
    }

    pub fn ways(&self) -> i64 {
        self.caches[0] / self.way_bytes()
    }

    /// AVX-512 has them, whichever width it prefers.
    pub fn has_masks(&self) -> bool {
        self.vector_bits >= 256 && self.registers >= 32
    }

    pub fn lanes(&self, ty: Ty) -> i64 {
        (i64::from(self.vector_bits) / (8 * ty.bytes())).max(1)
    }

    /// How many times a vector goes through a unit.
    pub fn parts(&self, ty: Ty, lanes: i64) -> f64 {
        ((8 * ty.bytes() * lanes) as f64 / f64::from(self.family.unit_bits)).max(1.0)
    }
}

/// The cells that each lane should load at once for a transposition. Half a vector is best: the
/// second half is inserted as it is loaded, which saves a round of shuffles.
pub fn transposed_run(ty: Ty, lanes: i64) -> i64 {
    (lanes / 2).max(16 / ty.bytes()).min(lanes)
}
