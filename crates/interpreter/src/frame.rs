//! One call of one function: its values, and the loop that runs its ops.

use std::rc::Rc;

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, ExprKind};
use hir_core::attr::Number;
use hir_core::interfaces::{Branch, Call, Callee, Expression};
use hir_core::limits::recurse;
use hir_core::number::{Fault, Int, IntOp, Sign};
use hir_core::traits::AutomaticAllocationScope;
use hir_core::{Block, Handle, Ir, Name, Op, Region, SmallVec, Term, Value, Values, interface};

use crate::code::{Action, Code, Place, Subscript};
use crate::machine::FunctionCode;
use crate::{Data, Datum, Halt, Machine, MemRef, Outcome};

/// What an op means, where no other interface says so.
///
/// ```
/// # use hir_core::prelude::*;
/// # #[op(name = "demo.twice", traits(RecursiveEffects))]
/// # pub struct Twice { inits: Variadic<Operand>, finals: Variadic<OpResult>, body: Region }
/// use hir_interpreter::{Execute, Frame, Outcome};
///
/// impl Execute for Twice {
///     fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
///         let once = frame.run(self.body(ir), frame.values(self.inits(ir)))?;
///         let twice = frame.run(self.body(ir), once)?;
///         frame.set_all(self.finals(ir), twice)
///     }
/// }
/// ```
#[interface(Executable)]
pub trait Execute {
    /// Reads its operands from `frame`, does what the op does, and sets its results.
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome;
}

/// The values of a function that is running.
pub struct Frame<'f, 'm> {
    pub(crate) machine: &'f mut Machine<'m>,
    pub(crate) function: &'f FunctionCode<'m>,
    pub(crate) slots: Vec<Datum>,
}

#[cold]
fn misused(datum: &Datum) -> Halt {
    match datum {
        Datum::Poison => Halt::undefined("an operand is poison"),
        _ => Halt::unsupported("an operand is not of the kind that this op computes with"),
    }
}

