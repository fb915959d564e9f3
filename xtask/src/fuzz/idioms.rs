//! The kinds of nest that programs are made of. The generator's features vary each of them.

use super::generate::{Counter, Generator};
use super::program::Operator::{Add, Divide, Maximum, Minimum, Multiply, Subtract};
use super::program::*;

type Block = Vec<Statement>;

impl Generator {
    pub fn idiom(&mut self) -> Block {
        match self.rng.u32(..21) {
            0..=3 => self.contraction(),
            4..=6 => vec![self.accumulation()],
            7..=8 | 15 => vec![self.factorization()],
            9..=11 => vec![self.time_stencil()],
            12 => vec![self.recurrence()],
            13 => vec![self.work_vector()],
            14 => vec![self.convolution()],
            _ => {
                let depth = self.pick(&[1, 2, 2, 2, 3, 3, 3, 4]);
                vec![self.free_nest(depth)]
            }
        }
    }

    /// A perfect nest. `body` gets the depths of its counters.
    fn nest(
        &mut self,
        sizes: &[usize],
        margin: i64,
        body: &mut dyn FnMut(&mut Self, &[usize]) -> Block,
    ) -> Statement {
        let first = self.counters.len();
        self.sweep(sizes[0], margin, |g, depth| match &sizes[1..] {
            [] => body(g, &[depth]),
            inner => vec![g.nest(inner, margin, &mut |g, rest| body(g, &[&[first], rest].concat()))],
        })
    }

    fn sizes(&mut self, count: usize) -> Vec<usize> {
        (0..count).map(|_| self.size()).collect()
    }

    fn store(
        &mut self,
        array: usize,
        depths: &[usize],
        operator: Option<Operator>,
        value: Expression,
    ) -> Statement {
        let cell = Place::Cell(self.at(array, depths));
        self.assign(cell, operator, value)
    }

    /// `a * b` or `a + b`, with the operator that reduces such terms.
    fn term(&mut self, mut left: Vec<usize>, mut right: Vec<usize>) -> (Option<Operator>, Expression) {
        for depths in [&mut left, &mut right] {
            if self.chance(30) {
                self.rng.shuffle(depths);
            }
        }
        let (mut left, right) = (self.read(&left, 10), self.read(&right, 10));
        if self.chance(20) {
            left = Expression::binary(Multiply, self.constant(), left);
        }
        let (reduce, combine) = match self.rng.u32(..10) {
            0 => (self.pick(&[Minimum, Maximum]), Add),
            1 => (Subtract, Multiply),
            _ => (Add, Multiply),
        };
        (Some(reduce), Expression::binary(combine, left, right))
    }

    /// `C[i][j] += A[i][k] * B[k][j]` and its relatives, in any loop order.
    fn contraction(&mut self) -> Block {
        let (result, left, right): (&[usize], &[usize], &[usize]) = match self.rng.u32(..8) {
            0 => (&[0], &[0, 1], &[1]),
            1 => (&[0, 1, 2], &[0, 1, 3], &[0, 3, 2]),
            2 => (&[0, 1], &[0, 2, 3], &[3, 2, 1]),
            _ => (&[0, 1], &[0, 2], &[2, 1]),
        };
        let sizes = self.sizes(left.iter().chain(right).fold(0, |most, &role| most.max(role + 1)));
        let target = self.array(result.len(), 15);
        let mut block = Vec::new();
        if self.chance(30) {
            block.push(self.nest(&sizes[..result.len()], 0, &mut |g, depths| {
                let (operator, value) = if g.rng.bool() {
                    (None, Expression::Constant(0))
                } else {
                    (Some(Multiply), g.constant())
                };
                vec![g.store(target, depths, operator, value)]
            }));
        }
        let mut order: Vec<_> = (0..sizes.len()).collect();
        self.rng.shuffle(&mut order);
        let ordered: Vec<_> = order.iter().map(|&role| sizes[role]).collect();
        block.push(self.nest(&ordered, 0, &mut |g, depths| {
            let counters = |roles: &[usize]| -> Vec<_> {
                roles
                    .iter()
                    .filter_map(|role| order.iter().position(|r| r == role))
                    .map(|at| depths[at])
                    .collect()
            };
            let (operator, term) = g.term(counters(left), counters(right));
            vec![g.store(target, &counters(result), operator, term)]
        }));
        block
    }

