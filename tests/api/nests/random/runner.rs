//! Makes up the inputs of a random nest, and runs it on them.
//!
//! All memrefs of a run are views of one pool, so that they can overlap, and so that one comparison
//! covers them all.

use fastrand::Rng;
use hir_core::{Module, Name, Type};
use hir_interpreter::{Datum, Lifetime, Limits, Machine, MemRef};

use super::{FALLBACK_MARK, pick};
use crate::last_function;

/// The size of each dimension of each memref.
const EXTENT: i64 = 24;
/// The rank of each memref argument.
const RANKS: [usize; 6] = [2, 2, 2, 1, 1, 0];
/// The position of the argument that may have any strides.
const STRIDED: usize = 2;

/// The arguments of one run.
#[derive(Clone, Debug)]
pub(super) struct Input {
    index_bits: u32,
    /// The position in the pool of each memref.
    starts: [i64; 6],
    strides: [i64; 2],
    /// `%n`, `%m`, `%k` and `%far`, with `None` for poison.
    integers: [Option<i64>; 4],
    /// Whether any store is undefined.
    is_read_only: bool,
}

impl Input {
    /// Returns an input on which every test before a nest should hold.
    pub(super) fn usual(random: &mut Rng, index_bits: u32) -> Self {
        let mut end = 0;
        let starts = RANKS.map(|rank| {
            let start = end;
            end += EXTENT.pow(rank as u32);
            start
        });
        let n = random.i64(5..=9);
        let m = if index_bits == 64 {
            n
        } else {
            random.i64(1..=9)
        };
        Self {
            index_bits,
            starts,
            strides: pick(random, &[[EXTENT, 1], [1, EXTENT], [1, 1], [0, 1], [2, 0]]),
            integers: [n, m, random.i64(0..=3), random.i64(0..=5)].map(Some),
            is_read_only: false,
        }
    }

    pub(super) fn overlapping(random: &mut Rng, index_bits: u32) -> Self {
        let mut input = Self::usual(random, index_bits);
        for start in &mut input.starts[1..] {
            if random.bool() {
                *start = pick(random, &[0, 1, EXTENT, 2 * EXTENT + 2, 3 * EXTENT + 3]);
            }
        }
        input
    }

    /// Returns an input with an empty loop, inside which an integer may be anything.
    pub(super) fn empty(random: &mut Rng, index_bits: u32) -> Self {
        let mut input = Self::usual(random, index_bits);
        input.integers[random.usize(1..4)] = pick(random, &[None, None, Some(i32::MAX.into())]);
        input.integers[random.usize(..2)] = Some(pick(random, &[0, 0, 1, -1]));
        input.is_read_only = random.bool();
        input
    }

    /// Returns an input with short loops, some of which count near the limit of a type.
    pub(super) fn extreme(random: &mut Rng, index_bits: u32) -> Self {
        let mut input = Self::usual(random, index_bits);
        let width = pick(random, &[8, 32, index_bits]);
        let limit = (i64::MAX >> (64 - width)) - random.i64(0..12);
        let far = pick(random, &[limit, -limit, -3, 0]);
        input.integers = [random.i64(0..=5), random.i64(0..=5), random.i64(0..=3), far].map(Some);
        input
    }
}

/// What a run has done.
pub(super) struct Outcome {
    /// The pool, and then the result.
    pub numbers: Vec<Datum>,
    pub has_fallen_back: bool,
}

fn view(pool: &MemRef, input: &Input, position: usize) -> Datum {
    let mut view = pool.clone();
    view.shift = 8 * input.starts[position];
    view.sizes = std::iter::repeat_n(EXTENT, RANKS[position]).collect();
    view.strides = MemRef::contiguous_strides(&view.sizes);
    if position == STRIDED {
        view.strides = input.strides[..].into();
    }
    view.into()
}

/// Runs the nests of one program, on a pool that always starts with the same numbers.
pub(super) struct Runner {
    pool_type: Type,
    contents: Vec<Datum>,
}

impl Runner {
    pub(super) fn new(module: &mut Module) -> Self {
        let ir = last_function(module);
        let matrix = ir.root().region(ir, 0).arguments(ir).next().unwrap();
        let element = matrix.ty(ir).element();
        let count: i64 = RANKS.map(|rank| EXTENT.pow(rank as u32)).iter().sum();
        let number = |seed: i64| match element.as_float() {
            Some(format) => hir_core::number::Float::from_f64(format, seed as f64 / 7.0).into(),
            None => Datum::index(seed),
        };
        Self {
            pool_type: Type::memref(&[count], element),
            contents: (0..count).map(|at| number(at * at % 1009 + 1)).collect(),
        }
    }

    pub(super) fn run(&self, module: &Module, input: &Input) -> Result<Outcome, String> {
        let limits = Limits {
            fuel: 2_000_000,
            ..Limits::default()
        };
        let mut machine = Machine::with_index_bits(module, limits, input.index_bits);
        let pool = machine
            .allocate(self.pool_type, &[], Lifetime::Heap)
            .unwrap();
        for (position, number) in (0..).zip(&self.contents) {
            pool.store(position, number).unwrap();
        }
        if input.is_read_only {
            pool.freeze();
        }

        let views = (0..RANKS.len()).map(|position| view(&pool, input, position));
        let integers = input.integers.map(|integer| {
            let datum = integer.map_or(Datum::Poison, Datum::index);
            datum.with_index_bits(Type::INDEX, input.index_bits)
        });
        let results = machine
            .call(Name::new("nest"), views.chain(integers))
            .map_err(|halt| halt.to_diagnostic().to_string())?;
        let cells = (0..self.contents.len() as i64).map(|at| pool.load(at).unwrap());
        let marks = machine.counts(|_| true).get(FALLBACK_MARK).copied();
        Ok(Outcome {
            numbers: cells.chain(results).collect(),
            has_fallen_back: marks.unwrap_or(0) > 0,
        })
    }
}
