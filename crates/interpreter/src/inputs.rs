//! Arguments for a function under comparison. They go for the edges: empty loops, the limits of each
//! type, the program's own constants and their neighbours, equal arguments and overlapping memrefs.

use std::collections::BTreeSet;

use fastrand::Rng;
use hir_core::affine::ExprKind;
use hir_core::attr::Number;
use hir_core::interfaces::Function;
use hir_core::number::{Float, Int, Sign};
use hir_core::types::{DYNAMIC, MemRefType};
use hir_core::{AttrKind, Ir, Type};

use crate::{Data, Datum, Lifetime, Machine, MemRef, Outcome};

/// The most elements that a generated memref has.
const MOST_ELEMENTS: u64 = 1 << 16;

/// One argument, from which equal data can be made for each run.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Input {
    Number(Number),
    Memory {
        sizes: Vec<i64>,
        /// What decides its elements. With 0 they are all zero.
        seed: u64,
        /// The earlier argument whose buffer it shares, and how many elements further on it starts.
        overlap: Option<(usize, i64)>,
    },
}

pub(crate) struct Generator {
    pub types: &'static [Type],
    may_overlap: Vec<bool>,
    constants: Vec<i64>,
}

/// The type that an unranked memref is given.
fn ranked(ty: Type) -> Type {
    ty.as_memref()
        .filter(|memref| memref.shape.is_none())
        .map_or(ty, |memref| MemRefType { shape: Some(&[DYNAMIC]), ..memref }.into())
}

/// A small number, so that it can serve as an index or a divisor, and is zero now and then.
pub(crate) fn small_number(ty: Type, random: &mut Rng) -> Number {
    let value = if random.u8(..8) == 0 { random.i64(-40..40) } else { random.i64(0..8) };
    match ty.as_float() {
        Some(format) => Float::from_f64(format, value as f64 + f64::from(random.u8(..4)) / 4.0).into(),
        None => Int::new(ty.width().unwrap_or_default(), value).into(),
    }
}

impl Generator {
    /// Fails with an argument's type if there is no way to make one.
    pub(crate) fn new(scope: &Ir, function: Function) -> Result<Self, Type> {
        let types = function.signature(scope).inputs;
        let is_possible = |ty: Type| {
            ty.is_number()
                || ty.element().is_number() && ranked(ty).as_memref().is_some_and(|memref| memref.strides().is_some())
        };
        if let Some(&ty) = types.iter().find(|&&ty| !is_possible(ty)) {
            return Err(ty);
        }
        let is_exclusive = |position| {
            function.argument_attributes(scope, position).is_some_and(|all| all.get("llvm.noalias").is_some())
        };
        let (op, ir) = function.resolve(scope);
        let mut constants = BTreeSet::from([0]);
        for property in op.walk(ir).flat_map(|op| op.stored_properties(ir)).flatten() {
            let mut note =
                |leaf| constants.extend(if let ExprKind::Constant(value) = leaf { Some(value) } else { None });
            match property.kind() {
                AttrKind::Integer(_, value) => constants.extend(value.to_i64()),
                AttrKind::AffineMap(map) => {
                    map.results.iter().for_each(|result| result.fold(&mut note, &mut |_, (), ()| ()))
                }
                AttrKind::AffineSet(set) => {
                    set.constraints.iter().for_each(|side| side.expr().fold(&mut note, &mut |_, (), ()| ()))
                }
                _ => {}
            }
        }
        Ok(Self {
            types,
            may_overlap: (0..types.len()).map(|position| !is_exclusive(position)).collect(),
            constants: constants.into_iter().collect(),
        })
    }

    pub(crate) fn generate(&self, random: &mut Rng) -> Vec<Input> {
        // Most programs are undefined or too slow when all their arguments are extreme, so trials differ in how many are.
        let (wildness, room, mut inputs) = (random.u8(..4), [4, 9, 20, 70, 1100][random.usize(..5)], Vec::new());
        for (position, &ty) in self.types.iter().enumerate() {
            let is_wild = random.u8(..4) < wildness;
            inputs.push(match ranked(ty).shape() {
                Some(shape) => self.memory(position, shape, room, random),
                None if ty.is_float() && is_wild => {
                    let special = [0.0, -0.0, 1.0, -1.0, 0.1, 1e30, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]
                        [random.usize(..9)];
                    Input::Number(
                        ty.as_float()
                            .map_or_else(|| small_number(ty, random), |format| Float::from_f64(format, special).into()),
                    )
                }
                None if is_wild => Input::Number(self.edge(ty.width().unwrap_or_default(), &inputs, random).into()),
                None => Input::Number(small_number(ty, random)),
            });
        }
        inputs
    }