    /// `s = 0; for (k) s += ...; C[i][j] = f(s)`, with the sum in a scalar or in its cell.
    fn accumulation(&mut self) -> Statement {
        let rank = self.pick(&[1, 2, 2, 2]);
        let (sizes, inner, target) = (self.sizes(rank), self.size(), self.array(rank, 15));
        self.nest(&sizes, 0, &mut |g, outer| {
            let cell = Place::Cell(g.at(target, outer));
            let sum = if g.chance(70) { g.scalar() } else { cell.clone() };
            let start = if g.chance(70) { Expression::Constant(0) } else { g.read(outer, 50) };
            let mut block = vec![g.assign(sum.clone(), None, start)];
            block.push(g.sweep(inner, 0, |g, k| {
                let (operator, term) = g.term(vec![outer[0], k], [&[k], &outer[1..]].concat());
                let mut body = vec![g.assign(sum.clone(), operator, term)];
                if g.chance(15) {
                    body.push(g.free_statement());
                }
                body
            }));
            let mut result = Expression::Read(sum);
            if g.chance(40) {
                result = Expression::binary(g.pick(&[Add, Multiply, Maximum]), result, g.expression(1));
            }
            let operator = g.pick(&[None, None, Some(Add)]);
            block.push(g.assign(cell, operator, result.clone()));
            if rank == 2 && g.chance(15) {
                block.push(g.store(target, &[outer[1], outer[0]], None, result));
            }
            block
        })
    }

    /// In-place updates over triangles: LU, Cholesky, substitution, shortest paths.
    fn factorization(&mut self) -> Statement {
        let (size, a) = (self.size(), self.array(2, 15));
        let counter = Counter { least: 0, size: Some(size) };
        let (zero, end) = (|| Affine::constant(0), || Affine::parameter(size));
        let after = |depth| Affine::counter(depth).offset(1);
        // The small factor keeps reals finite, so that a wrong order still shows.
        let update = |g: &mut Self, target, [i, j]: [usize; 2], left: [usize; 2], right: [usize; 2]| {
            let (left, right) = (Expression::cell(g.at(a, &left)), Expression::cell(g.at(target, &right)));
            let scaled = Expression::binary(Divide, left, Expression::Constant(64));
            g.store(target, &[i, j], Some(Subtract), Expression::binary(Multiply, scaled, right))
        };
        let scale = |g: &mut Self, target, cell: [usize; 2], pivot| {
            let pivot =
                Expression::binary(Add, Expression::cell(g.at(a, &[pivot, pivot])), Expression::Constant(9));
            g.store(target, &cell, Some(Divide), pivot)
        };
        match self.rng.u32(..7) {
            0 => self.range(zero(), end(), counter, |g, k| {
                vec![g.range(after(k), end(), counter, |g, i| {
                    let pivot = scale(g, a, [i, k], k);
                    vec![
                        pivot,
                        g.range(after(k), end(), counter, |g, j| vec![update(g, a, [i, j], [i, k], [k, j])]),
                    ]
                })]
            }),
            1 => self.range(zero(), end(), counter, |g, i| {
                let row = g.range(zero(), Affine::counter(i), counter, |g, j| {
                    let sum = g.range(zero(), Affine::counter(j), counter, |g, k| {
                        vec![update(g, a, [i, j], [i, k], [j, k])]
                    });
                    vec![sum, scale(g, a, [i, j], j)]
                });
                let diagonal = g.range(zero(), Affine::counter(i), counter, |g, k| {
                    vec![update(g, a, [i, i], [i, k], [i, k])]
                });
                let root = Expression::Call(Function::Root, Expression::cell(g.at(a, &[i, i])).into());
                vec![row, diagonal, g.store(a, &[i, i], None, root)]
            }),
            2 => {
                let (columns, b) = (self.size(), self.new_array(2));
                let by_rows = self.rng.bool();
                self.nest(&if by_rows { [size, columns] } else { [columns, size] }, 0, &mut |g, depths| {
                    let (i, j) = if by_rows { (depths[0], depths[1]) } else { (depths[1], depths[0]) };
                    let (lower, upper) =
                        if g.rng.bool() { (zero(), Affine::counter(i)) } else { (after(i), end()) };
                    let counter = Counter { least: 0, size: None };
                    let sum =
                        g.range(lower, upper, counter, |g, k| vec![update(g, b, [i, j], [i, k], [k, j])]);
                    vec![sum, scale(g, b, [i, j], i)]
                })
            }
            3 => {
                let columns = self.size();
                let b = self.new_array(2);
                self.nest(&[columns, size], 0, &mut |g, depths| {
                    let (i, j) = (depths[0], depths[1]);
                    let sum = g.range(zero(), Affine::counter(j), counter, |g, k| {
                        vec![update(g, b, [i, j], [k, j], [i, k])]
                    });
                    vec![sum, scale(g, b, [i, j], j)]
                })
            }
            4 => self.range(zero(), end(), counter, |g, k| {
                let sum = |g: &mut Self, [i, j]: [usize; 2]| {
                    g.range(zero(), Affine::counter(k), counter, |g, p| {
                        vec![update(g, a, [i, j], [i, p], [p, j])]
                    })
                };
                let row = g.range(Affine::counter(k), end(), counter, |g, j| vec![sum(g, [k, j])]);
                vec![
                    row,
                    g.range(after(k), end(), counter, |g, i| vec![sum(g, [i, k]), scale(g, a, [i, k], k)]),
                ]
            }),
            5 => self.range(zero(), end(), counter, |g, k| {
                vec![g.range(after(k), end(), counter, |g, i| {
                    let (factor, below) = (g.scalar(), Expression::cell(g.at(a, &[i, k])));
                    let keep = g.assign(
                        factor.clone(),
                        None,
                        Expression::binary(Divide, below, Expression::Constant(64)),
                    );
                    let row = g.range(Affine::counter(k), end(), counter, |g, j| {
                        let above = Expression::cell(g.at(a, &[k, j]));
                        vec![g.store(
                            a,
                            &[i, j],
                            Some(Subtract),
                            Expression::binary(Multiply, Expression::Read(factor), above),
                        )]
                    });
                    vec![keep, row]
                })]
            }),
            _ => self.nest(&[size; 3], 0, &mut |g, depths| {
                let (k, i, j) = (depths[0], depths[1], depths[2]);
                let leg = |g: &mut Self, at: [usize; 2]| {
                    Expression::Call(Function::Magnitude, Expression::cell(g.at(a, &at)).into())
                };
                let path = Expression::binary(Add, leg(g, [i, k]), leg(g, [k, j]));
                vec![g.store(a, &[i, j], Some(Minimum), path)]
            }),
        }
    }

