//! Where each array lives on the device, and in which pieces its cells are moved.

use polly_plan::lower::Program;
use polly_plan::math::{Poly, Term, gcd, unique};
use polly_plan::model::{Access, Anchor, ArrayId, InputId, Model, Op, Span, Stmt, Storage, Ty};
use polly_plan::schedule::device::Spans;

pub struct Buffers {
    pub all: Vec<Buffer>,
    /// Scalars that outlive a kernel. They share the last buffer, a word each, with a flag for `errno`.
    cells: Vec<ArrayId>,
    /// One of the roots that may have to set `errno`, and its type.
    pub checked_root: Option<(InputId, Ty)>,
}

pub enum Home {
    Buffer(usize),
    Cell(usize),
}

pub enum Content {
    Memory(ArrayId, Span),
    /// With its bytes.
    Scratch(ArrayId, Term),
    Cells,
}

pub struct Buffer {
    pub content: Content,
    /// Whether its offsets do not show that its cells are aligned. It is then placed so that they are as
    /// aligned on the device as on the host.
    pub follows_host: bool,
    /// If it is written, and seen as several types: the one in which all of it is moved. C would
    /// otherwise let the driver's compiler take different types for different cells.
    common: Option<Ty>,
    /// The smallest piece that is stored.
    pub unit: Option<Ty>,
}

impl Buffers {
    /// `stmts` are those of all kernels, and `registers` the scalars that the host's loops declare.
    pub fn new(program: &Program, spans: &Spans, stmts: &[&Stmt], registers: Vec<ArrayId>) -> Self {
        let (model, exprs) = (&program.model, &program.model.exprs);
        let roots: Vec<_> = stmts.iter().flat_map(|stmt| stmt.roots()).collect();
        let (reads, targets) = (exprs.loads(&roots), Vec::from_iter(stmts.iter().map(|stmt| &stmt.target)));
        let buffer = |array: ArrayId| {
            let scratch = program.buffers.iter().find(|buffer| buffer.array == array);
            let content = match scratch {
                Some(buffer) => Content::Scratch(array, buffer.room()),
                None => Content::Memory(array, spans.get(&array)?.clone()),
            };
            let [reads, targets] = [&reads, &targets]
                .map(|all| all.iter().copied().filter(|own| own.array == array).collect::<Vec<_>>());
            Some(Buffer::new(content, &reads, &targets))
        };
        let arrays = unique(reads.iter().chain(&targets).map(|access| access.array));
        let mut all: Vec<_> = arrays.into_iter().filter_map(buffer).collect();

        let cells = [model.results.iter().map(|result| result.array).collect(), registers].concat();
        let checked_root = exprs.reachable(&roots).into_iter().find_map(|id| match exprs[id].op() {
            Some(Op::CheckedSqrt(call)) => Some((call, exprs[id].ty())),
            _ => None,
        });
        if !cells.is_empty() || checked_root.is_some() {
            all.push(Buffer {
                content: Content::Cells,
                follows_host: false,
                common: None,
                unit: Some(Ty::INDEX),
            });
        }
        Self { all, cells, checked_root }
    }

    pub fn home_of(&self, array: ArrayId) -> Home {
        let holds = |buffer: &Buffer| matches!(buffer.content, Content::Memory(own, _) | Content::Scratch(own, _) if own == array);
        let cell = || self.cells.iter().position(|&own| own == array).map(Home::Cell);
        self.all.iter().position(holds).map(Home::Buffer).or_else(cell).expect("each array has a home")
    }

    /// The number of the buffer that holds the cells.
    pub fn number_of_cells(&self) -> usize {
        self.all.len() - 1
    }

    /// The last cell. The first ones are the model's results.
    pub fn errno_cell(&self) -> usize {
        self.cells.len()
    }
}

impl Buffer {
    fn new(content: Content, reads: &[&Access], targets: &[&Access]) -> Self {
        let all = || reads.iter().chain(targets);
        let is_plain = matches!(content, Content::Memory(_, Span { anchor: Anchor::Pointer(_), .. }));
        let follows_host = is_plain && all().any(|access| access.offset.content() % access.ty.bytes() != 0);
        let mut buffer = Self { content, follows_host, common: None, unit: None };
        let types = unique(all().map(|access| buffer.piece_of(access).unwrap_or(access.ty)));
        if types.len() > 1 && !targets.is_empty() {
            buffer.common = types.iter().map(|ty| Ty::Int(8 * ty.bytes() as u32)).min();
        }
        let stored = targets.iter().map(|access| buffer.piece_of(access).unwrap_or(access.ty));
        Self { unit: stored.min_by_key(|ty| ty.bytes()), ..buffer }
    }

    pub fn span(&self) -> Option<&Span> {
        if let Content::Memory(_, span) = &self.content { Some(span) } else { None }
    }

    /// As the span numbers it, which is backwards if the loops go backwards.
    pub fn row_of(&self, model: &Model, access: &Access) -> Option<Poly> {
        let (Storage::Rows(table), Anchor::Rows(rows)) =
            (&model.array(access.array).storage, &self.span()?.anchor)
        else {
            return None;
        };
        Some(access.row.clone() * if table.stride == rows.table.stride { 1 } else { -1 })
    }

    /// The integers as which a cell is moved, unless it is moved as it is. A GPU traps on a misaligned one.
    pub fn piece_of(&self, access: &Access) -> Option<Ty> {
        let alignment = if self.follows_host { access.align.into() } else { access.offset.content() };
        let bytes = gcd(alignment, access.ty.bytes());
        self.common.or((bytes < access.ty.bytes()).then_some(Ty::Int(8 * bytes as u32)))
    }
}