    fn edge(&self, width: u32, earlier: &[Input], random: &mut Rng) -> Int {
        let base = match (random.u8(..8), earlier.get(random.usize(..earlier.len().max(1)))) {
            (0..3, Some(Input::Number(Number::Int(other)))) => other.resize(width, Sign::Signed),
            (3, _) => Int::min(width, Sign::Signed),
            (4, _) => Int::max(width, Sign::Signed),
            (5, _) => Int::new(width, random.i64(..) >> random.u32(..64)),
            _ => Int::new(width, self.constants[random.usize(..self.constants.len())]),
        };
        let nudge = if random.bool() {
            0
        } else if random.bool() {
            random.i64(-1..=1)
        } else {
            random.i64(-9..=9)
        };
        base.wrapping(hir_core::number::IntOp::Add, &Int::new(width, nudge))
    }

    fn memory(&self, position: usize, shape: &[i64], mut room: i64, random: &mut Rng) -> Input {
        let sizes = |room| shape.iter().map(|&size| if size == DYNAMIC { room } else { size }).collect::<Vec<_>>();
        while room > 4 && Type::memref(&sizes(room), Type::I8).element_count() > Some(MOST_ELEMENTS) {
            room /= 2;
        }
        let partners = (0..position)
            .filter(|&other| self.may_overlap[other] && self.may_overlap[position] && self.types[other].is_shaped());
        let partner = random.choice(partners.collect::<Vec<_>>()).filter(|_| random.u8(..3) == 0);
        Input::Memory {
            sizes: sizes(room),
            seed: random.u64(1..),
            overlap: partner.map(|other| (other, [0, 0, 1, 2][random.usize(..4)])),
        }
    }

    /// Makes the arguments in `machine`'s memory.
    pub(crate) fn materialize(&self, inputs: &[Input], machine: &mut Machine<'_>) -> Outcome<Data> {
        let mut data = Data::new();
        for (input, &ty) in inputs.iter().zip(self.types) {
            data.push(match input {
                Input::Number(number) => Datum::Number(number.clone()),
                Input::Memory { sizes, seed, overlap } => {
                    let declared = ranked(ty).shape().unwrap_or_default();
                    let dynamic: Vec<_> = sizes
                        .iter()
                        .zip(declared)
                        .filter(|(_, declared)| **declared == DYNAMIC)
                        .map(|(size, _)| *size)
                        .collect();
                    let mut memref = machine.allocate(ranked(ty), &dynamic, Lifetime::Heap)?;
                    let mut random = Rng::with_seed(*seed);
                    memref
                        .positions()
                        .filter(|_| *seed != 0)
                        .try_for_each(|at| memref.store(at, &small_number(memref.element, &mut random)))?;
                    if let Some((Datum::MemRef(other), elements)) =
                        overlap.map(|(other, elements)| (&data[other], elements))
                    {
                        share(&mut memref, other, elements, machine)?;
                    }
                    memref.into()
                }
            });
        }
        Ok(data)
    }
}

/// Moves `memref` into the buffer of `other`, which grows to hold it.
fn share(memref: &mut MemRef, other: &MemRef, elements: i64, machine: &mut Machine<'_>) -> Outcome {
    let size = memref.element.size_in_bytes().unwrap_or(1);
    let (shift, own) =
        ((other.shift as u64).next_multiple_of(size) + elements as u64 * size, memref.buffer.bytes.take());
    let mut shared = other.buffer.bytes.borrow_mut();
    let length = shared.len().max(shift as usize + own.len());
    // Charging for the growth keeps the count of allocated bytes above what freeing gives back.
    machine.allocate(Type::memref(&[shift as i64], Type::I8), &[], Lifetime::Heap)?;
    shared.resize(length, 0);
    (memref.buffer, memref.shift) = (other.buffer.clone(), shift as i64);
    Ok(())
}

impl Input {
    /// Inputs that are a step simpler than this one.
    pub(crate) fn simpler(&self) -> Vec<Self> {
        match self {
            Self::Number(Number::Int(value)) => {
                let small = value.to_i64().unwrap_or(i64::MAX);
                let candidates = [0, 1, 2, small / 2, small - small.signum()]
                    .into_iter()
                    .filter(|candidate| candidate.unsigned_abs() < small.unsigned_abs());
                candidates.map(|candidate| Self::Number(Int::new(value.width(), candidate).into())).collect()
            }
            Self::Number(Number::Float(value)) if value.to_f64() != 0.0 => {
                vec![Self::Number(Float::from_f64(value.ty(), 0.0).into())]
            }
            Self::Number(_) => Vec::new(),
            Self::Memory { sizes, seed, overlap } => {
                let halved = sizes.iter().map(|size| (size + 1) / 2).collect();
                let changes = [(sizes.clone(), *seed, None), (sizes.clone(), 0, *overlap), (halved, *seed, *overlap)];
                changes
                    .into_iter()
                    .map(|(sizes, seed, overlap)| Self::Memory { sizes, seed, overlap })
                    .filter(|other| other != self)
                    .collect()
            }
        }
    }

    pub(crate) fn remark(&self) -> String {
        match self {
            Self::Memory { overlap: Some((other, 0)), .. } => format!(", at the same address as #{other}"),
            Self::Memory { overlap: Some((other, elements)), .. } => {
                format!(", {elements} elements into the memory of #{other}")
            }
            _ => String::new(),
        }
    }
}
