//! The state of a whole run: memory, fuel, and the calls that are under way.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::HashMap;
use hir_core::interfaces::{Function, Promise};
use hir_core::{ArenaId, Attr, Block, IndexWidth, Ir, Module, Name, Symbols, Type, interface};

use crate::buffer::Buffer;
use crate::compare::World;
use crate::grid::Order;
use crate::program::Program;
use crate::tensor::Ledger;
use crate::{Data, Datum, Frame, Halt, HaltKind, Iteration, MemRef, Outcome};

/// A global that can create its initial memory.
#[interface(GlobalContents)]
pub trait InitialContents {
    /// Returns the type of the global's memory.
    fn memory_type(self, ir: &Ir) -> Type;

    /// Allocates the global's memory, with the contents that it has when the program starts.
    ///
    /// # Errors
    ///
    /// Halts if the memory cannot be allocated or filled.
    fn initial_contents(self, ir: &Ir, machine: &mut Machine<'_>) -> Outcome<MemRef>;
}

/// The limits that stop a runaway program.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// About how many ops may run.
    pub fuel: u64,
    /// How many bytes may be allocated at once.
    pub memory: u64,
    /// How many calls may be under way at once.
    pub calls: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 1_000_000_000,
            memory: 1 << 30,
            calls: 20_000,
        }
    }
}

/// The choices that the language leaves open, and that a defined program may not depend on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Schedule {
    /// The byte that memory holds before it is written. With `None`, unwritten memory holds poison,
    /// which stands for any byte.
    pub filling: Option<u8>,
    /// The order in which parallel loops run.
    pub order: Order,
    /// Whether the program's own buffers get falling addresses, and not rising ones.
    pub allocates_downwards: bool,
}

/// A record of what has happened in a run.
#[derive(Default)]
pub(crate) struct Log {
    /// Each block that the run has entered, listed once.
    pub blocks: Vec<(ArenaId, Block)>,
    /// Whether the program has allocated a buffer of its own, or an empty tensor.
    pub has_allocated: bool,
    /// Whether a parallel loop has had more than one iteration.
    pub has_run_in_parallel: bool,
    /// The fuel that went to copying tensors of which the old version might still be read.
    pub fuel_for_copies: u64,
}

/// Runs the functions of one module, which share its globals from call to call.
pub struct Machine<'m> {
    pub(crate) program: Rc<Program<'m>>,
    /// A number that distinguishes this run from other runs of the same program.
    pub(crate) run: u64,
    /// The memory of each global that has been used.
    pub(crate) globals: HashMap<Name, Rc<MemRef>>,
    /// The live buffers with [`Lifetime::Stack`](crate::Lifetime::Stack), oldest first.
    pub(crate) stack: Vec<Rc<Buffer>>,
    /// The memrefs that have been cast to integers, keyed by those integers.
    pub(crate) handles: HashMap<i64, Rc<MemRef>>,
    /// Stands in for the code that the module does not hold, while the checker runs it.
    pub(crate) world: Option<Box<World>>,
    pub(crate) schedule: Schedule,
    pub(crate) log: Log,
    pub(crate) limits: Limits,
    /// The fuel that has been used.
    spent: u64,
    /// The bytes that live buffers and frames take.
    pub(crate) allocated: u64,
    pub(crate) tensors: Rc<Ledger>,
    /// The vector or the tensor of each constant that has been used.
    pub(crate) constants: HashMap<Attr, Datum>,
    /// The text that the program has printed.
    printed: String,
    /// How many calls are under way.
    depth: usize,
    /// The address space that has gone to the checker's buffers.
    pub(crate) given_space: u64,
    /// The address space that has gone to the program's own buffers.
    pub(crate) own_space: u64,
}

impl<'m> Machine<'m> {
    /// Creates a machine for a module that verifies. An `index` has 64 bits, unless the module says
    /// otherwise.
    pub fn new(module: &'m Module, limits: Limits) -> Self {
        let index_bits = IndexWidth::UNKNOWN.inside(module).greatest();
        Self::with_index_bits(module, limits, index_bits)
    }

    /// Creates a machine on which an `index` has `index_bits` bits, which must be at most 64.
    pub fn with_index_bits(module: &'m Module, limits: Limits, index_bits: u32) -> Self {
        // Only duplicate names make this fail, and the verifier rejects those.
        let symbols = Symbols::new(module, module.root()).unwrap_or_default();
        let program = Program::new(module, module, Rc::new(symbols), index_bits);
        Self::running(Rc::new(program), limits)
    }

    /// Starts a new run of a program, whose decoded code other runs may share.
    pub(crate) fn running(program: Rc<Program<'m>>, limits: Limits) -> Self {
        Self {
            run: program.start_run(),
            tensors: Rc::new(Ledger::new(program.index_bits)),
            program,
            globals: HashMap::new(),
            stack: Vec::new(),
            handles: HashMap::new(),
            world: None,
            schedule: Schedule::default(),
            log: Log::default(),
            limits,
            spent: 0,
            allocated: 0,
            constants: HashMap::new(),
            printed: String::new(),
            depth: 0,
            given_space: 0,
            own_space: 0,
        }
    }

