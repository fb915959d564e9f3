//! Walks the region in source order and writes a statement for each store, load, call and phi.

mod accesses;
mod branches;
mod data;
mod instructions;
mod loops;
mod variables;

use branches::Route;
use llvm_bridge::{Opcode, Value};
use polly_plan::model::{Access, ExprId, LARGEST_FACT, Place, Stmt};
use polly_plan::verdict::{Refusal, Stop};
use rustc_hash::FxHashMap;
use variables::{HeldValues, Variables};

use super::cfg::BlockId;
use super::output::Output;
use super::prover::{Assumptions, Prover, WalkPosition};
use super::root_pointer;
use super::scope::Scope;
use super::symbols::{RowPointer, SymbolTable, Symbolizer};

/// How far above the region to look for `__builtin_assume`, in blocks.
const FARTHEST_ASSUMPTION: usize = 32;

/// An expression for each lane of some values.
type LaneValues = FxHashMap<(Value, u32), ExprId>;

/// Where and when the walk met things. In a loop that rotates buffers, that is in the first phase.
#[derive(Default)]
pub struct Itinerary {
    pub places: FxHashMap<BlockId, Place>,
    pub positions: FxHashMap<Value, WalkPosition>,
    /// The entries of tables that the source reads, and where.
    pub row_loads: Vec<(RowPointer, Place)>,
    /// Rows that are used where the source is not sure to have read their entries, each with a load.
    pub doubtful_rows: Vec<(RowPointer, Place)>,
}

struct Walker<'a> {
    scope: &'a Scope<'a>,
    output: &'a mut Output,
    symbols: &'a mut SymbolTable,
    assumptions: &'a mut Assumptions,
    itinerary: Itinerary,
    variables: Variables,
    /// The scalar that holds each lane of a load, call or phi.
    temporaries: FxHashMap<(Value, u32), Access>,
    expressions: LaneValues,
    /// Allocations between the nests. The new loops make none, and hand out null.
    freed_later: Vec<Value>,
    /// The instruction to blame for a refusal.
    current: Option<Value>,
}

/// An edge that has been followed to a block that has not been walked yet.
struct Arrival {
    from: BlockId,
    route: Route,
    contents: HeldValues,
    /// For an edge out of a loop: what it gives the phis that need assigning.
    values: Option<LaneValues>,
}

/// The state of the walk through one loop's body, or through the region's top level.
#[derive(Default)]
struct Traversal {
    header: Option<BlockId>,
    arrivals: FxHashMap<BlockId, Vec<Arrival>>,
    places: FxHashMap<Vec<branches::Path>, Place>,
    /// What the variables hold in the block being walked.
    contents: HeldValues,
    /// What the main exit hands out.
    results: LaneValues,
}

pub fn write_statements<'a>(
    scope: &'a Scope<'a>,
    output: &'a mut Output,
    symbols: &'a mut SymbolTable,
    assumptions: &'a mut Assumptions,
) -> Result<Itinerary, Stop> {
    let headers = scope.region.headers(scope.cfg);
    symbols.counters = headers.map(|header| (header, output.model.add_loop(String::new()))).collect();
    let mut walker = Walker {
        scope,
        output,
        symbols,
        assumptions,
        itinerary: Itinerary::default(),
        variables: Variables::new(scope),
        temporaries: FxHashMap::default(),
        expressions: LaneValues::default(),
        freed_later: Vec::new(),
        current: None,
    };
    walker.learn_assumptions();
    let walked = walker.walk_region();
    walker.assumptions.position = WalkPosition::MAX;
    match (walked, walker.current) {
        (Err(Stop::Refused(refusal, None)), Some(culprit)) => Err(walker.output.refuse_at(culprit, refusal)),
        (walked, _) => walked.map(|()| walker.itinerary),
    }
}

