//! Registers and scratch memory: folded private arrays, packed operands and held cells.

use std::collections::BTreeMap;

use super::conditions::LazyCell;
use super::{Buffer, Code, Lowerer, Redirection};
use crate::machine::transposed_run;
use crate::math::{Aff, Poly, Term, Var, unique};
use crate::model::{Access, ArrayId, Dynamic, Expr, ExprId, Exprs, Op, Place, Stmt, Storage, Ty};
use crate::plan::{Frame, Hold, Layout, Loop, Node, Pack, Piece, Ring, Step};
use crate::verdict::Stop;

const RING_ROW: Var = Var::Dynamic(0);

impl Lowerer {
    fn new_buffer(&mut self, name: String, ty: Ty, cells: Term, padded: bool) -> Access {
        let array = self.model.add_array(Storage::Scratch { padded }, name);
        self.buffers.push(Buffer {
            array,
            bytes: cells.times(ty.bytes()),
            is_per_thread: self.around.iter().any(|own| own.is_threaded),
        });
        Access::scalar(array, ty)
    }

    /// A register for each member of the open groups.
    pub(super) fn new_register(&mut self, name: String, ty: Ty) -> Access {
        Access::scalar(self.model.add_array(Storage::Private, name), ty)
    }

    fn type_of(&self, array: ArrayId) -> Ty {
        self.model
            .stmts
            .iter()
            .find(|stmt| stmt.target.array == array)
            .expect("a private array is written")
            .target
            .ty
    }

    pub(super) fn declare(&mut self, layout: &Layout, body: &Node) -> Result<Code, Stop> {
        let (name, ty) = (self.model.array(layout.array).name.clone(), self.type_of(layout.array));
        if layout.dimensions.is_empty() {
            let register = self.new_register(name, ty);

            self.redirections.push(Redirection::Array(layout.array, register.clone()));
            return Ok(Code::Declare(register, Box::new(self.node(body)?)));
        }
        let own = layout.dimensions.iter().map(|(position, origin, extent)| {
            (Aff::from(Var::Unknown(*position as u32)) - origin, extent.clone())
        });
        let mut dimensions: Vec<_> =
            own.chain(self.members().map(|(member, size)| (member.into(), size.into()))).collect();
        // Rows that are a multiple of 512 bytes long would fall into the same few cache sets.
        if let [_, .., (_, length)] = dimensions.as_mut_slice()
            && length.as_constant().is_some_and(|cells| cells * ty.bytes() % 512 == 0)
        {
            length.constant += 64 / ty.bytes();
        }
        let (index, cells) = flatten(&dimensions);
        let subscripts = dimensions.into_iter().map(|(subscript, _)| Some(subscript)).collect();
        let place =
            Access { offset: index * ty.bytes(), subscripts, ..self.new_buffer(name, ty, cells, false) };
        self.redirections.push(Redirection::Array(layout.array, place));
        self.node(body)
    }

    pub(super) fn ring(&mut self, ring: &Ring, body: &Node) -> Result<Code, Stop> {
        let (name, ty) = (self.model.array(ring.array).name.clone(), self.type_of(ring.array));
        let columns = (1..)
            .zip(&ring.columns)
            .map(|(position, (origin, extent))| (Aff::from(Var::Unknown(position)) - origin, extent.clone()));
        let (index, cells) =
            flatten(&Vec::from_iter([(RING_ROW.into(), ring.rows.into())].into_iter().chain(columns)));
        let place = Access { offset: index * ty.bytes(), ..self.new_buffer(name, ty, cells, false) };
        self.redirections.push(Redirection::Ring(ring.array, place, ring.rows));
        self.node(body)
    }