    /// One sweep that writes to `to` a weighted sum of neighbors in `from`.
    fn stencil(&mut self, sizes: &[usize], radius: i64, from: usize, to: usize) -> Statement {
        self.nest(sizes, radius, &mut |g, depths| {
            let point = |g: &mut Self| {
                let offset = |g: &mut Self| if g.chance(60) { g.rng.i64(-radius..=radius) } else { 0 };
                let subscripts = depths.iter().map(|&depth| (depth, offset(g))).collect::<Vec<_>>();
                let subscripts =
                    subscripts.into_iter().map(|(depth, offset)| g.neighbor(depth, offset)).collect();
                Expression::cell(Access { array: from, subscripts })
            };
            let mut sum = point(g);
            for _ in 0..g.rng.u32(1..=4) {
                sum = Expression::binary(g.pick(&[Add, Add, Add, Add, Subtract, Maximum]), sum, point(g));
            }
            if g.chance(25) {
                sum = Expression::binary(Add, sum, g.read(depths, 20));
            }
            let operator = g.chance(20).then_some(Subtract);
            vec![g.store(to, depths, operator, Expression::binary(Multiply, sum, Expression::Constant(1)))]
        })
    }

    /// Jacobi with two sweeps, a copy or swapped buffers, or Gauss-Seidel.
    fn time_stencil(&mut self) -> Statement {
        let (rank, radius) = (self.pick(&[1, 1, 2, 2, 2, 3]), self.pick(&[1, 1, 1, 2]));
        let (sizes, a) = (self.sizes(rank), self.array(rank, 15));
        let b = self.add_array(self.program.arrays[a].clone());
        let (first, second) = (&self.program.arrays[a], &self.program.arrays[b]);
        let plain_pointers =
            matches!(first.layout, Layout::Flat | Layout::Variable | Layout::Fixed | Layout::Rows);
        let swappable = first == second && plain_pointers && !self.program.restrict;
        let time = Counter { least: 0, size: Some(STEPS) };
        self.range(Affine::constant(0), Affine::parameter(STEPS), time, |g, _| match g.rng.u32(..6) {
            0 => vec![g.stencil(&sizes, radius, a, a)],
            1 | 2 if swappable => vec![g.stencil(&sizes, radius, a, b), Statement::Swap(a, b)],
            3 => {
                let sweep = g.stencil(&sizes, radius, a, b);
                let copy = g.nest(&sizes, radius, &mut |g, depths| {
                    let value = Expression::cell(g.at(b, depths));
                    vec![g.store(a, depths, None, value)]
                });
                vec![sweep, copy]
            }
            _ => vec![g.stencil(&sizes, radius, a, b), g.stencil(&sizes, radius, b, a)],
        })
    }

