//! Wrong plans, each beside a legal twin that differs only in the point at issue.

use super::{Fault, verify};
use crate::math::{Aff, Term, Var};
use crate::model::{Access, ArrayId, ExprId, InputId, Model, Op, ParamDef, Place, Stmt, Storage, Ty};
use crate::plan::{
    Dimension, Frame, Grid, Hold, Layout, Loop, Node, Pack, Piece, Plan, Ring, Stage, Step, Survey,
};

const N: Var = Var::Param(0);
const I: Var = Var::Counter(0);
const J: Var = Var::Counter(1);
const A: ArrayId = ArrayId(0);
const B: ArrayId = ArrayId(1);
const PRIVATE: ArrayId = ArrayId(2);
const LANES: Step = Step::Lanes { lanes: 4, vectors: 1 };

const BROKEN: &str = "is broken";

fn plus(var: Var, offset: i64) -> Aff {
    Aff::from(var) + offset
}

fn cell(array: ArrayId, subscripts: &[(Var, i64)]) -> Access {
    let subscripts = subscripts.iter().map(|&(var, offset)| Some(plus(var, offset))).collect();
    Access { subscripts, ..Access::scalar(array, Ty::Double) }
}

fn at(array: ArrayId, di: i64, dj: i64) -> Access {
    cell(array, &[(I, di), (J, dj)])
}

/// `for i in 0..n, j in 0..n`, around a statement `target = read op read` for each entry.
fn nest_of(op: Op, stmts: &[(Access, [Access; 2])]) -> Model {
    let mut model = Model::default();
    model.param(ParamDef::Distance(N, N), Ty::INDEX);
    let loops = ["i", "j"].map(|name| model.add_loop(name.to_owned())).to_vec();
    for (storage, name) in [(Storage::Memory(N), "A"), (Storage::Memory(N), "B"), (Storage::Private, "t")] {
        model.add_array(storage, name.to_owned());
    }
    let domain = vec![I.into(), plus(N, -1) - I, J.into(), plus(N, -1) - J];
    let place = Place { loops, domain, when: Vec::new() };
    for (target, reads) in stmts {
        let operands = reads.each_ref().map(|read| model.exprs.load(read));
        let value = model.exprs.apply(op, target.ty, &operands);
        model.stmts.push(Stmt { place: place.clone(), target: target.clone(), value, origin: InputId(0) });
    }
    model
}

/// Statements `target = read * read`.
fn nest(stmts: &[(Access, Access)]) -> Model {
    let squares = stmts.iter().map(|(target, read)| (target.clone(), [read.clone(), read.clone()]));
    nest_of(Op::FMul, &squares.collect::<Vec<_>>())
}

/// A nest whose one dependence has this distance.
fn recurrence(di: i64, dj: i64) -> Model {
    nest(&[(at(A, 0, 0), at(A, -di, -dj))])
}

fn run(stmt: usize) -> Node {
    Node::Run(Piece::whole(stmt))
}

fn run_where(stmt: usize, split: Aff) -> Node {
    Node::Run(Piece { splits: vec![split], ..Piece::whole(stmt) })
}

fn level(index: u32, step: Step) -> Loop {
    Loop::new(Var::Level(index), step)
}

fn point(index: u32) -> Loop {
    level(index, Step::Point)
}

fn tile(index: u32) -> Loop {
    level(index, Step::Tile(8.into()))
}

impl Node {
    /// Puts a loop around the node.
    fn over(mut self, value: impl Into<Aff>, own: Loop) -> Node {
        self.bind(own.level, &value.into());
        self.within(Frame::Loop(own))
    }

    fn bind(&mut self, level: Var, value: &Aff) {
        match self {
            Node::Run(piece) => piece.bindings.insert(0, (level, value.clone())),
            Node::Sequence(nodes) => nodes.iter_mut().for_each(|node| node.bind(level, value)),
            Node::Within(_, body) => body.bind(level, value),
        }
    }

    fn in_source_order(self) -> Node {
        self.over(J, point(1)).over(I, point(0))
    }
}

fn fault(model: &Model, root: Node) -> Option<String> {
    match verify(&isl::Ctx::new(u64::MAX), model, Plan::new(root, Vec::new())) {
        Ok(_) => None,
        Err(Fault::Wrong(what)) => Some(what),
        Err(Fault::Isl(error)) => panic!("{error}"),
    }
}

#[track_caller]
fn accepts(model: &Model, root: Node) {
    assert_eq!(fault(model, root), None);
}

