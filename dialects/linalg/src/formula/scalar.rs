//! Picks the ops of `arith`, `math` and `complex` that compute a formula on given element types.

use std::cmp::Ordering;

use hir_core::prelude::*;

use super::{Computed, Formula, Node, Property, Recipe};
use crate::ElementwiseKind::{self, *};
use crate::TypeFn::{self, Signed};

/// The linear congruential generator of `linalg.fill_rng_2d`.
const MULTIPLIER: i64 = 1_103_515_245;
const INCREMENT: i64 = 12_345;
/// About one over the number of values of an `i32`.
const INVERSE_RANGE: f64 = 2.328_306_4e-10;

/// Returns the type of the parts of `ty`, if it is a complex number of floats.
fn complex_part(ty: Type) -> Option<Type> {
    match ty.kind() {
        TypeKind::Complex(part) if part.is_float() => Some(part),
        _ => None,
    }
}

fn float_op(function: ElementwiseKind) -> Option<&'static str> {
    Some(match function {
        Exp => "math.exp",
        Log => "math.log",
        Abs => "math.absf",
        Ceil => "math.ceil",
        Floor => "math.floor",
        NegF => "arith.negf",
        Round => "math.round",
        Sqrt => "math.sqrt",
        Rsqrt => "math.rsqrt",
        Tanh => "math.tanh",
        Erf => "math.erf",
        Add => "arith.addf",
        Sub => "arith.subf",
        Mul => "arith.mulf",
        Div => "arith.divf",
        MaxSigned => "arith.maximumf",
        MinSigned => "arith.minimumf",
        PowF => "math.powf",
        _ => return None,
    })
}

fn integer_op(function: ElementwiseKind, ty: Type) -> Option<&'static str> {
    Some(match function {
        Add if ty == Type::I1 => "arith.ori",
        Mul if ty == Type::I1 => "arith.andi",
        Sub | Div | DivUnsigned | MaxUnsigned | MinUnsigned if ty == Type::I1 => return None,
        Add => "arith.addi",
        Sub => "arith.subi",
        Mul => "arith.muli",
        Div => "arith.divsi",
        DivUnsigned => "arith.divui",
        MaxSigned => "arith.maxsi",
        MinSigned => "arith.minsi",
        MaxUnsigned => "arith.maxui",
        MinUnsigned => "arith.minui",
        _ => return None,
    })
}

fn complex_op(function: ElementwiseKind) -> Option<&'static str> {
    Some(match function {
        Add => "complex.add",
        Sub => "complex.sub",
        Mul => "complex.mul",
        Div => "complex.div",
        _ => return None,
    })
}

/// Returns the op that converts between two real types that differ.
fn conversion_op(from: Type, to: Type, cast: TypeFn) -> Option<&'static str> {
    let by_sign = |signed, unsigned| Some(if cast == Signed { signed } else { unsigned });
    let order = from.width().cmp(&to.width());
    match (from.kind(), to.kind(), order) {
        (TypeKind::Index, TypeKind::Integer { .. }, _) => Some("arith.index_cast"),
        (TypeKind::Float(_), TypeKind::Integer { .. }, _) => {
            by_sign("arith.fptosi", "arith.fptoui")
        }
        (TypeKind::Integer { .. }, TypeKind::Float(_), _) => {
            by_sign("arith.sitofp", "arith.uitofp")
        }
        (TypeKind::Integer { .. }, TypeKind::Integer { .. }, Ordering::Less) => {
            by_sign("arith.extsi", "arith.extui")
        }
        (TypeKind::Integer { .. }, TypeKind::Integer { .. }, Ordering::Greater) => {
            Some("arith.trunci")
        }
        (TypeKind::Float(_), TypeKind::Float(_), Ordering::Less) => Some("arith.extf"),
        (TypeKind::Float(_), TypeKind::Float(_), Ordering::Greater) => Some("arith.truncf"),
        _ => None,
    }
}

impl Recipe {
    /// Adds the steps of `formula`, and returns the node that is yielded.
    pub(super) fn compute(&mut self, formula: Formula) -> Computed {
        let output = Node(self.argument_count - 1);
        let ty = self.ty(output);
        match formula {
            Formula::Identity if self.ty(Node(0)) == ty => Ok(Node(0)),
            Formula::Identity => Err(format!("cannot write {} as {ty}", self.ty(Node(0)))),
            Formula::Copy(cast) => self.convert(Node(0), ty, cast),
            Formula::Apply(function) => {
                let inputs: Vec<_> = (0..function.arity()).map(Node).collect();
                self.apply(function, &inputs)
            }
            Formula::MultiplyAdd(cast) => {
                let lhs = self.convert(Node(0), ty, cast)?;
                let rhs = self.convert(Node(1), ty, cast)?;
                self.multiply_add(output, lhs, rhs)
            }
            Formula::Quantized => {
                let lhs = self.difference(Node(0), Node(2), ty)?;
                let rhs = self.difference(Node(1), Node(3), ty)?;
                self.multiply_add(output, lhs, rhs)
            }
            Formula::Pool(function, cast) => {
                let input = self.convert(Node(0), ty, cast)?;
                self.apply(function, &[output, input])
            }
            Formula::Random => {
                let number = self.random(Node(0), Node(1), Node(2))?;
                self.convert(number, ty, Signed)
            }
        }
    }