    /// Each cell depends on its neighbors, as in dynamic programming.
    fn recurrence(&mut self) -> Statement {
        let rank = self.pick(&[2, 2, 2, 3]);
        let (sizes, table) = (self.sizes(rank), self.array(rank, 15));
        self.stencil(&sizes, 1, table, table)
    }

    /// A row of temporaries that each outer iteration clears, fills and consumes.
    fn work_vector(&mut self) -> Statement {
        let layout = self.pick(&[Layout::Flat, Layout::Local]);
        let work = self.add_array(Array { element: self.element, rank: 1, layout });
        let (sizes, target) = (self.sizes(3), self.array(2, 15));
        let (work_array, target_array) =
            (self.program.arrays[work].clone(), self.program.arrays[target].clone());
        let contiguous = work_array.layout != Layout::Records && target_array.layout != Layout::Records;
        let copyable = contiguous && work_array.element == target_array.element;
        let zero = || Subscript::Affine(Affine::constant(0));
        let (start, length) = (Access { array: work, subscripts: vec![zero()] }, Affine::parameter(sizes[1]));
        self.sweep(sizes[0], 0, |g, i| {
            let clear = if contiguous && g.rng.bool() {
                Statement::Block { target: start.clone(), source: None, length: length.clone() }
            } else {
                g.sweep(sizes[1], 0, |g, j| vec![g.store(work, &[j], None, Expression::Constant(0))])
            };
            let transposed = g.rng.bool();
            let fill = g.nest(
                &if transposed { [sizes[2], sizes[1]] } else { [sizes[1], sizes[2]] },
                0,
                &mut |g, depths| {
                    let (j, k) = if transposed { (depths[1], depths[0]) } else { (depths[0], depths[1]) };
                    let (operator, term) = g.term(vec![i, k], vec![k, j]);
                    vec![g.store(work, &[j], operator, term)]
                },
            );
            let consume = if copyable && g.rng.bool() {
                let row =
                    Access { array: target, subscripts: vec![Subscript::Affine(Affine::counter(i)), zero()] };
                Statement::Block { target: row, source: Some(start), length }
            } else {
                g.sweep(sizes[1], 0, |g, j| {
                    let value = Expression::cell(g.at(work, &[j]));
                    vec![g.store(target, &[i, j], None, value)]
                })
            };
            vec![clear, fill, consume]
        })
    }

    /// `out[i][j] += in[i + k][j + l] * weight[k][l]`, in one or two dimensions.
    fn convolution(&mut self) -> Statement {
        let rank = self.pick(&[1, 2]);
        let sizes = self.sizes(2 * rank);
        let (target, input) = (self.array(rank, 15), self.array(rank, 15));
        self.nest(&sizes, 0, &mut |g, depths| {
            let (position, tap) = depths.split_at(rank);
            let shifted = |(&p, &t)| Subscript::Affine(Affine::counter(p).plus(1, &Affine::counter(t)));
            let sample = Access { array: input, subscripts: position.iter().zip(tap).map(shifted).collect() };
            let term = Expression::binary(Multiply, Expression::cell(sample), g.read(tap, 10));
            vec![g.store(target, position, Some(Add), term)]
        })
    }

    /// Any tree of loops and assignments.
    fn free_nest(&mut self, depth: usize) -> Statement {
        let size = self.size();
        self.sweep(size, 0, |g, _| {
            if depth == 1 {
                return (0..g.pick(&[1, 1, 2, 3])).map(|_| g.free_statement()).collect();
            }
            let mut body = Vec::new();
            body.extend(g.chance(20).then(|| g.free_statement()));
            body.push(g.free_nest(depth - 1));
            body.extend(g.chance(15).then(|| g.free_nest(1)));
            body.extend(g.chance(20).then(|| g.free_statement()));
            body
        })
    }

    fn free_statement(&mut self) -> Statement {
        let height = self.pick(&[1, 1, 2]);
        let value = self.expression(height);
        let operator =
            self.pick(&[None, None, Some(Add), Some(Add), Some(Add), Some(Subtract), Some(Maximum)]);
        if self.chance(15) {
            let known = self.rng.choice(0..self.program.scalars.len()).filter(|_| self.rng.bool());
            let scalar = known.map_or_else(|| self.scalar(), Place::Scalar);
            // Otherwise the statement would often be dead.
            if let Place::Scalar(id) = scalar {
                self.program.scalars[id].live_out = true;
            }
            return self.assign(scalar, operator, value);
        }
        let depths = self.some_counters();
        let array = self.array(depths.len(), 35);
        self.store(array, &depths, operator, value)
    }
}
