//! Writes programs as one C file for the driver in tests/fuzz.

mod expressions;
mod kernel;
mod memory;

use self::kernel::Writer;
use self::memory::Memory;
use super::program::{Element, Program};

/// For each block of a run's memory, the bytes that the kernel touches.
pub type Footprint = Vec<(i64, i64)>;

/// The positions of a program's valid runs, with their footprints. The others still count for its layout, which
/// must be the one that was traced.
pub type ValidRuns = Vec<(usize, Footprint)>;

/// Kernels that report each access, to find out whether a run is valid and what it touches.
pub fn traced(programs: &[Program]) -> String {
    file("trace.h", programs.iter().map(|program| (program, None)))
}

/// Kernels as a user would write them, with their valid runs.
pub fn plain(programs: &[(&Program, ValidRuns)]) -> String {
    file("driver.h", programs.iter().map(|(program, valid)| (*program, Some(valid))))
}

fn file<'a>(header: &str, programs: impl Iterator<Item = (&'a Program, Option<&'a ValidRuns>)>) -> String {
    let (mut kernels, mut tables, mut list) = (String::new(), String::new(), Vec::new());
    for (number, (program, valid)) in programs.enumerate() {
        let memory = Memory::new(program);
        let writer = Writer { program, memory: &memory, number, is_traced: valid.is_none() };
        kernels += &writer.kernel();
        tables += &(writer.caller() + &memory.runs(number, valid));
        list.push(format!("{{call{number}, runs{number}, {}}}", valid.map_or(program.runs.len(), Vec::len)));
    }
    format!("#include \"{header}\"\n{kernels}{tables}\nPROGRAMS({})\n", list.join(", "))
}

fn join(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn array_name(id: usize) -> String {
    let letter = char::from(b'A' + (id % 26) as u8);
    if id < 26 { letter.into() } else { format!("{letter}{}", id / 26) }
}

fn storage_type(element: Element) -> &'static str {
    match element {
        Element::F64 => "double",
        Element::F32 => "float",
        Element::I64 => "int64_t",
        Element::I32 => "int32_t",
        Element::I16 => "int16_t",
        Element::I8 => "int8_t",
        Element::U8 => "uint8_t",
    }
}