#[track_caller]
fn rejects(model: &Model, root: Node, reason: &str) {
    let fault = fault(model, root).expect("a wrong plan was accepted");
    assert!(fault.contains(reason), "rejected for another reason: {fault}");
}

#[test]
fn a_reversed_loop() {
    let reversed = || run(0).over(-Aff::from(J), point(1)).over(I, point(0));
    accepts(&recurrence(1, 0), reversed());
    rejects(&recurrence(0, 1), reversed(), BROKEN);
    // The read comes before the write.
    rejects(&recurrence(0, -1), reversed(), BROKEN);
}

#[test]
fn writes_to_one_cell_keep_their_order() {
    let model = nest(&[(cell(A, &[(I, 0)]), at(B, 0, 0))]);
    accepts(&model, run(0).over(J, point(1)).over(-Aff::from(I), point(0)));
    rejects(&model, run(0).over(-Aff::from(J), point(1)).over(I, point(0)), BROKEN);
}

#[test]
fn an_interchange() {
    let interchanged = || run(0).over(I, point(1)).over(J, point(0));
    accepts(&recurrence(1, 1), interchanged());
    rejects(&recurrence(1, -1), interchanged(), BROKEN);
}

#[test]
fn swapped_statements() {
    let model = nest(&[(at(A, 0, 0), at(B, 0, 0)), (at(B, 0, 0), at(A, 0, 0))]);
    accepts(&model, Node::Sequence(vec![run(0), run(1)]).in_source_order());
    rejects(&model, Node::Sequence(vec![run(1), run(0)]).in_source_order(), BROKEN);
}

#[test]
fn a_distribution() {
    let model = |dj| nest(&[(at(A, 0, 0), at(B, 0, dj)), (at(B, 0, 0), at(A, 0, 0))]);
    let apart = || Node::Sequence(vec![run(0).over(J, point(1)), run(1).over(J, point(2))]).over(I, point(0));
    accepts(&model(1), apart());
    rejects(&model(-1), apart(), BROKEN);
}

#[test]
fn lanes_on_a_loop_that_carries_a_dependence() {
    let grouped = |step| run(0).over(J, level(1, step)).over(I, point(0));
    accepts(&recurrence(1, 0), grouped(LANES));
    rejects(&recurrence(0, 1), grouped(LANES), BROKEN);
    accepts(&recurrence(0, 4), grouped(LANES));
    rejects(&recurrence(0, 3), grouped(LANES), BROKEN);
    rejects(&recurrence(0, 4), grouped(Step::Lanes { lanes: 4, vectors: 2 }), BROKEN);
}

#[test]
fn rows_that_run_together() {
    let jammed = || run(0).over(J, point(1)).over(I, level(0, Step::Rows(4)));
    accepts(&recurrence(1, 0), jammed());
    rejects(&recurrence(1, -1), jammed(), BROKEN);
    accepts(&recurrence(4, -1), jammed());
}

#[test]
fn rows_around_lanes() {
    let block = || run(0).over(J, level(1, LANES)).over(I, level(0, Step::Rows(4)));
    accepts(&recurrence(1, 0), block());
    rejects(&recurrence(1, -1), block(), BROKEN);
    rejects(&recurrence(0, 1), block(), BROKEN);
}

#[test]
fn a_tile_needs_forward_dependences() {
    let tiled = |column: Aff| run(0).in_source_order().over(column, tile(3)).over(I, tile(2));
    accepts(&recurrence(1, 1), tiled(J.into()));
    rejects(&recurrence(1, -1), tiled(J.into()), BROKEN);
    accepts(&recurrence(1, -1), tiled(Aff::from(J) + I));
    rejects(&recurrence(1, -2), tiled(Aff::from(J) + I), BROKEN);
}

#[test]
fn threads_on_a_loop_that_carries_a_dependence() {
    let threaded = |own| Loop { is_parallel: true, is_threaded: true, ..own };
    let outer = || run(0).over(J, point(1)).over(I, threaded(point(0)));
    accepts(&recurrence(0, 1), outer());
    rejects(&recurrence(1, 0), outer(), BROKEN);
    accepts(&recurrence(1, 0), run(0).over(J, threaded(point(1))).over(I, point(0)));
    let tiles = || run(0).in_source_order().over(I, threaded(tile(2)));
    accepts(&recurrence(0, 1), tiles());
    rejects(&recurrence(1, 0), tiles(), BROKEN);
}