    fn multiply_add(&mut self, sum: Node, lhs: Node, rhs: Node) -> Computed {
        let product = self.apply(Mul, &[lhs, rhs])?;
        self.apply(Add, &[sum, product])
    }

    fn difference(&mut self, value: Node, zero_point: Node, ty: Type) -> Computed {
        let value = self.convert(value, ty, Signed)?;
        let zero_point = self.convert(zero_point, ty, Signed)?;
        self.apply(Sub, &[value, zero_point])
    }

    fn random(&mut self, least: Node, greatest: Node, seed: Node) -> Computed {
        let offset = self.integer(i32::MAX.into(), Type::F64)?;
        let column = self.loop_index(1)?;
        let row = self.loop_index(0)?;
        let row_hash = self.scramble(row, seed)?;
        let hash = self.scramble(column, row_hash)?;
        let hash = self.convert(hash, Type::F64, Signed)?;
        let positive = self.apply(Add, &[offset, hash])?;

        let range = self.apply(Sub, &[greatest, least])?;
        let inverse = self.constant(Attr::float(Type::F64, INVERSE_RANGE), Type::F64);
        let scale = self.apply(Mul, &[range, inverse])?;
        let scaled = self.apply(Mul, &[positive, scale])?;
        self.apply(Add, &[scaled, least])
    }

    /// Computes one round of the generator on `index + seed`.
    fn scramble(&mut self, index: Node, seed: Node) -> Computed {
        let state = self.apply(Add, &[index, seed])?;
        let multiplier = self.integer(MULTIPLIER, Type::I32)?;
        let product = self.apply(Mul, &[state, multiplier])?;
        let increment = self.integer(INCREMENT, Type::I32)?;
        self.apply(Add, &[product, increment])
    }

    fn loop_index(&mut self, position: i64) -> Computed {
        let property = Property {
            name: "dim",
            value: position.to_attr(),
        };
        let index = self.leaf("linalg.index", property, Type::INDEX);
        self.convert(index, Type::I32, Signed)
    }

    fn constant(&mut self, value: Attr, ty: Type) -> Node {
        let name = "value";
        self.leaf("arith.constant", Property { name, value }, ty)
    }

    /// Computes `value` as an `i64`, converted to `ty`.
    fn integer(&mut self, value: i64, ty: Type) -> Computed {
        let constant = self.constant(value.to_attr(), Type::I64);
        self.convert(constant, ty, Signed)
    }

    fn apply(&mut self, function: ElementwiseKind, operands: &[Node]) -> Computed {
        let last = operands[operands.len() - 1];
        let ty = self.ty(last);
        let name = match function {
            Select => return Ok(self.op("arith.select", operands, ty)),
            Square if ty.is_float() => return self.apply(Mul, &[last, last]),
            Reciprocal if ty.is_float() => {
                let one = self.constant(Attr::float(ty, 1.0), ty);
                return self.apply(Div, &[one, last]);
            }
            _ if self.ty(operands[0]) != ty => {
                return Err(format!("cannot combine {} with {ty}", self.ty(operands[0])));
            }
            _ if ty.is_float() => float_op(function),
            _ if ty.is_signless_integer() => integer_op(function, ty),
            _ if complex_part(ty).is_some() => complex_op(function),
            _ => None,
        };
        match name {
            Some(name) => Ok(self.op(name, operands, ty)),
            None => Err(format!("cannot compute '{}' on {ty}", function.keyword())),
        }
    }

    fn convert(&mut self, node: Node, to: Type, cast: TypeFn) -> Computed {
        let from = self.ty(node);
        if from == to {
            return Ok(node);
        }
        if let Some(part) = complex_part(to) {
            let parts = self.convert_to_parts(node, part, cast)?;
            return Ok(self.op("complex.create", &parts, to));
        }
        match conversion_op(from, to, cast) {
            Some(name) => Ok(self.op(name, &[node], to)),
            None => Err(format!("cannot convert {from} to {to}")),
        }
    }

    /// Computes the real and the imaginary part of `node`, as numbers of the type `to`.
    fn convert_to_parts(
        &mut self,
        node: Node,
        to: Type,
        cast: TypeFn,
    ) -> Result<[Node; 2], String> {
        let Some(from) = complex_part(self.ty(node)) else {
            let real = self.convert(node, to, cast)?;
            return Ok([real, self.constant(Attr::float(to, 0.0), to)]);
        };
        let real = self.op("complex.re", &[node], from);
        let imaginary = self.op("complex.im", &[node], from);
        Ok([
            self.convert(real, to, cast)?,
            self.convert(imaginary, to, cast)?,
        ])
    }
}
