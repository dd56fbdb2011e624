//! One call of one function: its values, and the loop that runs its ops.

use std::rc::Rc;

use hir_core::attr::Number;
use hir_core::interfaces::{Branch, Call, Callee};
use hir_core::limits::recurse;
use hir_core::number::Int;
use hir_core::traits::AutomaticAllocationScope;
use hir_core::{Block, Handle, Ir, Name, Op, Region, SmallVec, Term, Value, Values, interface};

use crate::code::{Action, Code, Place, Subscript};
use crate::foreign::Deferred;
use crate::program::FunctionCode;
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
    /// The regions of unknown ops that have yet to run.
    pub(crate) deferred: Vec<Deferred>,
}

#[cold]
pub(crate) fn misused(datum: &Datum) -> Halt {
    match datum {
        Datum::Poison => Halt::undefined("an operand is poison"),
        _ => Halt::unsupported("an operand is not of the kind that this op computes with"),
    }
}

impl<'f, 'm> Frame<'f, 'm> {
    pub(crate) fn new(
        machine: &'f mut Machine<'m>,
        function: &'f FunctionCode<'m>,
        slots: Vec<Datum>,
    ) -> Self {
        Self {
            machine,
            function,
            slots,
            deferred: Vec::new(),
        }
    }

    /// The machine, which holds the memory.
    pub fn machine(&mut self) -> &mut Machine<'m> {
        self.machine
    }

    /// The memory of a global of the module around this function.
    pub fn global(&mut self, name: Name) -> Outcome<Datum> {
        self.machine.global(name).map(Datum::MemRef)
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
        int.and_then(Int::to_i64)
            .ok_or_else(|| Halt::unsupported("this integer does not fit 64 bits"))
    }

    /// The same for each of a list.
    pub fn indices(
        &self,
        terms: impl IntoIterator<Item: Into<Term>>,
    ) -> Outcome<SmallVec<[i64; 4]>> {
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
        let datum = match self.machine.index_bits() {
            64 => datum.into(),
            bits => datum.into().fitted(value.ty(self.function.ir), bits),
        };
        self.put(value, datum)
    }

    /// The same, for a datum that has the right width already.
    #[inline]
    pub(crate) fn put(&mut self, value: Value, datum: Datum) -> Outcome {
        self.slots[value.index()] = datum;
        Ok(())
    }

    /// Whether some operand of `op` is poison.
    pub fn has_poison_operand(&self, op: Op) -> bool {
        op.operands(self.function.ir)
            .any(|operand| matches!(self.get(operand), Datum::Poison))
    }

    /// Makes every result of `op` poison.
    pub fn poison_results(&mut self, op: Op) -> Outcome {
        self.set_all(
            op.results(self.function.ir),
            std::iter::repeat(Datum::Poison),
        )
    }

    /// Gives each of `values` its content.
    #[inline]
    pub fn set_all(
        &mut self,
        values: Values<'_>,
        data: impl IntoIterator<Item = Datum>,
    ) -> Outcome {
        let mut data = data.into_iter();
        let too_few = || {
            Halt::unsupported(
                "its `Execute` gives too few values for a region's arguments or its results",
            )
        };
        values
            .into_iter()
            .try_for_each(|value| self.set(value, data.next().ok_or_else(too_few)?))
    }

    /// Runs a region of this function, and returns the operands of the terminator that leaves it.
    pub fn run(
        &mut self,
        region: Region,
        arguments: impl IntoIterator<Item = Datum>,
    ) -> Outcome<Data> {
        let Some(entry) = region.entry(self.function.ir) else {
            return Ok(Data::new());
        };
        self.set_all(entry.arguments(self.function.ir), arguments)?;
        let ir = self.function.ir;
        let stack = self.machine.stack.len();
        let results = recurse(|| self.run_from(entry))?;
        if self.machine.stack.len() > stack
            && region
                .parent(ir)
                .is_some_and(|op| op.has::<AutomaticAllocationScope>(ir))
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
        let function = self.function;
        let ir = self.function.ir;
        'blocks: loop {
            let code = function.blocks[block.index()]
                .get_or_init(|| Code::new(ir, block, self.machine.index_bits()));
            code.entries.set(code.entries.get() + 1);
            if code.last_run.replace(self.machine.run) != self.machine.run {
                self.machine.log.blocks.push((ir.id(), block));
            }
            self.machine.spend(code.instructions.len() as u64 + 1)?;
            for instruction in &code.instructions {
                match &instruction.action {
                    Action::Exit => return Ok(self.values(instruction.op.operands(ir))),
                    Action::Branch(branch) => {
                        block = self
                            .branch(*branch)
                            .map_err(|halt| halt.at(ir, instruction.op))?;
                        continue 'blocks;
                    }
                    action => self
                        .act(instruction.op, action)
                        .map_err(|halt| halt.at(ir, instruction.op))?,
                }
            }
            return Ok(Data::new());
        }
    }

    #[inline]
    fn act(&mut self, op: Op, action: &Action) -> Outcome {
        let ir = self.function.ir;
        match action {
            Action::Constant(result, datum) => self.put(*result, datum.clone()),
            Action::Expression(result, expression) => {
                let datum = self.compute(op, *result, expression, |value| self.get(value))?;
                self.put(*result, datum)
            }
            Action::Numeric(numeric, operands) => {
                for (position, result) in op.results(ir).enumerate() {
                    let datum = self
                        .compute_numeric(*numeric, operands, position, |value| self.get(value))?;
                    self.set(result, datum)?;
                }
                Ok(())
            }
            Action::EachLane(action, lanes) => self.each_lane(op, action, *lanes),
            Action::Load(result, place) => {
                let (memref, position) = self.locate(place)?;
                self.put(*result, memref.load(position)?)
            }
            Action::Store(value, place) => {
                let (memref, position) = self.locate(place)?;
                memref.store(position, self.get(*value))
            }
            Action::Call(call) => self.call(*call),
            Action::Custom(custom) => custom.execute(ir, self),
            Action::Synchronizing(custom) => {
                if let Some(world) = &mut self.machine.world {
                    world.synchronize();
                }
                custom.execute(ir, self)
            }
            Action::Conversion => self.convert(op),
            Action::Unknown => self.run_unknown(op),
            Action::Unsupported(why) => Err(Halt::unsupported(why)),
            Action::Exit | Action::Branch(_) => Ok(()),
        }
    }

    #[inline]
    fn locate(&self, place: &Place) -> Outcome<(&MemRef, i64)> {
        let memref = self.memref(place.memref)?;
        let position = memref.locate(|dimension| match &place.subscripts[dimension] {
            Subscript::Shifted(value, shift) => Ok(self.index(*value)?.saturating_add(*shift)),
            Subscript::Affine(map, result, operands) => self.affine(*map, *result, operands),
        })?;
        memref.check_alignment(position, place.alignment)?;
        Ok((memref, position))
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
        self.set_all(
            target.arguments(ir),
            self.values(branch.passed(ir, position)),
        )
        .map(|()| target)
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
        let is_made_up = matches!(call.target(ir), Callee::Value(_))
            && self.machine.program.symbol(name).is_none();
        let results = if is_made_up {
            let types: Vec<_> = call.results(ir).types(ir).collect();
            self.machine.call_outside(name, &arguments, &types, None)
        } else {
            self.machine.call(name, arguments)
        };
        let results = results.map_err(|halt| halt.called_from(call.location(ir), name))?;
        self.set_all(call.results(ir), results)
    }
}