#[test]
fn a_pipeline_of_threads_needs_forward_dependences() {
    let rows = |own| run(0).over(J, point(1)).over(J, tile(2)).over(I, own);
    let paced = || Loop { is_threaded: true, ..point(0) };
    accepts(&recurrence(1, 0), rows(paced()));
    accepts(&recurrence(1, -1), rows(point(0)));
    rejects(&recurrence(1, -1), rows(paced()), BROKEN);
    // Without a loop over tiles, nothing sets the pace.
    rejects(&recurrence(1, 0), run(0).over(J, point(1)).over(I, paced()), BROKEN);
}

#[test]
fn a_quotient_with_two_values() {
    let mut model = nest(&[(at(A, 0, 0), at(B, 0, 0))]);
    let half = model.add_loop("half".to_owned());
    let remainder_up_to = |most: i64| {
        let remainder = Aff::from(J) - Aff::from(half) * 2;
        let piece = Piece { splits: vec![remainder.clone(), -remainder + most], ..Piece::whole(0) };
        Node::Run(piece).in_source_order().over(half, point(2))
    };
    accepts(&model, remainder_up_to(1));
    rejects(&model, remainder_up_to(2), "runs twice");
    rejects(&model, remainder_up_to(0), "never runs");
}

#[test]
fn only_a_reduction_may_be_reordered_and_never_in_lanes_or_threads() {
    let sum = |op, ty| {
        let total = Access { ty, ..cell(A, &[(I, 0)]) };
        nest_of(op, &[(total.clone(), [total, Access { ty, ..at(B, 0, 0) }])])
    };
    let inner = |value: Aff, own| run(0).over(value, own).over(I, point(0));
    let integers = sum(Op::Add, Ty::Int(64));
    accepts(&integers, inner(-Aff::from(J), point(1)));
    rejects(&sum(Op::FAdd, Ty::Double), inner(-Aff::from(J), point(1)), BROKEN);
    rejects(&integers, inner(J.into(), level(1, LANES)), BROKEN);
    rejects(&integers, inner(J.into(), Loop { is_threaded: true, ..point(1) }), BROKEN);
}

#[test]
fn wide_accesses_conflict_where_they_overlap() {
    let model = |width| nest(&[(at(A, 0, 0), Access { width, ..at(A, 0, -5) })]);
    let lanes = || run(0).over(J, level(1, LANES)).over(I, point(0));
    accepts(&model(2), lanes());
    rejects(&model(3), lanes(), BROKEN);
}

#[test]
fn a_missing_or_doubled_instance() {
    let model = nest(&[(at(A, 0, 0), at(B, 0, 0))]);
    let halves = |second_from: i64| {
        let (left, right) = (run_where(0, Aff::from(I) - J - 1), run_where(0, plus(J, -second_from) - I));
        Node::Sequence(vec![left.over(J, point(1)), right.over(J, point(2))]).over(I, point(0))
    };
    accepts(&model, halves(0));
    rejects(&model, halves(1), "never runs");
    rejects(&model, halves(-1), "runs twice");
}

#[test]
fn a_missing_or_doubled_statement() {
    let model = nest(&[(at(A, 0, 0), at(A, 0, 0)), (at(B, 0, 0), at(B, 0, 0))]);
    let body =
        |stmts: &[usize]| Node::Sequence(stmts.iter().map(|&stmt| run(stmt)).collect()).in_source_order();
    accepts(&model, body(&[1, 0]));
    rejects(&model, body(&[0]), "never runs");
    rejects(&model, body(&[0, 1, 1]), "runs twice");
}

#[test]
fn an_instance_missing_at_the_edge_of_a_tile() {
    let model = nest(&[(at(A, 0, 0), at(B, 0, 0))]);
    let up_to = |last| run_where(0, plus(Var::Level(2), last) - J).in_source_order().over(J, tile(2));
    accepts(&model, up_to(7));
    rejects(&model, up_to(6), "never runs");
}

/// `for j_tile: pack; for j in lanes, i: ...`, with a copy of `value` that has this many rows.
fn packed(value: ExprId, domain: &[Aff], rows: Aff) -> Node {
    let (start, group) = (Var::Level(2), Loop { anchor: Some(Var::Level(2)), ..level(1, LANES) });
    let pack = Pack {
        value,
        domain: [domain, &[Aff::from(J) - start, plus(start, 7) - J]].concat(),
        across: Dimension { index: J.into(), origin: start.into(), extent: 8.into() },
        group: group.clone(),
        along: vec![Dimension { index: I.into(), origin: 0.into(), extent: rows }],
    };
    run(0).over(I, point(0)).over(J, group).within(Frame::Pack(pack)).over(J, tile(2))
}

