//! What lasts for a whole run: memory, fuel, and the calls that are under way.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::HashMap;
use hir_core::interfaces::{Function, Promise};
use hir_core::types::{DYNAMIC, Strides};
use hir_core::{ArenaId, Block, IndexWidth, Ir, Module, Name, SmallVec, Symbols, Type, interface};

use crate::buffer::{Buffer, Contents, element_size};
use crate::compare::World;
use crate::grid::Order;
use crate::program::Program;
use crate::{Data, Datum, Frame, Halt, HaltKind, Lifetime, MemRef, Outcome};

/// Every buffer starts at a multiple of this.
const PAGE_SIZE: u64 = 4096;

/// A global that can fill its memory.
#[interface(GlobalContents)]
pub trait InitialContents {
    /// The type of its memory.
    fn memory_type(self, ir: &Ir) -> Type;

    /// Makes the memory as it is when the program starts.
    fn initial_contents(self, ir: &Ir, machine: &mut Machine<'_>) -> Outcome<MemRef>;
}

/// What stops a runaway program.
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
    /// The byte that memory holds before it is written. Without one it holds poison, which stands for any.
    pub filling: Option<u8>,
    /// The order in which parallel loops run.
    pub order: Order,
    /// Whether the program's own buffers get falling addresses, and not rising ones.
    pub allocates_downwards: bool,
}

/// What a run has come across.
#[derive(Default)]
pub(crate) struct Log {
    /// Each block that it has entered, once.
    pub blocks: Vec<(ArenaId, Block)>,
    pub has_allocated: bool,
    /// Whether a parallel loop has had more than one iteration.
    pub has_run_in_parallel: bool,
}

/// Runs the functions of one module, which share its globals from call to call.
pub struct Machine<'m> {
    pub(crate) program: Rc<Program<'m>>,
    /// Tells this run from others of the same program.
    pub(crate) run: u64,
    pub(crate) globals: HashMap<Name, Rc<MemRef>>,
    pub(crate) stack: Vec<Rc<Buffer>>,
    /// The memrefs that have been converted to numbers, by those numbers.
    pub(crate) handles: HashMap<i64, Rc<MemRef>>,
    /// Stands in for the code that the module does not hold, while the checker runs it.
    pub(crate) world: Option<Box<World>>,
    pub(crate) schedule: Schedule,
    pub(crate) log: Log,
    limits: Limits,
    spent: u64,
    allocated: u64,
    depth: usize,
    /// How much of the address space has gone to the checker's buffers, and how much to the program's own.
    given_space: u64,
    own_space: u64,
}

impl<'m> Machine<'m> {
    /// A machine for a module that verifies. An `index` has 64 bits, unless the module says otherwise.
    pub fn new(module: &'m Module, limits: Limits) -> Self {
        Self::with_index_bits(
            module,
            limits,
            IndexWidth::UNKNOWN.inside(module).greatest(),
        )
    }

    /// The same, where an `index` has `index_bits`, which are at most 64.
    pub fn with_index_bits(module: &'m Module, limits: Limits, index_bits: u32) -> Self {
        let symbols = Symbols::new(module, module.root()).unwrap_or_default();
        Self::running(
            Rc::new(Program::new(module, module, Rc::new(symbols), index_bits)),
            limits,
        )
    }

    pub(crate) fn running(program: Rc<Program<'m>>, limits: Limits) -> Self {
        Self {
            run: program.start_run(),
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
            depth: 0,
            given_space: 0,
            own_space: 0,
        }
    }

