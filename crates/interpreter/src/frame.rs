//! One call of one function: its values, and the loop that runs its ops.

use std::rc::Rc;

use hir_core::attr::Number;
use hir_core::interfaces::{Branch, Call, Callee};
use hir_core::limits::recurse;
use hir_core::number::Int;
use hir_core::traits::AutomaticAllocationScope;
use hir_core::types::OwnValue;
use hir_core::{Block, Handle, Ir, Name, Op, Region, SmallVec, Term, Value, Values, interface};

use crate::code::{Action, Code, Place, Subscript};
use crate::exit::PendingExit;
use crate::foreign::Deferred;
use crate::program::FunctionCode;
use crate::{Data, Datum, Halt, Machine, MemRef, Outcome};

/// The semantics of an op that no other interface describes.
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
    /// Runs the op: reads its operands from `frame`, and sets its results there.
    ///
    /// # Errors
    ///
    /// Halts if the op is undefined on its operands, stops the program, or cannot be run.
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome;
}

/// The values of a function that is running.
pub struct Frame<'f, 'm> {
    pub(crate) machine: &'f mut Machine<'m>,
    pub(crate) function: &'f FunctionCode<'m>,
    /// The datum of each value, by its index.
    pub(crate) slots: Vec<Datum>,
    /// The regions of unknown ops that have yet to run.
    pub(crate) deferred: Vec<Deferred>,
    /// The early exit that is unwinding, if one is.
    pub(crate) exit: Option<PendingExit>,
    /// The terminator that last left a region, if the frame still holds tensors that died there.
    pub(crate) last_exit: Option<Op>,
}

