//! Kernels: the ranges of their blocks, and copies into shared memory.
//!
//! A grid is a box around its instances, and each statement tests whether its thread has one.
//!
//! Invariant: all threads of a block reach the same barriers, since no bound or condition around one
//! mentions a thread.

use super::{Code, Lowerer, Redirection};
use crate::math::{Aff, Bound, Poly, Var};
use crate::model::{Access, ArrayId, Place, Stmt, Storage, Ty};
use crate::plan::{Dimension, Frame, Grid, Loop, Node, Stage, Step};
use crate::verdict::Stop;

#[derive(Clone, Debug)]
pub enum DeviceCode {
    /// On the host. All else here is inside one.
    Launch(Launch),
    Fill(Fill),
    /// Waits for all threads of the block, and for what they have stored in shared memory.
    Barrier,
}

/// In both lists, the last axis varies fastest.
#[derive(Clone, Debug)]
pub struct Launch {
    pub blocks: Vec<BlockAxis>,
    pub threads: Vec<ThreadAxis>,
    pub body: Code,
}

#[derive(Clone, Debug)]
pub struct BlockAxis {
    pub level: Var,
    pub step: i64,
    /// As a loop has them, over what the host knows.
    pub lower: Vec<Vec<Bound>>,
    pub upper: Vec<Vec<Bound>>,
}

/// The level of thread number `t` is `tile + t * members`.
#[derive(Clone, Copy, Debug)]
pub struct ThreadAxis {
    pub level: Var,
    pub tile: Var,
    pub count: i64,
    pub members: i64,
}

/// The threads of a block divide a box among themselves, and run the body once for each point.
#[derive(Clone, Debug)]
pub struct Fill {
    /// The array in shared memory that the body writes.
    pub copy: ArrayId,
    pub ty: Ty,
    pub cells: i64,
    /// Levels, which count from zero, with their extents. The last varies fastest.
    pub axes: [(Var, i64); 2],
    pub body: Code,
}

impl From<DeviceCode> for Code {
    fn from(code: DeviceCode) -> Self {
        Code::Device(Box::new(code))
    }
}

impl Launch {
    pub fn thread_count(&self) -> i64 {
        self.threads.iter().map(|axis| axis.count).product()
    }
}

impl Lowerer {
    pub(super) fn kernel(&mut self, grid: Grid, body: &Node) -> Result<Code, Stop> {
        let (depth, outside) = (self.around.len(), self.known.clone());
        let code = self.launch(grid, body);
        self.around.truncate(depth);
        self.known = outside;
        code
    }

    fn launch(&mut self, grid: Grid, mut node: &Node) -> Result<Code, Stop> {
        let (.., thread_loops, body) = grid.split(node).expect("the checker has seen the grid");
        let (mut blocks, mut conditions) = (Vec::<BlockAxis>::new(), Vec::new());
        while let (true, Node::Within(Frame::Loop(own), inner)) = (blocks.len() < grid.blocks, node) {
            let others: Vec<_> = blocks.iter().map(|axis| axis.level).collect();
            let Some(range) = self.range(own, inner, &others)? else { return Ok(Code::Sequence(Vec::new())) };
            self.known.inequalities.extend(range.limits.into_iter().chain(range.conditions.iter().cloned()));
            conditions.extend(range.conditions);
            let step = if let Step::Tile(size) = &own.step { size.constant } else { 1 };
            blocks.push(BlockAxis { level: own.level, step, lower: range.lower, upper: range.upper });
            self.around.push(own.clone());
            node = inner;
        }
        let mut threads = Vec::new();
        for own in thread_loops {
            let tile = blocks.iter().find(|axis| Some(axis.level) == own.anchor).expect("it has a tile");
            let (members, offset) = (own.step.group().unwrap_or(1), Aff::from(own.level) - tile.level);
            self.known.inequalities.extend([offset.clone(), -offset + (tile.step - members)]);
            threads.push(ThreadAxis {
                level: own.level,
                tile: tile.level,
                count: tile.step / members,
                members,
            });
            self.around.push(own.clone());
        }
        let launch = DeviceCode::Launch(Launch { blocks, threads, body: self.node(body)? }).into();
        Ok(if conditions.is_empty() { launch } else { Code::If(conditions, Box::new(launch)) })
    }

    fn thread_levels(&self) -> Vec<Var> {
        self.around
            .iter()
            .filter(|own| own.is_threaded && own.anchor.is_some())
            .map(|own| own.level)
            .collect()
    }

    /// The levels that the bounds of a loop around this body must not mention.
    pub(super) fn hidden_from(&self, body: &Node) -> Vec<Var> {
        let has_barrier =
            || body.leaves().iter().flat_map(|leaf| &leaf.frames).any(|own| matches!(own, Frame::Stage(_)));
        Some(self.thread_levels()).filter(|levels| !levels.is_empty() && has_barrier()).unwrap_or_default()
    }

    pub(super) fn stage(&mut self, stages: &[Stage], body: &Node) -> Result<Code, Stop> {
        let mut parts = stages.iter().map(|stage| self.fill(stage, body)).collect::<Result<Vec<_>, _>>()?;
        parts.extend([DeviceCode::Barrier.into(), self.node(body)?, DeviceCode::Barrier.into()]);
        Ok(Code::Sequence(parts))
    }

    /// Cells outside the domain become zeros, on which idle members may run along.
    fn fill(&mut self, stage: &Stage, body: &Node) -> Result<Code, Stop> {
        let read = self.model.exprs[stage.value].as_load().expect("the checker has seen a load");
        let (ty, name) = (read.ty, self.model.array(read.array).name.clone());
        let copy = self.model.add_array(Storage::Scratch { padded: true }, format!("{name}_shared"));
        let cell_at = |[along, across]: [Aff; 2]| Access {
            offset: Poly::from(&(along * stage.pitch + across)) * ty.bytes(),
            ..Access::scalar(copy, ty)
        };
        let dimensions = [&stage.along, &stage.across];
        let positions = dimensions.map(|Dimension { index, origin, .. }| index.clone() - origin);
        let loops: [Loop; 2] = dimensions.map(|own| self.copy_loop(&own.index));

        let (register, threads) = (self.new_register(name, ty), self.thread_levels());
        let mut piece = self.extra_piece(body, stage.value, &stage.domain, register.clone(), stage.value);
        piece.bindings.retain(|(level, _)| !threads.contains(level));
        piece.bindings.extend(loops.iter().map(|own| own.level).zip(positions.clone()));
        self.around.extend(loops.iter().cloned());
        let load = self.run(&piece);
        self.around.truncate(self.around.len() - loops.len());
        let store = Stmt {
            place: Place::default(),
            target: cell_at(loops.each_ref().map(|own| own.level.into())),
            value: self.model.exprs.load(&register),
            origin: self.model.stmts[piece.stmt].origin,
        };
        self.redirections.push(Redirection::Value(stage.value, cell_at(positions)));

        let mut axes = [0, 1].map(|axis| (loops[axis].level, dimensions[axis].extent.constant));
        if stage.is_read_along {
            axes.reverse();
        }
        let body = Code::Declare(register, Box::new(Code::Sequence(vec![load?, Code::Run(store)])));
        Ok(DeviceCode::Fill(Fill { copy, ty, cells: stage.along.extent.constant * stage.pitch, axes, body })
            .into())
    }
}