#[test]
fn a_stale_copy() {
    let plan = |read: Access| {
        let mut model = nest(&[(at(A, 0, 0), read.clone())]);
        let root = packed(model.exprs.load(&read), &model.stmts[0].place.domain, N.into());
        (model, root)
    };
    let (model, root) = plan(at(B, -1, 0));
    accepts(&model, root);
    let (model, root) = plan(at(A, -1, 0));
    rejects(&model, root, "goes stale");
}

#[test]
fn a_copy_of_the_wrong_size() {
    let mut model = nest(&[(at(A, 0, 0), at(B, 0, 0))]);
    let (value, domain) = (model.exprs.load(&at(B, 0, 0)), model.stmts[0].place.domain.clone());
    accepts(&model, packed(value, &domain, N.into()));
    rejects(&model, packed(value, &domain, plus(N, -1)), "leaves its scratch");
    for error in [-1, 1] {
        let mut domain = domain.clone();
        domain[1].constant += error;
        rejects(&model, packed(value, &domain, N.into()), "covers other cells");
    }
}

#[test]
fn a_survey_makes_the_tests_of_its_body() {
    let tested = |cell: Access| {
        let mut model = nest(&[(at(A, 0, 0), at(B, 0, 0))]);
        let factor = model.exprs.load(&cell);
        model.stmts[0].place.when = vec![model.exprs.apply(Op::FCmp("ord"), Ty::BOOL, &[factor, factor])];
        model
    };
    let surveyed = |model: &Model, counters: &[Var], last_row: i64| {
        let mut domain = model.stmts[0].place.domain.clone();
        domain[1] = plus(N, last_row) - I;
        let survey = Survey { test: model.stmts[0].place.when[0], counters: counters.to_vec(), domain };
        run(0).in_source_order().within(Frame::Survey(survey))
    };
    let (mut model, changing) = (tested(at(B, -1, 0)), tested(at(A, -1, 0)));
    accepts(&model, surveyed(&model, &[I, J], -1));
    rejects(&model, surveyed(&model, &[I], -1), "leaves out a counter");
    rejects(&model, surveyed(&model, &[I, J], -2), "other cells");
    rejects(&model, surveyed(&model, &[I, J], 0), "other cells");
    rejects(&changing, surveyed(&changing, &[I, J], -1), "stale");

    let (value, domain) = (model.exprs.load(&at(B, 0, 0)), model.stmts[0].place.domain.clone());
    let survey = Survey { test: model.stmts[0].place.when[0], counters: vec![I, J], domain: domain.clone() };
    accepts(&model, packed(value, &domain, N.into()).within(Frame::Survey(survey)));
    rejects(&model, packed(value, &domain, N.into()), "does not match");
}

/// `t[i][j] = B[i][j]; A[i][j] = t[i][j - back]`, where `t` is private.
fn through_private(back: i64) -> Model {
    nest(&[(at(PRIVATE, 0, 0), at(B, 0, 0)), (at(A, 0, 0), at(PRIVATE, 0, -back))])
}

fn declare(dimensions: Vec<(usize, Aff, Aff)>) -> Frame {
    Frame::Declare(Layout { array: PRIVATE, dimensions })
}

#[test]
fn a_layout_that_is_too_small() {
    let mut model = through_private(0);
    let row = |dimensions| {
        let loops = Node::Sequence(vec![run(0).over(J, point(1)), run(1).over(J, point(2))]);
        loops.within(declare(dimensions)).over(I, point(0))
    };
    accepts(&model, row(vec![(1, 0.into(), N.into())]));
    rejects(&model, row(vec![(1, 0.into(), plus(N, -1))]), "leaves its scratch");
    rejects(&model, row(vec![(1, 1.into(), N.into())]), "leaves its scratch");
    rejects(&model, row(Vec::new()), "share a place");

    let [larger, smaller] = [Term::max([N.into(), 8.into()]), Term::min([N.into(), 8.into()])]
        .map(|extent| model.name_formula(extent));
    accepts(&model, row(vec![(1, 0.into(), larger)]));
    rejects(&model, row(vec![(1, 0.into(), smaller)]), "leaves its scratch");
}

#[test]
fn a_value_that_outlives_its_declaration() {
    let (body, row) =
        (|| Node::Sequence(vec![run(0), run(1)]), || declare(vec![(1, (-1).into(), plus(N, 1))]));
    accepts(&through_private(1), body().over(J, point(1)).within(row()).over(I, point(0)));
    accepts(&through_private(0), body().within(row()).in_source_order());
    rejects(&through_private(1), body().within(row()).in_source_order(), BROKEN);
}

