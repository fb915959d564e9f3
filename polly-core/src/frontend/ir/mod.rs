//! What can be said about a function's IR without building a model.

pub mod callees;
pub mod cfg;
pub mod descriptors;
pub mod effects;
pub mod folding;
pub mod locals;
pub mod names;
pub mod operations;
pub mod pointers;
pub mod region;
pub mod temporaries;
pub mod threading;
pub mod weights;