    /// Returns the module that is being run.
    pub fn module(&self) -> &'m Module {
        self.program.module
    }

    /// Returns how many bits an `index` has in this run.
    #[inline]
    pub fn index_bits(&self) -> u32 {
        self.program.index_bits
    }

    /// Returns the fuel that has been used.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// Returns how often each kind of op has run, in the functions that `is_counted` accepts.
    pub fn counts(&self, is_counted: impl Fn(Name) -> bool) -> BTreeMap<Cow<'static, str>, u64> {
        let mut counts = BTreeMap::new();
        for (&name, function) in self.program.functions.borrow().iter() {
            if !is_counted(name) {
                continue;
            }
            for code in function.blocks.iter().filter_map(OnceCell::get) {
                for instruction in &code.instructions {
                    let op_name = instruction.op.name(function.ir);
                    *counts.entry(op_name).or_default() += code.entries.get();
                }
            }
        }
        counts
    }

    /// Uses up fuel. An op that does much work at once should pay for that work.
    ///
    /// # Errors
    ///
    /// Halts if the fuel runs out.
    #[inline]
    pub fn spend(&mut self, fuel: u64) -> Outcome {
        self.spent = self.spent.saturating_add(fuel);
        if self.spent > self.limits.fuel {
            return Err(Halt::new(
                HaltKind::Exhausted,
                format_args!("the program has not ended after {} ops", self.limits.fuel),
            ));
        }
        Ok(())
    }

    /// Adds `text` to what the program has printed, which the checker compares. Text cannot stand
    /// for poison, so an op that is to print poison halts with undefined behaviour.
    ///
    /// # Errors
    ///
    /// Halts if memory or fuel runs out.
    pub fn print(&mut self, text: &str) -> Outcome {
        self.reserve(text.len() as u64)?;
        self.printed.push_str(text);
        Ok(())
    }

    /// Returns the text that the program has printed.
    pub fn printed(&self) -> &str {
        &self.printed
    }

    /// Sets the limit to `fuel` more than has been used so far.
    pub(crate) fn refuel(&mut self, fuel: u64) {
        self.limits.fuel = self.spent.saturating_add(fuel);
    }

    /// Calls the function `name`. The arguments must have the types of its signature.
    ///
    /// # Errors
    ///
    /// Halts if there is no such function, if poison breaks an `llvm.noundef`, or if the function
    /// halts.
    pub fn call(
        &mut self,
        name: Name,
        arguments: impl IntoIterator<Item = Datum>,
    ) -> Outcome<Data> {
        let scope = self.program.scope;
        let Some(function) = self.program.function(name) else {
            return Err(Halt::unsupported(format_args!(
                "there is no function '@{name}'"
            )));
        };

        let arguments: Data = arguments.into_iter().collect();
        let breaks_noundef = |position: usize| {
            function.argument_promises(scope, position, Promise::NoUndef)
                && arguments[position].has_poison()
        };
        if let Some(position) = (0..arguments.len()).find(|&position| breaks_noundef(position)) {
            return Err(Halt::undefined(format_args!(
                "argument #{position} is poison, and has 'llvm.noundef'"
            )));
        }

        if function.is_external(scope) {
            let result_types = function.signature(scope).results;
            return self.call_outside(name, &arguments, result_types, Some(function));
        }
        let results = self.run_body(name, function, arguments)?;
        let breaks_noundef = |position: usize| {
            function.result_promises(scope, position, Promise::NoUndef)
                && results[position].has_poison()
        };
        if (0..results.len()).any(breaks_noundef) {
            let message = format_args!("'@{name}' returns poison where it has 'llvm.noundef'");
            return Err(Halt::undefined(message).at(scope, *function));
        }
        Ok(results)
    }

    /// Calls code that the module does not hold. `declaration` is the module's declaration of the
    /// callee, if it has one.
    pub(crate) fn call_outside(
        &mut self,
        name: Name,
        arguments: &[Datum],
        result_types: &[Type],
        declaration: Option<Function>,
    ) -> Outcome<Data> {
        let mut world = self
            .world
            .take()
            .ok_or_else(|| Halt::unsupported(format_args!("'@{name}' has no body")))?;
        let results = world.call(self, name, arguments, result_types, declaration);
        self.world = Some(world);
        results
    }

    fn run_body(&mut self, name: Name, function: Function, arguments: Data) -> Outcome<Data> {
        if self.depth >= self.limits.calls {
            let message = format_args!("calls are nested more than {} deep", self.limits.calls);
            return Err(Halt::new(HaltKind::Exhausted, message));
        }

        let (op, ir) = function.resolve(self.program.scope);
        let code = self.program.code(name, ir);
        let frame_bytes = (ir.value_capacity() * size_of::<Datum>()) as u64;
        self.reserve(frame_bytes)?;
        self.depth += 1;
        let slots = vec![Datum::Poison; ir.value_capacity()];
        let ending = Frame::new(self, &code, slots).iterate(op.region(ir, 0), arguments);
        self.depth -= 1;
        self.allocated -= frame_bytes;
        let (Iteration::Finished(results)
        | Iteration::Continued(results)
        | Iteration::Left(results)) = ending.map_err(|halt| halt.at(ir, op))?;
        Ok(results)
    }

    /// Returns the memory of a global, which is created on first use.
    pub(crate) fn global(&mut self, name: Name) -> Outcome<Rc<MemRef>> {
        if !self.globals.contains_key(&name) {
            let scope = self.program.scope;
            let Some(global) = self.program.global(name) else {
                return Err(Halt::unsupported(format_args!("'@{name}' has no contents")));
            };
            let memref = global.initial_contents(scope, self)?;
            self.globals.insert(name, Rc::new(memref));
        }
        Ok(Rc::clone(&self.globals[&name]))
    }
}
