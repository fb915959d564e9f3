//! The statements for the instructions within a block.

use llvm_bridge::{Opcode, Value};
use polly_plan::budget::MOST_STACK_GROWTH;
use polly_plan::math::{Poly, gcd};
use polly_plan::model::{Expr, Op, Place, Purpose, Test, Ty};
use polly_plan::verdict::{Refusal, Stop};

use super::Walker;
use crate::frontend::ir::callees::refusal_of;
use crate::frontend::ir::pointers::root_pointer;
use crate::frontend::ir::{effects, locals, temporaries};
use crate::frontend::operations::{Callee, classify_call, lanes, restores_stack};
use crate::frontend::symbols::Condition;

/// A `memset` or `memcpy` of at most this many words becomes that many statements.
const SHORT_TRANSFER: i64 = 8;

impl Walker<'_> {
    pub(super) fn walk_instruction(&mut self, instruction: Value, place: &Place) -> Result<(), Stop> {
        let host = self.scope.source.host;
        match instruction.opcode() {
            Some(Opcode::LLVMLoad) => self.walk_load(instruction, place),
            Some(Opcode::LLVMStore) => self.walk_store(instruction, place),
            Some(Opcode::LLVMCall)
                if let Ok(callee @ (Callee::Fill | Callee::Copy)) = classify_call(host, instruction) =>
            {
                self.walk_transfer(instruction, callee, place)
            }
            Some(Opcode::LLVMCall) if instruction.callee().is_none() => {
                self.confine_callee(instruction, place)?;
                self.walk_operation(instruction, place)
            }
            Some(Opcode::LLVMCall | Opcode::LLVMAlloca)
                if let Some(uses) = temporaries::uses(host, instruction) =>
            {
                self.output.links.temporaries.push(instruction);
                let (inside, outside): (Vec<_>, Vec<_>) =
                    uses.into_iter().partition(|&user| self.scope.inside(user).is_some());
                let is_freed_later = place.loops.is_empty()
                    && instruction.is(Opcode::LLVMCall)
                    && locals::is_only_freed_after(host, self.scope.cfg, self.scope.region, instruction);
                if inside.iter().any(|user| user.is(Opcode::LLVMPHI))
                    || !(outside.is_empty() || is_freed_later)
                {
                    return Err(Refusal::Allocation.into());
                }
                if is_freed_later {
                    self.freed_later.push(instruction);
                    let releases =
                        outside.into_iter().flat_map(|user| temporaries::releases_through(host, user));
                    self.output.links.later_releases.extend(releases);
                }
                if instruction.is(Opcode::LLVMCall) && temporaries::may_fail(host, instruction) {
                    self.confine_size(instruction, place)?;
                }
                Ok(())
            }
            Some(Opcode::LLVMCall)
                if temporaries::releases_one(host, instruction)
                    && self.scope.inside(instruction.operand(0)).is_none() =>
            {
                Err(Refusal::Allocation.into())
            }
            Some(Opcode::LLVMCall) if instruction.is_lifetime_marker() => {
                let objects = &mut self.output.links.scoped_objects;
                let object =
                    instruction.arguments().pop().map(root_pointer).filter(|own| !objects.contains(own));
                objects.extend(object);
                match object.is_some()
                    && locals::stack_growth(self.scope.source.function, objects) > MOST_STACK_GROWTH
                {
                    true => {
                        Err(Refusal::Unsupported("a large local array that shares its stack".to_owned())
                            .into())
                    }
                    false => Ok(()),
                }
            }
            // It may be left out only with its save: the region itself takes nothing from the stack.
            Some(Opcode::LLVMCall)
                if restores_stack(instruction) && self.scope.inside(instruction.operand(0)).is_none() =>
            {
                Err(Refusal::Allocation.into())
            }
            _ => self.walk_operation(instruction, place),
        }
    }

    /// Has the guard test that an allocation is too small to be meant to fail.
    fn confine_size(&mut self, allocation: Value, place: &Place) -> Result<(), Stop> {
        const MOST_BYTES: i64 = 1 << 30;
        let size = self.symbolizer().signed(allocation.operand(0));
        let size =
            size.filter(|size| !self.symbols.dynamics.has_data(&size.poly)).ok_or(Refusal::Allocation)?;
        let mut needs = size.needs;
        [size.poly.clone(), -size.poly + MOST_BYTES].into_iter().for_each(|margin| needs.add_margin(margin));
        self.prover().assume_needs(&needs, &place.domain)
    }

    /// Has the guard test that a pointer is to one of the functions whose effects are known.
    fn confine_callee(&mut self, call: Value, place: &Place) -> Result<(), Stop> {
        let pointer = self.symbolizer().symbol(call.operand(call.operand_count() - 1));
        let pointer = pointer.filter(|pointer| pointer.poly.as_var().is_some_and(|var| var.is_param()));
        let pointer = pointer.ok_or_else(|| refusal_of(call))?;
        self.prover().assume_needs(&pointer.needs, &place.domain)?;
        let (callee, mut is_known) =
            (self.output.model.exprs.add(Expr::Index(Ty::Pointer, pointer.poly)), None);
        for (function, _) in effects::likely_targets(self.scope.source.host, call) {
            let (target, exprs) =
                (self.output.outside_scalar(function.as_value(), Ty::Pointer), &mut self.output.model.exprs);
            let is_same = exprs.apply(Op::ICmp("eq"), Ty::BOOL, &[callee, target]);
            is_known =
                Some(is_known.map_or(is_same, |other| exprs.apply(Op::Or, Ty::BOOL, &[other, is_same])));
        }
        self.prover().add_check(Test::Holds(is_known.ok_or_else(|| refusal_of(call))?), Purpose::Path);
        Ok(())
    }

    /// The statement for a load of an address or size dies later, unless that is used as data too.
    fn walk_load(&mut self, load: Value, place: &Place) -> Result<(), Stop> {
        let ty = self.type_of(load)?;
        // A flag fills a byte of memory.
        let stored = if ty == Ty::BOOL { Ty::Int(8) } else { ty };
        let address = self.address(load.operand(0), place)?;
        let row = (ty == Ty::Pointer).then(|| self.symbolizer().symbol(load)?.poly.as_var()).flatten();
        let entry = row.and_then(|row| self.symbols.dynamics.row(row)).cloned();
        if let Some((entry, &inner)) = entry.as_ref().zip(place.loops.last()) {
            self.output.model.loops[inner.index()].reloads |= !entry.row.has(inner);
        }
        self.itinerary.row_loads.extend(entry.map(|entry| (entry, place.clone())));
        let mut cases = vec![(address.clone(), place.clone())];
        if let Some((test, addresses)) = self.alternatives(&address, place) {
            let places = [self.under_data(place, test, true)?, self.under_data(place, test, false)?];
            cases = addresses.into_iter().zip(places).collect();
            let inner = place.loops.last().expect("the test is in a loop");
            self.output.model.loops[inner.index()].was_irregular = true;
        }
        for lane in 0..lanes(load) {
            let scalar = self.new_scalar(load, ty);
            for (address, place) in &cases {
                let address = address.clone() + i64::from(lane) * ty.bytes();
                let cell = self.cell(&address, stored, load.alignment(), place)?;
                let value = self.output.model.exprs.load(&cell);
                let value = if stored == ty { value } else { self.output.resized(value, ty) };
                self.emit(load, scalar.clone(), value, place);
            }
            self.temporaries.insert((load, lane), scalar);
        }
        Ok(())
    }

    fn walk_store(&mut self, store: Value, place: &Place) -> Result<(), Stop> {
        let (stored, ty) = (store.operand(0), self.type_of(store.operand(0))?);
        for lane in 0..lanes(stored) {
            let offset = (i64::from(lane) * ty.bytes()).into();
            let target = self.access(store.operand(1), offset, ty, store.alignment(), place)?;
            let value = self.data(stored, lane)?;
            self.emit(store, target, value, place);
        }
        Ok(())
    }

    /// A cheap operation is computed where it is used, which is never where the source would not.
    fn walk_operation(&mut self, instruction: Value, place: &Place) -> Result<(), Stop> {
        let operation = self.output.operation(self.scope.source.host, instruction);
        let Some((op, _)) = operation.filter(|(op, _)| op.is_expensive()) else { return Ok(()) };
        if op.errno().is_some() && !self.scope.source.has_errno {
            return Err(Refusal::Target("a call that sets errno, outside Linux,").into());
        }
        for lane in 0..lanes(instruction) {
            let value = self.computed(instruction, lane)?;
            // A quotient of counters is part of a subscript, and may turn out not to be needed.
            if !matches!(op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem)
                || !self.output.model.exprs.loads(&[value]).is_empty()
            {
                self.define(instruction, lane, value, place);
            }
        }
        Ok(())
    }

    /// `memset` and `memcpy`, as loops over the widest words that their offsets and length allow.
    /// The two ends of a `memcpy` are the same or apart, so the order of its words does not matter.
    /// A `memmove` is one if its ends are in different arrays.
    fn walk_transfer(&mut self, call: Value, callee: Callee, place: &Place) -> Result<(), Stop> {
        let length = self.symbolizer().unsigned(call.operand(2)).ok_or(Refusal::UnknownTripCount)?;
        self.prover().assume_needs(&length.needs, &place.domain)?;
        if call.intrinsic().is_some_and(|name| name == "memmove") {
            let [to, from] =
                [0, 1].map(|end| self.access(call.operand(end), Poly::default(), Ty::Int(8), 1, place));
            if to?.array == from?.array {
                return Err(refusal_of(call).into());
            }
        }
        let fill = (callee == Callee::Fill).then(|| call.operand(1));
        let mut word =
            gcd(if fill.is_some_and(|byte| byte.as_int().is_none()) { 1 } else { 8 }, length.poly.content());
        for (end, pointer) in call.operands().take(if fill.is_some() { 1 } else { 2 }).enumerate() {
            let offset = self.symbolizer().symbol(pointer).map(|symbol| {
                symbol.poly.filter(|monomial, step| {
                    // A source may have a stride in bytes, as in a descriptor.
                    let is_byte_stride = end == 1 && step.abs() == 1 && monomial.len() > 1;
                    !is_byte_stride
                        && !monomial
                            .iter()
                            .any(|&var| self.symbols.dynamics.is_pointer(&self.output.model, var))
                })
            });
            word = gcd(word, offset.map_or(1, |offset| offset.content()));
        }
        let (ty, words, mut place) =
            (Ty::Int(8 * word as u32), length.poly.divide_coefficients(word), place.clone());
        let positions: Vec<Poly> = match words.as_constant() {
            Some(count @ ..=SHORT_TRANSFER) => (0..count).map(Poly::from).collect(),
            _ => {
                let counter = self.output.model.add_loop(format!("i{}", self.output.model.loops.len()));
                let bounds = Condition::All(vec![
                    Condition::AtLeastZero(counter.into()),
                    Condition::AtLeastZero(words - counter - 1),
                ]);
                place.loops.push(counter);
                if !self.prover().narrow(&mut place.domain, &bounds) {
                    return Err(Refusal::UnknownTripCount.into());
                }
                vec![counter.into()]
            }
        };
        for position in positions {
            let value = match fill.map(|byte| (byte, byte.as_int())) {
                Some((_, Some(byte))) => {
                    self.output.model.exprs.add(Expr::Const(ty, i64::from_ne_bytes([byte as u8; 8])))
                }
                Some((byte, None)) => self.data(byte, 0)?,
                None => {
                    let source = self.access(call.operand(1), position.clone() * word, ty, 1, &place)?;
                    let value = self.output.model.exprs.load(&source);
                    let temporary = self.copy_to_scalar(call, value, &place);
                    self.output.model.exprs.load(&temporary)
                }
            };
            let target = self.access(call.operand(0), position * word, ty, 1, &place)?;
            self.emit(call, target, value, &place);
        }
        Ok(())
    }
}
