//! Private scalars and held cells: a register for each member of the groups around the declaration.

use llvm_bridge::{Type, Value};
use polly_plan::math::Poly;
use polly_plan::model::{Access, ArrayId};
use rustc_hash::FxHashMap;

use super::contents::Cells;
use super::members::{Members, OpenGroup, lanes_of};
use super::values::Values;

struct Register {
    groups: Vec<OpenGroup>,
    ty: Type,
    /// Row-major by the groups.
    slots: Vec<Value>,
}

#[derive(Default)]
pub struct Registers(FxHashMap<ArrayId, Register>);

/// One member's part of a register.
pub struct Slot {
    address: Value,
    ty: Type,
    name: Cells,
    /// Of a member that runs alone.
    lane: Option<u32>,
}

impl Registers {
    pub fn declare(&mut self, values: &mut Values, register: &Access, groups: &[OpenGroup]) {
        let (element, lanes) = (values.ir.ty(register.ty), lanes_of(groups));
        let ty = if lanes > 1 { element.vector(lanes) } else { element };
        // The zero also tells LLVM that nothing is carried over from the last time.
        let slots = (0..groups.iter().map(|group| group.count).product())
            .map(|_| values.new_slot(ty.zero()))
            .collect();
        values.contents.forget_array(register.array);
        self.0.insert(register.array, Register { groups: groups.to_vec(), ty, slots });
    }

    pub fn is_vector(&self, array: ArrayId) -> bool {
        self.0.get(&array).is_some_and(|register| register.ty.lanes().is_some())
    }

    /// None for an access to memory.
    pub fn slot(&self, access: &Access, members: &Members) -> Option<Slot> {
        let register = self.0.get(&access.array)?;
        let position = register.groups.iter().fold(0, |position, group| {
            let member = members.value_of(group.member).expect("its group is open");
            position * group.count + member.constant / group.lanes
        });
        let offset = (position * access.ty.bytes()).into();
        let name = Cells { array: access.array, ty: access.ty, row: Poly::default(), offset };
        let lanes = register.groups.iter().find(|group| group.lanes > 1 && members.lanes == 1);
        let lane =
            lanes.and_then(|group| Some((members.value_of(group.member)?.constant % group.lanes) as u32));
        Some(Slot { lane, address: register.slots[position as usize], ty: register.ty, name })
    }
}

impl Slot {
    pub fn load(&self, values: &mut Values) -> Value {
        let whole = self.load_whole(values);
        self.lane.map_or(whole, |lane| values.ir.lane(whole, lane))
    }

    fn load_whole(&self, values: &mut Values) -> Value {
        values.contents.get(&self.name, &[]).unwrap_or_else(|| {
            let value = values.ir.load(self.ty, self.address, 8);
            values.contents.learn(self.name.clone(), &[], value);
            value
        })
    }

    pub fn store(self, values: &mut Values, value: Value, mask: Option<Value>) {
        let value = match self.lane {
            Some(lane) => {
                let whole = self.load_whole(values);
                values.ir.with_lane(whole, lane, value)
            }
            None => self.ty.lanes().map_or(value, |lanes| values.splat(value, lanes)),
        };
        let ir = &values.ir;
        let value = match (self.ty.lanes(), value.ty().lanes(), mask) {
            (Some(_), _, Some(mask)) => ir.select(mask, value, ir.load(self.ty, self.address, 8)),
            // The checker has made sure that only one lane runs.
            (None, Some(lanes), mask) => (0..lanes).fold(self.ty.zero(), |chosen, lane| {
                ir.select(
                    mask.map_or(ir.truth(true), |mask| ir.lane(mask, lane)),
                    ir.lane(value, lane),
                    chosen,
                )
            }),
            _ => value,
        };
        ir.store(value, self.address, 8);
        values.contents.forget_near(&self.name, 1);
        values.contents.learn(self.name, &[], value);
    }
}
