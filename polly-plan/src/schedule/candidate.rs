//! What a strategy proposes: loops for a group, with their predicted cost.

use std::collections::{BTreeMap, BTreeSet};

use super::cost::{Arrangement, Cost};
use super::decision::Decision;
use super::group::Item;
use crate::math::{Term, Var};
use crate::plan::{Frame, Node};

pub struct Candidate {
    pub node: Node,
    /// Outermost first. Those of the innermost loops are in the estimates.
    pub decisions: Vec<Decision>,
    /// By statement, for its fastest piece: the others are edges.
    pub estimates: BTreeMap<usize, Estimate>,
    pub localities: Vec<Locality>,
    /// Tile loops that no dependence crosses backward, in their own direction or in that of the next.
    pub pipelines: Vec<Var>,
    /// Those that have proposed a part of it.
    pub strategies: BTreeSet<&'static str>,
}

/// How a statement is going to run.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// Of one instance.
    pub cost: Cost,
    pub shape: Arrangement,
    pub decisions: Vec<Decision>,
    /// The cost holds only if all of these are at least zero.
    pub pays_when: Vec<Term>,
}

/// A change that saves only traffic to memory.
pub struct Locality {
    pub stmts: Vec<usize>,
    /// At least zero if the statements' arrays are too large for the cache.
    pub excess: Term,
    pub pays_when: Vec<Term>,
}

impl Candidate {
    fn of(node: Node) -> Self {
        let (decisions, estimates, localities, pipelines, strategies) = Default::default();
        Self { node, decisions, estimates, localities, pipelines, strategies }
    }

    /// For items that have all their loops. What is left of their dependences follows the source.
    pub fn straight_line(mut items: Vec<Item>) -> Self {
        items.sort_by_key(|item| item.piece.stmt);
        Self::of(Node::sequence(items.into_iter().map(|item| Node::Run(item.piece)).collect()))
    }

    pub fn sequence(parts: Vec<Candidate>) -> Self {
        let (mut whole, mut nodes) = (Self::of(Node::Sequence(Vec::new())), Vec::new());
        for part in parts {
            nodes.push(part.node);
            whole.decisions.extend(part.decisions);
            whole.localities.extend(part.localities);
            whole.pipelines.extend(part.pipelines);
            whole.strategies.extend(part.strategies);
            for (stmt, new) in part.estimates {
                if whole.estimates.get(&stmt).is_none_or(|old| new.cost.cached < old.cost.cached) {
                    whole.estimates.insert(stmt, new);
                }
            }
        }
        Self { node: Node::sequence(nodes), ..whole }
    }

    /// Leaves the estimates and the remark to the main part, wherever that has the same statements.
    pub fn into_edge_of(mut self, main: &Candidate) -> Self {
        self.estimates.retain(|stmt, _| !main.estimates.contains_key(stmt));
        Self { decisions: Vec::new(), localities: Vec::new(), ..self }
    }

    pub fn within(self, frames: Vec<Frame>) -> Self {
        Self { node: frames.into_iter().rfold(self.node, Node::within), ..self }
    }

    pub fn proposed_by(mut self, strategy: &'static str) -> Self {
        self.strategies.insert(strategy);
        self
    }

    pub fn deciding(mut self, decision: Decision) -> Self {
        self.decisions.insert(0, decision);
        self
    }

    /// Keeps this share of the traffic: the loops around bring the rest into the cache.
    pub fn saving_traffic(mut self, share: f64, locality: Locality) -> Self {
        self.estimates.values_mut().for_each(|estimate| estimate.cost.traffic *= share);
        self.localities.push(locality);
        self
    }
}