/// Returns the halt for an operand that is poison, or is not of the kind that its op needs.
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
            exit: None,
            last_exit: None,
        }
    }

    /// Returns the machine, which holds the memory.
    pub fn machine(&mut self) -> &mut Machine<'m> {
        self.machine
    }

    /// Returns the memory of a global of the module around this function.
    ///
    /// # Errors
    ///
    /// Halts if there is no such global, or if its memory cannot be created.
    pub fn global(&mut self, name: Name) -> Outcome<Datum> {
        self.machine.global(name).map(Datum::MemRef)
    }

    /// Returns the datum that `value` holds, which may be poison.
    #[inline]
    pub fn get(&self, value: Value) -> &Datum {
        &self.slots[value.index()]
    }

    /// Returns the datum that each of `values` holds.
    #[inline]
    pub fn values(&self, values: Values<'_>) -> Data {
        values.map(|value| self.get(value).clone()).collect()
    }

    /// Returns the number that `value` holds.
    ///
    /// # Errors
    ///
    /// Halts if the value is poison or is not a number.
    #[inline]
    pub fn number(&self, value: Value) -> Outcome<&Number> {
        match self.get(value) {
            Datum::Number(number) => Ok(number),
            other => Err(misused(other)),
        }
    }

    /// Returns the integer that `value` holds.
    ///
    /// # Errors
    ///
    /// Halts if the value is poison or is not an integer.
    #[inline]
    pub fn int(&self, value: Value) -> Outcome<&Int> {
        match self.get(value) {
            Datum::Number(Number::Int(int)) => Ok(int),
            other => Err(misused(other)),
        }
    }

    /// Returns the signed integer that a value or a constant holds.
    ///
    /// # Errors
    ///
    /// Halts if the term is poison, or is not an integer that fits 64 bits.
    #[inline]
    pub fn index(&self, term: impl Into<Term>) -> Outcome<i64> {
        let int = match term.into() {
            Term::Value(value) => Some(self.int(value)?),
            Term::Constant(attr) => attr.as_int(),
        };
        int.and_then(Int::to_i64)
            .ok_or_else(|| Halt::unsupported("this integer does not fit 64 bits"))
    }

    /// Returns the signed integer that each of `terms` holds.
    ///
    /// # Errors
    ///
    /// Halts if [`index`](Self::index) halts for any of the terms.
    pub fn indices(
        &self,
        terms: impl IntoIterator<Item: Into<Term>>,
    ) -> Outcome<SmallVec<[i64; 4]>> {
        terms.into_iter().map(|term| self.index(term)).collect()
    }

    /// Returns the memref that `value` holds. A dialect's reference holds one too.
    ///
    /// # Errors
    ///
    /// Halts if the value is poison or is not a memref.
    #[inline]
    pub fn memref(&self, value: Value) -> Outcome<&Rc<MemRef>> {
        match self.get(value) {
            Datum::MemRef(memref) => Ok(memref),
            other => Err(misused(other)),
        }
    }

    /// Returns the content of `value`, whose type has values of its own.
    ///
    /// # Errors
    ///
    /// Halts if the value is poison or does not hold a `T`.
    pub fn own<T: OwnValue>(&self, value: Value) -> Outcome<&T> {
        let datum = self.get(value);
        datum.as_own().ok_or_else(|| misused(datum))
    }

    /// Sets `value` to `datum`, and truncates an `index` to the width of the run.
    ///
    /// # Errors
    ///
    /// Never fails. It returns an [`Outcome`] only so that it can end [`Execute::execute`].
    #[inline]
    pub fn set(&mut self, value: Value, datum: impl Into<Datum>) -> Outcome {
        let datum: Datum = datum.into();
        let datum = match self.machine.index_bits() {
            64 => datum,
            bits => datum.with_index_bits(value.ty(self.function.ir), bits),
        };
        self.put(value, datum)
    }

    /// Sets `value` to a datum that has the right width already.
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
    ///
    /// # Errors
    ///
    /// Never fails. It returns an [`Outcome`] only so that it can end [`Execute::execute`].
    pub fn poison_results(&mut self, op: Op) -> Outcome {
        self.set_all(
            op.results(self.function.ir),
            std::iter::repeat(Datum::Poison),
        )
    }

    /// Sets each of `values` to the next of `data`.
    ///
    /// # Errors
    ///
    /// Halts if there are fewer data than values.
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
        for value in values {
            let datum = data.next().ok_or_else(too_few)?;
            self.set(value, datum)?;
        }
        Ok(())
    }

    /// Runs a region of this function, and returns the operands of the terminator that leaves it.
    ///
    /// # Errors
    ///
    /// Halts if there are too few arguments, or if an op in the region halts. An early exit out of
    /// the region is a halt too, which a loop catches with [`iterate`](Self::iterate).
    pub fn run(
        &mut self,
        region: Region,
        arguments: impl IntoIterator<Item = Datum>,
    ) -> Outcome<Data> {
        let ir = self.function.ir;
        self.release_passed();
        if let Some(entry) = region.entry(ir) {
            self.set_all(entry.arguments(ir), arguments)?;
        }
        self.enter(region)
    }

    /// Runs a region whose arguments have been set.
    #[inline]
    pub(crate) fn enter(&mut self, region: Region) -> Outcome<Data> {
        let ir = self.function.ir;
        let Some(entry) = region.entry(ir) else {
            return Ok(Data::new());
        };
        let stack_height = self.machine.stack.len();
        let results = recurse(|| self.run_from(entry));
        if self.machine.stack.len() > stack_height
            && let Some(parent) = region.parent(ir)
            && parent.has::<AutomaticAllocationScope>(ir)
        {
            self.machine.release_stack(stack_height);
        }
        results
    }

    /// Runs a region that takes no arguments, and sets the results of `op` to the values that the
    /// region yields.
    ///
    /// # Errors
    ///
    /// Halts if an op in the region halts, or if the region yields too few values.
    pub fn run_for_results(&mut self, op: Op, region: Region) -> Outcome {
        let results = self.run(region, [])?;
        self.set_all(op.results(self.function.ir), results)
    }

    /// Runs `block` and its successors until a terminator leaves the region.
    fn run_from(&mut self, mut block: Block) -> Outcome<Data> {
        let function = self.function;
        let ir = function.ir;
        'blocks: loop {
            let code = function.blocks[block.index()]
                .get_or_init(|| Code::new(function, block, &self.machine.program));
            code.entries.set(code.entries.get() + 1);
            if code.last_run.replace(self.machine.run) != self.machine.run {
                self.machine.log.blocks.push((ir.id(), block));
            }
            self.machine.spend(code.instructions.len() as u64 + 1)?;

            for instruction in &code.instructions {
                let at_op = |halt: Halt| halt.at(ir, instruction.op);
                match &instruction.action {
                    Action::Exit => {
                        if instruction.may_release {
                            self.last_exit = Some(instruction.op);
                        }
                        return Ok(self.values(instruction.op.operands(ir)));
                    }
                    Action::Branch(branch) => {
                        block = self.branch(*branch).map_err(at_op)?;
                        continue 'blocks;
                    }
                    action => {
                        if let Err(halt) = self.perform(instruction.op, action) {
                            return Err(self.halted_at(halt, instruction.op));
                        }
                        if instruction.may_release {
                            self.release_passed();
                            self.release(function.last_uses.dead_after(instruction.op));
                        }
                    }
                }
            }
            return Ok(Data::new());
        }
    }

    /// Runs an op, other than a branch or the terminator that ends its region.
    #[inline]
    fn perform(&mut self, op: Op, action: &Action) -> Outcome {
        let ir = self.function.ir;
        match action {
            Action::Constant(result, datum) => self.put(*result, datum.clone()),
            Action::Elements(result, constant) => self.put_elements(*result, *constant),
            Action::Expression(result, expression) => {
                let datum = self.compute(op, *result, expression, |value| self.get(value))?;
                self.put(*result, datum)
            }
            Action::Numeric(numeric, operands) => {
                for (position, result) in op.results(ir).enumerate() {
                    let read = |value| self.get(value);
                    let datum = self.compute_numeric(*numeric, operands, position, read)?;
                    self.set(result, datum)?;
                }
                Ok(())
            }
            Action::EachLane(action, lanes) => self.compute_lanes(op, action, *lanes),
            Action::EachElement(action) => self.compute_elements(op, action),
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
            Action::Loop(code) => self.run_loop(code),
            Action::Conditional(condition) => {
                let position = usize::from(!self.get(*condition).is_true()?);
                match op.regions(ir).nth(position) {
                    Some(region) => self.run_for_results(op, region),
                    None => self.set_all(op.results(ir), []),
                }
            }
            Action::EarlyExit(target, kind) => Err(self.raise_exit(op, *target, *kind)),
            Action::Lower(lowering) => {
                let operands = self.values(op.operands(ir));
                let results = lowering.lower(&self.machine.program.mappings, &operands)?;
                self.set_all(op.results(ir), results)
            }
            Action::Raise(lowering) => {
                let operands = self.values(op.operands(ir));
                let results = lowering.raise(&self.machine.program.mappings, &operands)?;
                self.set_all(op.results(ir), results)
            }
            Action::Conversion => self.convert(op),
            Action::Unknown => self.run_unknown(op),
            Action::Unsupported(reason) => Err(Halt::unsupported(reason)),
            Action::Exit | Action::Branch(_) => Ok(()),
        }
    }

    /// Returns the memref of `place` and the position of its element, which is checked for bounds
    /// and alignment.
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

    /// Passes a branch's operands to the successor that it takes, and returns that successor.
    fn branch(&mut self, branch: Branch) -> Outcome<Block> {
        let ir = self.function.ir;
        let as_constant = |value: Value| match self.get(value) {
            Datum::Number(number @ Number::Int(_)) => Some(number.to_attr(value.ty(ir))),
            _ => None,
        };

        // Interning every operand would be slow, so they are revealed one at a time until the
        // branch is decided. The deciding operand nearly always comes first.
        let mut constants: SmallVec<[_; 8]> = branch.operands(ir).map(|_| None).collect();
        let mut taken = branch.taken_successor(ir, &constants);
        for (position, operand) in branch.operands(ir).enumerate() {
            if taken.is_some() {
                break;
            }
            constants[position] = as_constant(operand);
            taken = branch.taken_successor(ir, &constants);
        }

        let position = taken.ok_or_else(|| Halt::undefined("this branches on poison"))?;
        let target = branch.successor(ir, position);
        let passed = self.values(branch.passed(ir, position));
        self.release(self.function.last_uses.dead_on_entry(target));
        self.set_all(target.arguments(ir), passed)?;
        Ok(target)
    }

    /// Runs a direct or indirect call, and sets its results. A halt gains this call site.
    fn call(&mut self, call: Call) -> Outcome {
        let ir = self.function.ir;
        let name = match call.target(ir) {
            Callee::Symbol(name) => name,
            Callee::Value(value) => match self.get(value) {
                Datum::Function(name) => *name,
                other => return Err(misused(other)),
            },
        };
        let arguments = self.take_all(*call, call.call_arguments(ir));

        // A function value that the checker made up names no symbol.
        let is_outside_module = matches!(call.target(ir), Callee::Value(_))
            && self.machine.program.symbol(name).is_none();
        let results = if is_outside_module {
            let types: Vec<_> = call.results(ir).types(ir).collect();
            self.machine.call_outside(name, &arguments, &types, None)
        } else {
            self.machine.call(name, arguments)
        };
        let results = results.map_err(|halt| halt.called_from(call.location(ir), name))?;
        self.set_all(call.results(ir), results)
    }
}
