//! What lasts for a whole run: decoded functions, memory and fuel.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::HashMap;
use hir_core::interfaces::Function;
use hir_core::types::{DYNAMIC, Strides};
use hir_core::{Ir, Module, Name, Symbols, Type, Visibility, interface};

use crate::code::Code;
use crate::memory::Buffer;
use crate::{Data, Datum, Frame, Halt, HaltKind, Lifetime, MemRef, Outcome};

/// A global that can fill its memory.
#[interface(GlobalContents)]
pub trait InitialContents {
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
        Self { fuel: 1_000_000_000, memory: 1 << 30, calls: 20_000 }
    }
}

pub(crate) struct FunctionCode<'m> {
    pub ir: &'m Ir,
    pub blocks: Vec<OnceCell<Code>>,
}

/// Stands in for the functions that a module only declares: given one's name and arguments, it gives the results.
pub(crate) type Environment<'m> = Box<dyn FnMut(&mut Machine<'m>, Name, &[Datum], &[Type]) -> Outcome<Data> + 'm>;

/// Runs the functions of one module, which share its globals from call to call.
pub struct Machine<'m> {
    module: &'m Module,
    /// The arena of the module whose functions run, which may lie inside the outermost.
    scope: &'m Ir,
    symbols: Rc<Symbols>,
    functions: HashMap<Name, Rc<FunctionCode<'m>>>,
    pub(crate) globals: HashMap<Name, Rc<MemRef>>,
    pub(crate) stack: Vec<Rc<Buffer>>,
    pub(crate) environment: Option<Environment<'m>>,
    /// What memory holds before it is written.
    pub(crate) fill: u8,
    limits: Limits,
    spent: u64,
    allocated: u64,
    depth: usize,
    next_address: u64,
}

impl<'m> Machine<'m> {
    /// A machine for a module that verifies.
    pub fn new(module: &'m Module, limits: Limits) -> Self {
        Self::within(module, module, Rc::new(Symbols::new(module, module.root()).unwrap_or_default()), limits)
    }

    pub(crate) fn within(module: &'m Module, scope: &'m Ir, symbols: Rc<Symbols>, limits: Limits) -> Self {
        let (functions, globals) = (HashMap::new(), HashMap::new());
        let (stack, environment, next_address) = (Vec::new(), None, 1 << 20);
        Self {
            module,
            scope,
            symbols,
            functions,
            globals,
            stack,
            environment,
            fill: 0,
            limits,
            spent: 0,
            allocated: 0,
            depth: 0,
            next_address,
        }
    }