#[test]
fn a_cell_held_in_a_register() {
    let (total, moving) = (cell(A, &[(I, 0)]), cell(A, &[(J, 0)]));
    let sum = |target: &Access, term| nest_of(Op::FAdd, &[(target.clone(), [target.clone(), term])]);
    let held = |cell: &Access, is_written| {
        let hold =
            Hold { cell: cell.clone(), is_written, is_lazy: false, domain: vec![I.into(), plus(N, -1) - I] };
        run(0).over(J, point(1)).within(Frame::Hold(vec![hold])).over(I, point(0))
    };
    accepts(&sum(&total, at(B, 0, 0)), held(&total, true));
    rejects(&sum(&total, at(B, 0, 0)), held(&total, false), "is lost");
    rejects(&sum(&total, moving.clone()), held(&total, true), "also used in memory");
    rejects(&sum(&moving, at(B, 0, 0)), held(&moving, true), "moves");
}

/// A kernel with the values of `counter` in blocks of eight threads.
fn kernel(body: Node, counter: Var, threads: Step) -> Node {
    let spread = |own: Loop| Loop { is_parallel: true, is_threaded: true, ..own };
    let threads = Loop { anchor: Some(Var::Level(4)), ..spread(level(5, threads)) };
    body.over(counter, threads)
        .over(counter, spread(tile(4)))
        .within(Frame::Kernel(Grid { blocks: 1, threads: 1 }))
}

#[test]
fn threads_of_a_kernel_are_independent() {
    let rows_on_host = || kernel(run(0), J, Step::Point).over(I, point(0));
    accepts(&recurrence(1, 1), rows_on_host());
    rejects(&recurrence(0, 1), rows_on_host(), BROKEN);
    // Only a new launch waits for the other threads.
    let rows_in_threads = || kernel(run(0).over(I, point(0)), J, Step::Point);
    accepts(&recurrence(1, 0), rows_in_threads());
    rejects(&recurrence(1, 1), rows_in_threads(), BROKEN);
}

#[test]
fn a_kernel_has_the_form_of_a_grid() {
    let model = nest(&[(at(A, 0, 0), at(A, 0, 0)), (at(B, 0, 0), at(B, 0, 0))]);
    let first = |members| kernel(run(0), J, Step::Rows(members));
    let both = |first, second| Node::Sequence(vec![first, second]).over(I, point(0));
    accepts(&model, both(first(4), kernel(run(1), J, Step::Point)));
    rejects(&model, both(first(3), kernel(run(1), J, Step::Point)), "do not fill");
    rejects(&model, both(first(4), run(1).over(J, point(1))), "on the host");
}

#[test]
fn a_shared_copy_is_current_and_exact() {
    let staged = |model: &Model, extent: i64, last_row: Aff| {
        let value = model.exprs.load_ids(&[model.stmts[0].value])[0];
        let dimension = |counter: Var, tile| Dimension {
            index: counter.into(),
            origin: Var::Level(tile).into(),
            extent: extent.into(),
        };
        let (along, across) = (dimension(J, 1), dimension(I, 4));
        let domain = vec![I.into(), last_row - I, J.into(), plus(N, -1) - J];
        let stage = Stage { value, domain, along, across, pitch: 9, is_read_along: true };
        kernel(run(0).over(J, point(2)).within(Frame::Stage(vec![stage])).over(J, tile(1)), I, Step::Point)
    };
    let model = nest(&[(at(A, 0, 0), at(B, 0, -1))]);
    accepts(&model, staged(&model, 8, plus(N, -1)));
    rejects(&model, staged(&model, 7, plus(N, -1)), "leaves its scratch");
    rejects(&model, staged(&model, 8, plus(N, -2)), "other cells");
    rejects(&model, staged(&model, 8, plus(N, 0)), "other cells");
    rejects(&recurrence(0, 1), staged(&recurrence(0, 1), 8, plus(N, -1)), "stale");
}

#[test]
fn a_ring_holds_all_the_rows_of_a_tile() {
    let mut model = nest(&[(at(A, 0, 0), at(B, 0, 0)), (at(B, 0, 0), at(A, -1, 0))]);
    let in_ring = |origin, rows| {
        let ring = Ring { array: A, origin, rows, columns: vec![(0.into(), N.into())] };
        Node::Sequence(vec![run(0), run(1)]).in_source_order().over(I, tile(2)).within(Frame::Ring(ring))
    };
    rejects(&model, in_ring(-1, 16), "would lose values");
    model.array_mut(A).fresh_within = Some(0);
    accepts(&model, in_ring(-1, 16));
    rejects(&model, in_ring(-1, 8), "leaves its scratch memory");
    rejects(&model, in_ring(0, 16), "leaves its scratch memory");
}