    /// A piece that runs a statement of our own, in the loops that are open around `body`.
    pub(super) fn extra_piece(
        &mut self,
        body: &Node,
        uses: ExprId,
        domain: &[Aff],
        target: Access,
        value: ExprId,
    ) -> Piece {
        let leaves = body.leaves();
        let is_user = |stmt: &Stmt| {
            self.model.exprs.reachable(&stmt.roots()).contains(&uses)
                || self.model.exprs[uses].as_load().is_some_and(|cell| cell.same_cell(&stmt.target))
        };
        let user = leaves
            .iter()
            .find(|leaf| is_user(&self.model.stmts[leaf.piece.stmt]))
            .expect("a copy has a user")
            .piece;
        let is_open_point = |level: Var| {
            self.around.iter().any(|own| own.level == level && !matches!(own.step, Step::Tile(_)))
        };
        let bindings = user.bindings.iter().filter(|binding| is_open_point(binding.0)).cloned().collect();
        let origin = self.model.stmts[user.stmt].origin;
        self.model.stmts.push(Stmt {
            place: Place { domain: domain.to_vec(), ..Place::default() },
            target,
            value,
            origin,
        });
        Piece { stmt: self.model.stmts.len() - 1, splits: Vec::new(), bindings }
    }

    /// Each cell is loaded and stored over its domain alone, which the checker has shown to be that of its users.
    pub(super) fn hold(&mut self, holds: &[Hold], body: &Node) -> Result<Code, Stop> {
        let (mut registers, mut flags, mut loads, mut stores) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut lazy_cells = Vec::new();
        for Hold { cell, is_written, is_lazy, domain } in holds {
            let name = self.model.array(cell.array).name.clone();
            let register = self.new_register(format!("{name}_held"), cell.ty);
            let [from_memory, from_register] = [cell, &register].map(|access| self.model.exprs.load(access));
            let mut when = Vec::new();
            if *is_lazy && self.survey_passed != Some(true) {
                let (is_loaded, no) =
                    (self.new_register(format!("{name}_is_held"), Ty::BOOL), self.truth(false));
                loads.push(Node::Run(self.extra_piece(body, from_memory, domain, is_loaded.clone(), no)));
                when.push(self.model.exprs.load(&is_loaded));
                self.shared_registers.push(is_loaded.array);
                flags.push(is_loaded.clone());
                lazy_cells.push(LazyCell { cell: cell.clone(), register: register.clone(), is_loaded });
            } else {
                loads.push(Node::Run(self.extra_piece(
                    body,
                    from_memory,
                    domain,
                    register.clone(),
                    from_memory,
                )));
            }
            if *is_written {
                let store = self.extra_piece(body, from_memory, domain, cell.clone(), from_register);
                self.model.stmts[store.stmt].place.when = when;
                stores.push(Node::Run(store));
            }
            registers.push(register);
        }
        let (before, after) = (self.body(&Node::Sequence(loads))?, self.body(&Node::Sequence(stores))?);
        self.redirections.extend(
            holds
                .iter()
                .zip(&registers)
                .map(|(hold, register)| Redirection::Cell(hold.cell.clone(), register.clone())),
        );
        let outer_cells = self.lazy_cells.len();
        self.lazy_cells.extend(lazy_cells);
        let code = Code::Sequence(vec![before, self.node(body)?, after]);

        self.lazy_cells.truncate(outer_cells);
        Ok(registers
            .into_iter()
            .chain(flags)
            .fold(code, |code, register| Code::Declare(register, Box::new(code))))
    }