impl<'m> Frame<'_, 'm> {
    /// The machine, which holds the memory.
    pub fn machine(&mut self) -> &mut Machine<'m> {
        self.machine
    }

    /// The memory of a global of the module around this function.
    pub fn global(&mut self, name: Name) -> Outcome<Datum> {
        self.machine.global(name)
    }

    /// What a value holds, which may be poison.
    #[inline]
    pub fn get(&self, value: Value) -> &Datum {
        &self.slots[value.index()]
    }

    /// What each of `values` holds.
    #[inline]
    pub fn values(&self, values: Values<'_>) -> Data {
        values.map(|value| self.get(value).clone()).collect()
    }

    /// The number that a value holds. Poison is undefined here, as in the methods that follow.
    #[inline]
    pub fn number(&self, value: Value) -> Outcome<&Number> {
        match self.get(value) {
            Datum::Number(number) => Ok(number),
            other => Err(misused(other)),
        }
    }

    /// The integer that a value holds.
    #[inline]
    pub fn int(&self, value: Value) -> Outcome<&Int> {
        match self.get(value) {
            Datum::Number(Number::Int(int)) => Ok(int),
            other => Err(misused(other)),
        }
    }

    /// The same as a signed number, for a value or a constant.
    #[inline]
    pub fn index(&self, term: impl Into<Term>) -> Outcome<i64> {
        let int = match term.into() {
            Term::Value(value) => Some(self.int(value)?),
            Term::Constant(attr) => attr.as_int(),
        };
        int.and_then(Int::to_i64).ok_or_else(|| Halt::unsupported("this integer does not fit 64 bits"))
    }

    /// The same for each of a list.
    pub fn indices(&self, terms: impl IntoIterator<Item: Into<Term>>) -> Outcome<SmallVec<[i64; 4]>> {
        terms.into_iter().map(|term| self.index(term)).collect()
    }

    /// The memref that a value holds.
    #[inline]
    pub fn memref(&self, value: Value) -> Outcome<&Rc<MemRef>> {
        match self.get(value) {
            Datum::MemRef(memref) => Ok(memref),
            other => Err(misused(other)),
        }
    }

    /// Gives a value its content. It cannot fail, and returns an outcome only so that it can end `execute`.
    #[inline]
    pub fn set(&mut self, value: Value, datum: impl Into<Datum>) -> Outcome {
        self.slots[value.index()] = datum.into();
        Ok(())
    }

    /// Gives each of `values` its content.
    #[inline]
    pub fn set_all(&mut self, values: Values<'_>, data: impl IntoIterator<Item = Datum>) -> Outcome {
        let mut data = data.into_iter();
        let too_few =
            || Halt::unsupported("its `Execute` gives too few values for a region's arguments or its results");
        values.into_iter().try_for_each(|value| self.set(value, data.next().ok_or_else(too_few)?))
    }

    /// One result of a map. Sums and products wrap, and a divisor that is not positive is undefined.
    pub fn affine(&self, map: AffineMap<'_>, result: AffineExpr, operands: &[Value]) -> Outcome<i64> {
        let mut leaf = |leaf| {
            if let ExprKind::Constant(value) = leaf {
                Ok(value)
            } else {
                self.index(operands[map.input_position(leaf).unwrap_or_default()])
            }
        };
        result.fold(&mut leaf, &mut |op, left: Outcome<i64>, right| match (op, left?, right?) {
            (AffineOp::Add, left, right) => Ok(left.wrapping_add(right)),
            (AffineOp::Mul, left, right) => Ok(left.wrapping_mul(right)),
            (_, left, right) => op
                .apply(left, right)
                .filter(|_| right > 0)
                .ok_or_else(|| Halt::undefined(format_args!("an affine map divides by {right}"))),
        })
    }

    /// The least or the greatest result of a map.
    pub fn affine_reduce(&self, map: AffineMap<'_>, operands: &[Value], combine: IntOp) -> Outcome<i64> {
        let (first, pick): (_, fn(i64, i64) -> i64) =
            if matches!(combine, IntOp::Min(_)) { (i64::MAX, i64::min) } else { (i64::MIN, i64::max) };
        map.results.iter().try_fold(first, |best, &result| Ok(pick(best, self.affine(map, result, operands)?)))
    }

    /// Runs a region of this function, and returns the operands of the terminator that leaves it.
    pub fn run(&mut self, region: Region, arguments: impl IntoIterator<Item = Datum>) -> Outcome<Data> {
        let Some(entry) = region.entry(self.function.ir) else { return Ok(Data::new()) };
        self.set_all(entry.arguments(self.function.ir), arguments)?;
        let (ir, stack) = (self.function.ir, self.machine.stack.len());
        let results = recurse(|| self.run_from(entry))?;
        if self.machine.stack.len() > stack
            && region.parent(ir).is_some_and(|op| op.has::<AutomaticAllocationScope>(ir))
        {
            self.machine.release_stack(stack);
        }
        Ok(results)
    }

    /// Runs a region that takes no arguments, and gives `op` what it ends with as its results.
    pub fn run_for_results(&mut self, op: Op, region: Region) -> Outcome {
        let results = self.run(region, [])?;
        self.set_all(op.results(self.function.ir), results)
    }

    fn run_from(&mut self, mut block: Block) -> Outcome<Data> {
        let (function, ir) = (self.function, self.function.ir);
        'blocks: loop {
            let code = function.blocks[block.index()].get_or_init(|| Code::new(ir, block));
            code.entries.set(code.entries.get() + 1);
            self.machine.spend(code.instructions.len() as u64 + 1)?;
            for instruction in &code.instructions {
                match &instruction.action {
                    Action::Exit => return Ok(self.values(instruction.op.operands(ir))),
                    Action::Branch(branch) => {
                        block = self.branch(*branch).map_err(|halt| halt.at(ir, instruction.op))?;
                        continue 'blocks;
                    }
                    action => self.act(instruction.op, action).map_err(|halt| halt.at(ir, instruction.op))?,
                }
            }
            return Ok(Data::new());
        }
    }

    #[inline]
    fn act(&mut self, op: Op, action: &Action) -> Outcome {
        let ir = self.function.ir;
        match action {
            Action::Constant(result, datum) => self.set(*result, datum.clone()),
            Action::Expression(result, expression) => {
                self.compute(op, *result, expression).and_then(|datum| self.set(*result, datum))
            }
            Action::Numeric(numeric, operands) => {
                let mut numbers = SmallVec::<[Number; 3]>::new();
                for operand in operands {
                    match self.get(*operand) {
                        Datum::Poison => return op.results(ir).try_for_each(|result| self.set(result, Datum::Poison)),
                        _ => numbers.push(self.number(*operand)?.clone()),
                    }
                }
                op.results(ir).enumerate().try_for_each(|(position, result)| {
                    self.set(result, settle(numeric.compute(ir, &numbers, position))?)
                })
            }
            Action::Load(result, place) => {
                self.locate(place).and_then(|(memref, at)| memref.load(at)).and_then(|number| self.set(*result, number))
            }
            Action::Store(value, place) => {
                self.locate(place).and_then(|(memref, at)| memref.store(at, self.number(*value)?))
            }
            Action::Call(call) => self.call(*call),
            Action::Custom(custom) => custom.execute(ir, self),
            Action::Unsupported(why) => Err(Halt::unsupported(why)),
            Action::Exit | Action::Branch(_) => Ok(()),
        }
    }

    #[inline]
    fn locate(&self, place: &Place) -> Outcome<(&MemRef, i64)> {
        let memref = self.memref(place.memref)?;
        let position = memref.locate(|dimension| match &place.subscripts[dimension] {
            Subscript::Shifted(value, shift) => Ok(self.index(*value)?.wrapping_add(*shift)),
            Subscript::Affine(map, result, operands) => self.affine(*map, *result, operands),
        })?;
        Ok((memref, position))
    }

    #[inline]
    fn compute(&self, op: Op, result: Value, expression: &Expression) -> Outcome<Datum> {
        let (ir, is_poison) = (self.function.ir, |value| matches!(self.get(value), Datum::Poison));
        Ok(match *expression {
            Expression::Binary(op, left, right, _) if is_poison(left) || is_poison(right) => {
                // The dividend may be poison, but the divisor must still be a safe one.
                if op.division_sign().is_some() && self.int(right)?.is_zero() {
                    return Err(Fault::DivisionByZero.into());
                }
                Datum::Poison
            }
            Expression::Binary(op, left, right, assumed) => {
                settle(op.apply(self.int(left)?, self.int(right)?, assumed))?
            }
            Expression::Compare(_, left, right) if is_poison(left) || is_poison(right) => Datum::Poison,
            Expression::Compare(predicate, left, right) => {
                Int::from_bool(predicate.holds(self.int(left)?, self.int(right)?)).into()
            }
            Expression::Select(value, ..) | Expression::Cast(value, ..) if is_poison(value) => Datum::Poison,
            Expression::Select(condition, first, second) => {
                self.get(if self.int(condition)?.is_zero() { second } else { first }).clone()
            }
            Expression::Cast(value, sign, assumed) => {
                let (original, width) = (self.int(value)?, result.ty(ir).width().unwrap_or_default());
                let cast = original.resize(width, sign);
                let loses = |sign| cast.resize(original.width(), sign) != *original;
                let is_lossy =
                    assumed.no_signed_wrap && loses(Sign::Signed) || assumed.no_unsigned_wrap && loses(Sign::Unsigned);
                if is_lossy { Datum::Poison } else { cast.into() }
            }
            Expression::Affine(map, _) if op.operands(ir).any(is_poison) && !map.may_be_undefined() => Datum::Poison,
            Expression::Affine(map, combine) => {
                Datum::index(self.affine_reduce(map, &op.operands(ir).collect::<SmallVec<[_; 4]>>(), combine)?)
            }
        })
    }

    fn branch(&mut self, branch: Branch) -> Outcome<Block> {
        let ir = self.function.ir;
        let known = |value: Value| match self.get(value) {
            Datum::Number(number @ Number::Int(_)) => Some(number.to_attr(value.ty(ir))),
            _ => None,
        };
        // Interning every value that passes by would be slow, and what decides a branch nearly always comes first.
        let mut constants: SmallVec<[_; 8]> = branch.operands(ir).map(|_| None).collect();
        let mut taken = branch.taken_successor(ir, &constants);
        for (position, operand) in branch.operands(ir).enumerate() {
            if taken.is_none() {
                constants[position] = known(operand);
                taken = branch.taken_successor(ir, &constants);
            }
        }
        let position = taken.ok_or_else(|| Halt::undefined("this branches on poison"))?;
        let target = branch.successor(ir, position);
        self.set_all(target.arguments(ir), self.values(branch.passed(ir, position))).map(|()| target)
    }

    fn call(&mut self, call: Call) -> Outcome {
        let ir = self.function.ir;
        let name = match call.target(ir) {
            Callee::Symbol(name) => name,
            Callee::Value(value) => match self.get(value) {
                Datum::Function(name) => *name,
                other => return Err(misused(other)),
            },
        };
        let arguments = self.values(call.call_arguments(ir));
        let results = self.machine.call(name, arguments).map_err(|halt| halt.called_from(call.location(ir), name))?;
        self.set_all(call.results(ir), results)
    }
}

#[inline]
fn settle(result: Result<impl Into<Datum>, Fault>) -> Outcome<Datum> {
    match result {
        Ok(value) => Ok(value.into()),
        Err(Fault::Poison) => Ok(Datum::Poison),
        Err(fault) => Err(fault.into()),
    }
}