impl Walker<'_> {
    fn symbolizer(&mut self) -> Symbolizer<'_> {
        Symbolizer::new(self.scope, self.output, self.symbols)
    }

    fn prover(&mut self) -> Prover<'_> {
        Prover::new(&mut self.output.model, &self.symbols.dynamics, self.assumptions)
    }

    /// What `__builtin_assume` promises on the way to the region needs no check, provided that
    /// reading the promise needs none either.
    fn learn_assumptions(&mut self) {
        let cfg = self.scope.cfg;
        let above: Vec<_> =
            cfg.dominators(self.scope.region.nests[0]).skip(1).take(FARTHEST_ASSUMPTION).collect();
        for call in
            cfg.instructions(&above).filter(|call| call.intrinsic().is_some_and(|name| name == "assume"))
        {
            let (promise, mut facts) = (self.symbolizer().outcome(call.operand(0), true), Vec::new());
            let mut prover = self.prover();
            if promise.needs.guesses.is_empty()
                && promise.needs.margins.iter().all(|margin| prover.is_proved(&margin.into()))
            {
                prover.convex_part(&promise.condition, &prover.model.system(&[]), &mut facts);
                facts.retain(|fact| !fact.terms().is_empty() && fact.constant.abs() < LARGEST_FACT);
                prover.model.facts.extend(facts);
            }
        }
    }

    fn walk_region(&mut self) -> Result<(), Stop> {
        let Scope { cfg, region, .. } = self.scope;
        let (first, last) = (region.nests[0], region.nests[region.nests.len() - 1]);
        let ends = cfg.entry_and_latch(first).zip(cfg.main_exit(last));
        let ((entry, _), (_, exit)) = ends.ok_or(Refusal::UnknownTripCount)?;
        let mut body = Traversal::default();
        let route = body.start(Place::default());
        body.arrivals.insert(
            first,
            vec![Arrival { from: entry, route, contents: HeldValues::default(), values: None }],
        );
        self.walk_blocks(&region.blocks, cfg.loops[&first].parent, &mut body)?;

        let arrival = body.arrivals.remove(&exit).and_then(|mut arrivals| arrivals.pop());
        let arrival = arrival.filter(|arrival| arrival.route.place == Place::default());
        let values = arrival.and_then(|arrival| arrival.values).ok_or(Refusal::TangledFlow)?;
        let mut results: Vec<_> = cfg.nodes[exit].block.phis().map(|phi| (phi, values[&(phi, 0)])).collect();
        for value in self.scope.values_used_later() {
            let is_null = self.freed_later.contains(&root_pointer(value));
            self.output.links.null_results.extend(is_null.then_some(value));
            let own = if is_null { value.ty().zero() } else { value };
            results.push((value, self.data(own, 0)?));
        }
        for (value, expr) in results {
            if value.ty().lanes().is_some() {
                return Err(Refusal::Unsupported("a vector that is used after the nest".to_owned()).into());
            }
            let result = self.copy_to_scalar(value, expr, &Place::default());
            self.output.model.results.push(result);
            self.output.links.results.push(value);
        }
        Ok(())
    }

    /// Walks those of the blocks that lie directly in `level`, and the loops that do.
    fn walk_blocks(
        &mut self,
        blocks: &[BlockId],
        level: Option<BlockId>,
        body: &mut Traversal,
    ) -> Result<(), Stop> {
        for &id in blocks.iter().filter(|&&id| Some(id) != level) {
            let Some(arrivals) = body.arrivals.remove(&id) else { continue };
            polly_plan::budget::check()?;
            self.current = self.scope.cfg.nodes[id].block.instructions().next();
            let route = self.join(id, &arrivals, body)?;
            for arrival in &arrivals {
                self.assign_phis(id, arrival)?;
            }
            if self.scope.cfg.loops.contains_key(&id) {
                let values = Some(self.walk_loop(id, &route.place)?);
                let (from, exit) = self.scope.cfg.main_exit(id).expect("the loop was counted");
                self.symbols.edge_places.insert((from, exit), route.place.clone());
                if body.header.is_some_and(|header| exit == header || !self.scope.cfg.contains(header, exit))
                {
                    return Err(Refusal::ExitAlwaysTaken.into());
                }
                body.arrivals.entry(exit).or_default().push(Arrival {
                    from,
                    route,
                    contents: HeldValues::default(),
                    values,
                });
            } else {
                body.contents = arrivals[0].contents.clone();
                arrivals.iter().for_each(|arrival| body.contents.keep_common(&arrival.contents));
                self.walk_block(id, &route, body)?;
            }
        }
        // Only a jump backward, into the middle of a cycle, is left over.
        if body.arrivals.keys().any(|id| blocks.contains(id)) {
            Err(Refusal::TangledFlow.into())
        } else {
            Ok(())
        }
    }

    fn walk_block(&mut self, id: BlockId, route: &Route, body: &mut Traversal) -> Result<(), Stop> {
        self.itinerary.places.insert(id, route.place.clone());
        for (phi, lane) in self.phi_lanes(id) {
            let ty = self.type_of(phi)?;
            let variable = self.variable(phi, lane, ty);
            let value = self.output.model.exprs.load(&variable);
            self.define(phi, lane, value, &route.place);
            self.variables.note(&mut body.contents, phi, phi);
        }
        for instruction in self.scope.cfg.nodes[id].block.instructions() {
            self.current = Some(instruction);
            self.walk_instruction(instruction, &route.place)?;
            if instruction.is(Opcode::LLVMBr) {
                self.walk_branch(id, route, body)?;
            }
            let position = self.itinerary.positions.len();
            self.itinerary.positions.entry(instruction).or_insert(position);
            self.assumptions.position = self.itinerary.positions.len();
        }
        Ok(())
    }

    fn emit(&mut self, origin: Value, target: Access, value: ExprId, place: &Place) {
        let origin = self.output.input(origin);
        self.output.model.stmts.push(Stmt { place: place.clone(), target, value, origin });
    }

    fn copy_to_scalar(&mut self, origin: Value, value: ExprId, place: &Place) -> Access {
        let scalar = self.new_scalar(origin, self.output.model.exprs[value].ty());
        self.emit(origin, scalar.clone(), value, place);
        scalar
    }

    fn define(&mut self, instruction: Value, lane: u32, value: ExprId, place: &Place) {
        let scalar = self.copy_to_scalar(instruction, value, place);
        self.temporaries.insert((instruction, lane), scalar);
    }
}