    /// The module.
    pub fn module(&self) -> &'m Module {
        self.program.module
    }

    /// How many bits an `index` has in this run.
    #[inline]
    pub fn index_bits(&self) -> u32 {
        self.program.index_bits
    }

    /// The fuel that has been used.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// How often each kind of op has run, in functions that `is_counted` picks.
    pub fn counts(&self, is_counted: impl Fn(Name) -> bool) -> BTreeMap<Cow<'static, str>, u64> {
        let mut counts = BTreeMap::new();
        for (_, function) in self
            .program
            .functions
            .borrow()
            .iter()
            .filter(|(name, _)| is_counted(**name))
        {
            for code in function.blocks.iter().filter_map(OnceCell::get) {
                for instruction in &code.instructions {
                    *counts.entry(instruction.op.name(function.ir)).or_default() +=
                        code.entries.get();
                }
            }
        }
        counts
    }

    /// Uses up fuel. An op that does much work at once should pay for it.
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

    /// Allows `fuel` more than has been used so far.
    pub(crate) fn refuel(&mut self, fuel: u64) {
        self.limits.fuel = self.spent.saturating_add(fuel);
    }

    /// Takes memory, and the fuel for filling it.
    fn reserve(&mut self, bytes: u64) -> Outcome {
        if bytes > self.limits.memory.saturating_sub(self.allocated) {
            let most = self.limits.memory >> 20;
            return Err(Halt::new(
                HaltKind::Exhausted,
                format_args!("the program needs more than {most} MiB"),
            ));
        }
        self.allocated += bytes;
        self.spend(bytes / 256)
    }

    /// Calls a function. The arguments must have its types.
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
        let is_broken = |position: usize| {
            arguments[position].has_poison()
                && function.argument_promises(scope, position, Promise::NoUndef)
        };
        if let Some(position) = (0..arguments.len()).find(|&position| is_broken(position)) {
            return Err(Halt::undefined(format_args!(
                "argument #{position} is poison, and has 'llvm.noundef'"
            )));
        }
        if function.is_external(scope) {
            return self.call_outside(
                name,
                &arguments,
                function.signature(scope).results,
                Some(function),
            );
        }
        let results = self.run_body(name, function, arguments)?;
        let is_broken = |position: usize| {
            results[position].has_poison()
                && function.result_promises(scope, position, Promise::NoUndef)
        };
        if (0..results.len()).any(is_broken) {
            let message = format_args!("'@{name}' returns poison where it has 'llvm.noundef'");
            return Err(Halt::undefined(message).at(scope, *function));
        }
        Ok(results)
    }

    /// Calls code that the module does not hold. `declaration` is what the module says about that, if anything.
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
        let results = Frame::new(self, &code, vec![Datum::Poison; ir.value_capacity()])
            .run(op.region(ir, 0), arguments);
        self.depth -= 1;
        self.allocated -= frame_bytes;
        results.map_err(|halt| halt.at(ir, op))
    }

    pub(crate) fn global(&mut self, name: Name) -> Outcome<Rc<MemRef>> {
        if !self.globals.contains_key(&name) {
            let scope = self.program.scope;
            let Some(global) = self
                .program
                .symbol(name)
                .and_then(|op| op.interface::<GlobalContents>(scope))
            else {
                return Err(Halt::unsupported(format_args!("'@{name}' has no contents")));
            };
            let memref = global.initial_contents(scope, self)?;
            self.globals.insert(name, Rc::new(memref));
        }
        Ok(Rc::clone(&self.globals[&name]))
    }

    /// Makes a buffer for a memref of type `ty`. `dynamic` holds its dynamic sizes; then, for a strided layout, its
    /// offset and strides where those are dynamic. What is missing there is as in a contiguous buffer.
    pub fn allocate(&mut self, ty: Type, dynamic: &[i64], lifetime: Lifetime) -> Outcome<MemRef> {
        let unsupported = || Halt::unsupported(format_args!("memory of type {ty}"));
        let declared = ty.as_memref().ok_or_else(unsupported)?;
        let Strides { offset, strides } = declared.strides().ok_or_else(unsupported)?;
        let size = element_size(declared.element, self.index_bits()).ok_or_else(unsupported)?;

        let mut dynamic = dynamic.iter().copied();
        let mut settle = |number: i64, default: i64| {
            if number == DYNAMIC {
                dynamic.next().unwrap_or(default)
            } else {
                number
            }
        };
        let sizes: SmallVec<[i64; 4]> = ty
            .shape()
            .unwrap_or_default()
            .iter()
            .map(|&size| settle(size, 0))
            .collect();
        if sizes.iter().any(|&size| size < 0) {
            return Err(Halt::undefined("a size is negative"));
        }
        let offset = settle(offset, 0);
        let contiguous = MemRef::contiguous_strides(&sizes);
        let strides = match declared.layout {
            None => contiguous,
            Some(_) => strides
                .iter()
                .zip(contiguous)
                .map(|(&stride, default)| settle(stride, default))
                .collect(),
        };

        let elements = reach(offset, &sizes, &strides).end;
        let bytes = u64::try_from(elements.max(0).saturating_mul(size as i128)).unwrap_or(u64::MAX);
        self.reserve(bytes)?;
        self.log.has_allocated = true;
        let pages = (bytes + 1).next_multiple_of(PAGE_SIZE);
        self.own_space += pages;
        let address = if self.schedule.allocates_downwards {
            (7u64 << 28).wrapping_sub(self.own_space)
        } else {
            (1 << 30) + self.own_space - pages
        };
        let contents = Contents::unwritten(bytes as usize, self.schedule.filling);
        let buffer = Rc::new(Buffer::new(contents, lifetime, address, self.index_bits()));
        if lifetime == Lifetime::Stack {
            self.stack.push(Rc::clone(&buffer));
        }
        Ok(MemRef {
            buffer,
            shift: 0,
            element: declared.element,
            offset,
            sizes,
            strides,
            is_reachable: true,
        })
    }

    /// Makes a buffer for the checker, whose address does not depend on what the program has allocated.
    pub(crate) fn give(&mut self, bytes: u64, lifetime: Lifetime) -> Outcome<Rc<Buffer>> {
        self.reserve(bytes)?;
        let address = (1 << 20) + self.given_space;
        self.given_space += (bytes + 1).next_multiple_of(PAGE_SIZE);
        let contents = Contents::unwritten(bytes as usize, Some(0));
        Ok(Rc::new(Buffer {
            is_given: true,
            ..Buffer::new(contents, lifetime, address, self.index_bits())
        }))
    }

    /// Frees a buffer on the heap.
    pub fn free(&mut self, memref: &MemRef) -> Outcome {
        match memref.buffer.lifetime.get() {
            Lifetime::Heap => self.end(&memref.buffer),
            Lifetime::Ended => return Err(Halt::undefined("this memory has been freed already")),
            _ => return Err(Halt::undefined("this memory is not on the heap")),
        }
        Ok(())
    }

    pub(crate) fn end(&mut self, buffer: &Buffer) {
        buffer.lifetime.set(Lifetime::Ended);
        self.allocated -= buffer.contents.take().bytes.len() as u64;
    }

    pub(crate) fn release_stack(&mut self, height: usize) {
        for buffer in self.stack.split_off(height) {
            self.end(&buffer);
        }
    }
}

/// The positions from the least that a layout reaches to just past the greatest. An empty one reaches none.
pub(crate) fn reach(offset: i64, sizes: &[i64], strides: &[i64]) -> std::ops::Range<i128> {
    if sizes.contains(&0) {
        return 0..0;
    }
    let mut positions = i128::from(offset)..i128::from(offset) + 1;
    // Contiguous strides wrap for a buffer this large.
    if sizes
        .iter()
        .try_fold(1i64, |count, &size| count.checked_mul(size))
        .is_none()
    {
        return 0..i128::MAX;
    }
    for (&size, &stride) in sizes.iter().zip(strides) {
        let distance = i128::from(size - 1) * i128::from(stride);
        positions.start = positions.start.saturating_add(distance.min(0));
        positions.end = positions.end.saturating_add(distance.max(0));
    }
    positions
}
