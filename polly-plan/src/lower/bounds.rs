//! Loop bounds, by projecting each piece onto the loops around it.
//!
//! A loop covers the values of all its pieces, and perhaps more. That is safe, since each statement
//! tests whatever part of its domain the loops do not guarantee.

use super::{Code, For, Lowerer};
use crate::math::{Aff, Bound, Bounds, Var, unique};
use crate::plan::{Frame, Loop, Node, Step};
use crate::verdict::{Refusal, Stop};

/// Larger coefficients could overflow.
const LARGEST_COEFFICIENT: i64 = 1 << 18;
/// In statements.
const LONG_BODY: usize = 16;

/// The values of one loop.
pub struct Range {
    pub lower: Vec<Vec<Bound>>,
    pub upper: Vec<Vec<Bound>>,
    /// What holds in each iteration, and what must hold for any to be needed.
    pub limits: Vec<Aff>,
    pub conditions: Vec<Aff>,
}

impl Lowerer {
    pub(super) fn lower_loop(&mut self, own: &Loop, body: &Node) -> Result<Code, Stop> {
        let Some(Range { lower, upper, limits, conditions }) =
            self.range(own, body, &self.hidden_from(body))?
        else {
            return Ok(Code::Sequence(Vec::new()));
        };
        let (mut own, is_anchored) = (own.clone(), own.anchor.is_some());
        let limits = Vec::from_iter(limits.into_iter().map(|limit| in_whole_steps(limit, &own)));
        own.anchor = own.anchor.filter(|&anchor| lower != [[Bound { numerator: anchor.into(), divisor: 1 }]]);
        let outside = self.known.clone();
        self.known.inequalities.extend(conditions.iter().cloned());
        // An anchored loop may start before its lower bounds.
        self.known.inequalities.extend(
            limits.into_iter().filter(|limit| own.anchor.is_none() || limit.coefficient(own.level) < 0),
        );
        self.known.inequalities.extend(own.anchor.map(|anchor| Aff::from(own.level) - anchor));
        own.repeats_last = (own.repeats_last || self.is_long_nest_in_lanes(&own, body))
            && upper.len() == 1
            && !is_anchored
            && !self.lanes_choose_private_cells(&own, body);
        if own.repeats_last {
            let value = Aff::from(own.level) + own.level.member();
            let within = |bound: &Bound| bound.numerator.clone() - value.clone() * bound.divisor;
            self.known.inequalities.extend(upper[0].iter().map(within));
        }
        self.around.push(own.clone());
        let mut code = self.node(body)?;
        let first_value = match &lower[..] {
            [only] if !is_anchored && let [Bound { numerator, divisor: 1 }] = &only[..] => Some(numerator),
            _ => None,
        };
        let test = self.take_common_test(body, &mut code, first_value.filter(|_| upper.len() == 1));
        let is_stream =
            !is_anchored && !own.repeats_last && matches!(own.step, Step::Lanes { .. }) && code.is_straight();
        let is_contiguous = is_stream && self.is_contiguous(&code, own.level.member());
        let has_single_tail = is_stream && !(is_contiguous && own.masks_tail);
        own.unroll = if code.is_straight() && own.step == Step::Point { own.unroll } else { 1 };
        let around = |body| {
            Code::For(Box::new(For {
                own: own.clone(),
                lower: lower.clone(),
                upper: upper.clone(),
                has_single_tail,
                body,
            }))
        };
        let code = match (has_single_tail, own.unroll) {
            // A partial group of rows is no reason to do without the lanes.
            (true, _) if is_contiguous && let Some((usual, full)) = self.with_all_rows(&code) => {
                Code::Either {
                    usual,
                    fast: Box::new(around(self.with_single_tail(full, true))),
                    general: Box::new(around(self.with_single_tail(code, false))),
                }
            }
            (true, _) => around(self.with_single_tail(code, true)),
            (false, 1) => around(self.versioned(code)),
            (false, steps) => around(self.unrolled(code, steps)),
        };
        self.around.pop();
        self.known = outside;

        let code = match test {
            Some((test, entry)) => {
                let general = Box::new(Code::Sequence(Vec::new()));
                let tested = Code::AllPass { tests: vec![test], fast: Box::new(code), general };
                if entry.is_empty() { tested } else { Code::If(entry, Box::new(tested)) }
            }
            None => code,
        };
        Ok(if conditions.is_empty() { code } else { Code::If(conditions, Box::new(code)) })
    }

    /// Whether a second version of each inner body, under masks, would be a great deal of code.
    fn is_long_nest_in_lanes(&self, own: &Loop, body: &Node) -> bool {
        let leaves = body.leaves();
        let is_plain = |frame: &&Frame| match frame {
            Frame::Loop(inner) => inner.step == Step::Point && inner.unroll == 1,
            frame => matches!(frame, Frame::Declare(_) | Frame::Hold(_)),
        };
        matches!(own.step, Step::Lanes { vectors: 1, .. })
            && own.is_parallel
            && own.masks_tail
            && self.members().next().is_none()
            && leaves.len() >= LONG_BODY
            && leaves.iter().any(|leaf| leaf.loops().next().is_some())
            && leaves.iter().all(|leaf| leaf.frames.iter().all(is_plain))
    }