    /// The copy holds one group after another; within a group, one step of the sums after another.
    /// Groups start from the copy's origin, and it is rounded up to whole ones, so idle members stay inside.
    pub(super) fn pack(&mut self, pack: &Pack, body: &Node) -> Result<Code, Stop> {
        let (ty, size) = (self.model.exprs[pack.value].ty(), pack.group.step.group().expect("a group"));
        let along = pack
            .along
            .iter()
            .map(|dimension| (dimension.index.clone() - &dimension.origin, dimension.extent.clone()));
        let (step, steps) = flatten(&along.collect::<Vec<_>>());
        let panel = pack.along.iter().fold(Poly::from(1), |cells, dimension| cells * &dimension.extent);
        let index = Poly::from(&(Aff::from(pack.group.level) - &pack.across.origin)) * panel
            + step * size
            + pack.group.level.member();
        let width = Term::from(&(pack.across.extent.clone() + (size - 1))).over(size).times(size);
        let name = self
            .model
            .exprs
            .loads(&[pack.value])
            .first()
            .map_or(String::new(), |read| self.model.array(read.array).name.clone());
        let copy = Access {
            offset: index * ty.bytes(),
            ..self.new_buffer(format!("{name}_packed"), ty, steps.times(width), true)
        };

        let mut piece = self.extra_piece(body, pack.value, &pack.domain, copy.clone(), pack.value);
        let mut loops: Vec<_> =
            pack.along.iter().map(|dimension| (self.copy_loop(&dimension.index), &dimension.index)).collect();
        let across = pack.across.index.vars().next().expect("a counter");
        let is_contiguous = self.model.exprs.loads(&[pack.value]).iter().any(|read| {
            read.offset.coefficient(across).as_constant().is_some_and(|step| step != 0 && step.abs() <= 32)
        });
        // Rows that go into lanes are transposed in blocks.
        if let (Step::Lanes { lanes, .. }, Some((innermost, index))) = (&pack.group.step, loops.last_mut()) {
            let is_along_rows = |read: &&Access| {
                index.vars().any(|sum| read.offset.coefficient(sum).as_constant() == Some(read.ty.bytes()))
            };
            if !is_contiguous && self.model.exprs.loads(&[pack.value]).iter().all(is_along_rows) {
                innermost.unroll = transposed_run(ty, *lanes).min(4);
            }
        }
        loops.insert(
            if is_contiguous { loops.len() } else { 0 },
            (Loop { is_threaded: false, ..pack.group.clone() }, &pack.across.index),
        );
        piece.bindings.extend(loops.iter().map(|(own, index)| (own.level, (*index).clone())));
        let (outermost, _) = loops.remove(0);
        let nest = loops.into_iter().rfold(Node::Run(piece), |node, (own, _)| node.within(Frame::Loop(own)));
        let mut fill = self.lower_loop(&outermost, &nest)?;
        let zero = self.model.exprs.add(Expr::Const(ty, 0));
        pad(&mut fill, zero);
        self.redirections.push(Redirection::Value(pack.value, copy));
        Ok(Code::Sequence(vec![fill, self.node(body)?]))
    }

    pub(super) fn copy_loop(&mut self, index: &Aff) -> Loop {
        self.model.levels.push(index.display(&|var| self.model.name(var)));
        Loop { is_parallel: true, ..Loop::new(Var::Level(self.model.levels.len() as u32 - 1), Step::Point) }
    }
}

/// Makes a copy loop clear each partial group first, so that idle members compute on zeros and
/// not on whatever the memory held, which could be slow.
fn pad(code: &mut Code, zero: ExprId) {
    match code {
        Code::If(_, body) | Code::Either { general: body, .. } => pad(body, zero),
        Code::For(own) => pad(&mut own.body, zero),
        Code::Run(stmt) if !stmt.place.domain.is_empty() => {
            *code = Code::Sequence(vec![
                Code::Run(Stmt { place: Place::default(), value: zero, ..stmt.clone() }),
                code.clone(),
            ])
        }
        _ => {}
    }
}

/// The row-major position for some indices and extents, and the number of cells.
fn flatten(dimensions: &[(Aff, Aff)]) -> (Poly, Term) {
    dimensions.iter().fold((Poly::default(), Term::from(1)), |(position, cells), (index, extent)| {
        (position * extent + index, cells.times(extent))
    })
}

pub(super) fn into_ring(exprs: &mut Exprs, stmt: &mut Stmt, array: ArrayId, place: &Access, rows: i64) {
    let own = stmt.accesses(exprs).into_iter().filter(|access| access.array == array);
    let subscripts = unique(own.filter_map(|access| access.subscripts[0].clone()));
    let folded = |row: Aff| {
        let operands = [Expr::Index(Ty::INDEX, (&row).into()), Expr::Const(Ty::INDEX, rows - 1)]
            .map(|own| exprs.add(own));
        (Some(row), exprs.apply(Op::And, Ty::INDEX, &operands))
    };
    let folded: BTreeMap<_, _> = subscripts.into_iter().map(folded).collect();
    stmt.map_accesses(exprs, |access| {
        if access.array != array {
            return access;
        }
        let subscript = |var| {
            if let Var::Unknown(position) = var { access.subscripts[position as usize].clone() } else { None }
        };
        let row = Dynamic {
            var: RING_ROW,
            value: folded[&access.subscripts[0]],
            interior: None,
            cases: Vec::new(),
        };
        Access { dynamics: vec![row], ..place.map_address(&subscript) }
    });
}