    /// The module.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// The fuel that has been used.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// How often each kind of op has run, in functions that `is_counted` picks.
    pub fn counts(&self, is_counted: impl Fn(Name) -> bool) -> BTreeMap<Cow<'static, str>, u64> {
        let mut counts = BTreeMap::new();
        for (_, function) in self.functions.iter().filter(|(name, _)| is_counted(**name)) {
            for code in function.blocks.iter().filter_map(OnceCell::get) {
                code.instructions.iter().for_each(|instruction| {
                    *counts.entry(instruction.op.name(function.ir)).or_default() += code.entries.get()
                });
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

    fn reserve(&mut self, bytes: u64) -> Outcome {
        if bytes > self.limits.memory.saturating_sub(self.allocated) {
            let most = self.limits.memory >> 20;
            return Err(Halt::new(HaltKind::Exhausted, format_args!("the program needs more than {most} MiB")));
        }
        self.allocated += bytes;
        Ok(())
    }

    /// Calls a function. The arguments must have its types.
    pub fn call(&mut self, name: Name, arguments: impl IntoIterator<Item = Datum>) -> Outcome<Data> {
        let arguments: Data = arguments.into_iter().collect();
        let function = self.symbols.get(name).and_then(|op| op.interface::<Function>(self.scope));
        let function = function.ok_or_else(|| Halt::unsupported(format_args!("there is no function '@{name}'")))?;
        if arguments.iter().any(|argument| matches!(argument, Datum::Poison)) {
            return Err(Halt::undefined("an argument is poison"));
        } else if function.is_external(self.scope) {
            let mut environment =
                self.environment.take().ok_or_else(|| Halt::unsupported(format_args!("'@{name}' has no body")))?;
            let results = environment(self, name, &arguments, function.signature(self.scope).results);
            self.environment = Some(environment);
            return results;
        } else if self.depth >= self.limits.calls {
            return Err(Halt::new(
                HaltKind::Exhausted,
                format_args!("calls are nested more than {} deep", self.limits.calls),
            ));
        }
        let (op, ir) = function.resolve(self.scope);
        let decode = || {
            Rc::new(FunctionCode {
                ir,
                blocks: std::iter::repeat_with(OnceCell::new).take(ir.block_capacity()).collect(),
            })
        };
        let (code, frame_bytes) = (
            Rc::clone(self.functions.entry(name).or_insert_with(decode)),
            (ir.value_capacity() * size_of::<Datum>()) as u64,
        );
        self.reserve(frame_bytes).and_then(|()| self.spend(frame_bytes / 256))?;
        self.depth += 1;
        let results = Frame { machine: self, function: &code, slots: vec![Datum::Poison; ir.value_capacity()] }
            .run(op.region(ir, 0), arguments);
        (self.depth, self.allocated) = (self.depth - 1, self.allocated - frame_bytes);
        match results.map_err(|halt| halt.at(ir, op))? {
            results if results.iter().any(|result| matches!(result, Datum::Poison)) => {
                Err(Halt::undefined(format_args!("'@{name}' returns poison")).at(ir, op))
            }
            results => Ok(results),
        }
    }

    pub(crate) fn global(&mut self, name: Name) -> Outcome<Datum> {
        if !self.globals.contains_key(&name) {
            let global = self.symbols.get(name).and_then(|op| op.interface::<GlobalContents>(self.scope));
            let memref = global
                .ok_or_else(|| Halt::unsupported(format_args!("'@{name}' has no contents")))?
                .initial_contents(self.scope, self)?;
            self.globals.insert(name, Rc::new(memref));
        }
        Ok(Datum::MemRef(Rc::clone(&self.globals[&name])))
    }

    /// The globals that `is_wanted` picks by their visibility, in the order of the module.
    pub(crate) fn global_names(&self, is_wanted: impl Fn(Visibility) -> bool) -> Vec<Name> {
        let (ir, ops) = (self.scope, self.scope.root().region(self.scope, 0).ops(self.scope));
        ops.filter(|op| op.interface::<GlobalContents>(ir).is_some() && is_wanted(op.visibility(ir)))
            .filter_map(|op| op.symbol_name(ir))
            .collect()
    }

    /// Makes a buffer for a memref of type `ty`. `dynamic` holds its dynamic sizes; then, for a strided layout, its
    /// offset and strides where those are dynamic. What is missing there is as in a contiguous buffer.
    pub fn allocate(&mut self, ty: Type, dynamic: &[i64], lifetime: Lifetime) -> Outcome<MemRef> {
        let layout = ty.as_memref().and_then(|memref| {
            Some((memref.shape?, memref.layout, memref.strides()?, memref.element.size_in_bytes()?))
        });
        let Some((shape, attr, Strides { offset, strides }, element_size)) = layout else {
            return Err(Halt::unsupported(format_args!("memory of type {ty}")));
        };
        let mut dynamic = dynamic.iter().copied();
        let mut settle =
            |number: i64, default: i64| if number == DYNAMIC { dynamic.next().unwrap_or(default) } else { number };
        let sizes: hir_core::SmallVec<[i64; 4]> = shape.iter().map(|&size| settle(size, 0)).collect();
        if sizes.iter().any(|&size| size < 0) {
            return Err(Halt::undefined("a size is negative"));
        }
        let (offset, contiguous) = (settle(offset, 0), MemRef::contiguous_strides(&sizes));
        let strides = if attr.is_none() {
            contiguous
        } else {
            strides.iter().zip(contiguous).map(|(&stride, default)| settle(stride, default)).collect()
        };
        let reach = |(&size, &stride): (&i64, &i64)| i128::from(size - 1) * i128::from(stride.max(0));
        let elements = if sizes.contains(&0) {
            0
        } else {
            sizes.iter().zip(&strides).map(reach).fold(i128::from(offset) + 1, i128::saturating_add)
        };
        let has_wrapped =
            sizes.iter().try_fold(1i64, |count, &size| count.checked_mul(size)).is_none() && !sizes.contains(&0);
        let bytes = u64::try_from(elements.max(0).saturating_mul(element_size.into()))
            .ok()
            .filter(|_| !has_wrapped)
            .unwrap_or(u64::MAX);
        self.reserve(bytes).and_then(|()| self.spend(bytes / 256))?;
        let buffer = Rc::new(Buffer {
            bytes: RefCell::new(vec![self.fill; bytes as usize]),
            lifetime: Cell::new(lifetime),
            address: self.next_address,
        });
        self.next_address += (bytes + 1).next_multiple_of(4096);
        self.stack.extend((lifetime == Lifetime::Stack).then(|| Rc::clone(&buffer)));
        Ok(MemRef { buffer, shift: 0, element: ty.element(), offset, sizes, strides, is_reachable: true })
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

    fn end(&mut self, buffer: &Buffer) {
        buffer.lifetime.set(Lifetime::Ended);
        self.allocated -= buffer.bytes.take().len() as u64;
    }

    pub(crate) fn release_stack(&mut self, height: usize) {
        self.stack.split_off(height).iter().for_each(|buffer| self.end(buffer));
    }
}