    /// Whether the loop's counter may select among the cells that a lane has to itself. The address would then
    /// not tell a spare lane from the value that it repeats.
    fn lanes_choose_private_cells(&self, own: &Loop, body: &Node) -> bool {
        body.leaves().iter().any(|leaf| {
            let counters =
                Vec::from_iter(leaf.piece.value_at(own.level).vars().filter(|var| !var.is_param()));
            let follows =
                |form: &Aff| form.has(own.level) || counters.iter().any(|&counter| form.has(counter));
            let is_skewed = leaf.loops().any(|inner| follows(leaf.piece.value_at(inner.level)));
            let accesses = self.model.stmts[leaf.piece.stmt].accesses(&self.model.exprs);
            leaf.frames.iter().any(|frame| {
                let Frame::Declare(layout) = frame else { return false };
                accesses.iter().filter(|access| access.array == layout.array).any(|access| {
                    layout.dimensions.iter().any(|(position, origin, _)| {
                        is_skewed
                            || follows(origin)
                            || access.subscripts[*position].as_ref().is_none_or(follows)
                    })
                })
            })
        })
    }

    /// None if the body has no instances. No bound mentions the `hidden` levels.
    pub(super) fn range(&self, own: &Loop, body: &Node, hidden: &[Var]) -> Result<Option<Range>, Stop> {
        let shadows = self.shadows(own, body, hidden)?;
        if shadows.is_empty() {
            return Ok(None);
        }
        let shared = hull(&shadows);
        let (mut limits, conditions): (Vec<_>, Vec<_>) =
            shared.into_iter().partition(|constraint| constraint.has(own.level));
        let mut side = |sign: i64| {
            let lists = shadows.iter().map(|shadow| {
                shadow
                    .iter()
                    .filter(|bound| bound.coefficient(own.level) * sign > 0)
                    .cloned()
                    .collect::<Vec<_>>()
            });
            let lists = unique(lists);
            let alike = |list: &Vec<Aff>| list.iter().map(Aff::terms).eq(lists[0].iter().map(Aff::terms));
            let holds_for_all = |list: &&Vec<Aff>| {
                !list.is_empty()
                    && shadows.iter().all(|shadow| self.known.clone().and_all(shadow).implies_all(list))
            };
            let lists = if lists.iter().all(alike) {
                vec![hull(&lists)]
            } else if let Some(widest) = lists.iter().find(holds_for_all) {
                limits = unique(limits.iter().chain(widest).cloned());
                vec![widest.clone()]
            } else {
                lists
            };
            let bounds = lists
                .iter()
                .map(|list| Bounds::of(own.level, list))
                .map(|bounds| [bounds.lower, bounds.upper].concat());
            bounds.map(|list| Some(list).filter(|list| !list.is_empty())).collect::<Option<Vec<Vec<Bound>>>>()
        };
        let (lower, upper) = side(1).zip(side(-1)).ok_or(Refusal::UnknownTripCount)?;
        Ok(Some(Range { lower, upper, limits, conditions }))
    }

    /// For each piece that has any instances, constraints on this level and the ones around it.
    fn shadows(&self, own: &Loop, body: &Node, hidden: &[Var]) -> Result<Vec<Vec<Aff>>, Stop> {
        let mut systems = Vec::new();
        for leaf in body.leaves() {
            let solved = self.solve(leaf.piece, self.around.iter().chain([own]).chain(leaf.loops()))?;
            let is_open = |member: Var| self.members().any(|open| open.0 == member);
            let is_tile = matches!(own.step, Step::Tile(_));
            // A tile loop runs over the values, whatever the tile's own start is.
            let rename = |var: Var| match var {
                Var::Member(_) if !is_open(var) => Some(Aff::default()),
                _ => (is_tile && var == own.level).then(|| Var::Unknown(0).into()),
            };
            let mut constraints: Vec<_> =
                solved.constraints.iter().map(|constraint| constraint.map(&rename)).collect();
            if is_tile {
                let gap = solved.translate(leaf.piece.value_at(own.level)).map(&rename) - own.level;
                constraints.extend([gap.clone(), -gap]);
            }
            systems.push(constraints);
        }
        let is_outside = |var: Var| {
            let is_open = self.around.iter().any(|outer| outer.level == var);
            var.is_param() || var == own.level || (is_open && !hidden.contains(&var))
        };
        let project = |constraints: &Vec<Aff>| {
            let mut shadow =
                self.with_members(self.known.clone()).and_all(constraints).project(is_outside)?;
            shadow.retain(|bound| {
                bound.terms().iter().all(|term| term.1.abs() <= LARGEST_COEFFICIENT)
                    && !self.known.inequalities.contains(bound)
            });
            // Conditions are judged first and on their own, so that no bound is dropped in their favour.
            let (limits, conditions): (Vec<_>, Vec<_>) =
                shadow.into_iter().partition(|bound| bound.has(own.level));
            let limits = self.known.essential(&limits);
            Some(unique(self.known.clone().and_all(&limits).essential(&conditions).into_iter().chain(limits)))
        };
        Ok(unique(unique(systems).iter().filter_map(project)))
    }
}

/// An anchored loop is a whole number of groups from its anchor, so a limit on that distance rounds down.
fn in_whole_steps(mut limit: Aff, own: &Loop) -> Aff {
    if let Some((anchor, group)) = own.anchor.zip(own.step.group())
        && limit.terms() == (Aff::from(anchor) - own.level).terms()
    {
        limit.constant -= limit.constant.rem_euclid(group);
    }
    limit
}

/// The constraints that all the lists have, each with its weakest constant.
fn hull(lists: &[Vec<Aff>]) -> Vec<Aff> {
    let weakest = |constraint: &Aff| {
        let constants = lists.iter().map(|list| {
            list.iter().find(|other| other.terms() == constraint.terms()).map(|other| other.constant)
        });
        let constant = constants.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        Some(constraint.clone() + (constant - constraint.constant))
    };
    lists[0].iter().filter_map(weakest).collect()
}
