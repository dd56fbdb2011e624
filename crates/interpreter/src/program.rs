//! The functions of one module, each decoded when it first runs. Many runs can share the decoded
//! code.
//!
//! An *arena* is the `Ir` of one function or module.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use hashbrown::HashMap;
use hir_core::interfaces::Function;
use hir_core::schema::Schema;
use hir_core::{Ir, Module, Name, Op, Symbols};

use crate::GlobalContents;
use crate::code::Code;
use crate::last_use::LastUses;
use crate::mapping::Mappings;

pub(crate) struct FunctionCode<'m> {
    pub ir: &'m Ir,
    /// The code of each block, by its index. A block is decoded when it is first entered.
    pub blocks: Vec<OnceCell<Code>>,
    pub last_uses: LastUses,
}

/// A table of symbols, ready to run at one width of `index`.
pub(crate) struct Program<'m> {
    pub module: &'m Module,
    /// The arena of the module whose functions run, which may be nested inside `module`.
    pub scope: &'m Ir,
    pub symbols: Rc<Symbols>,
    pub index_bits: u32,
    pub mappings: Rc<Mappings>,
    /// The kind of loop that runs from its shape even if it has an `Execute`.
    pub shaped_loop: Option<&'static Schema>,
    pub functions: RefCell<HashMap<Name, Rc<FunctionCode<'m>>>>,
    /// How many runs have started.
    runs: Cell<u64>,
}

impl<'m> Program<'m> {
    pub(crate) fn new(
        module: &'m Module,
        scope: &'m Ir,
        symbols: Rc<Symbols>,
        index_bits: u32,
    ) -> Self {
        Self {
            module,
            scope,
            symbols,
            index_bits,
            mappings: Rc::new(Mappings::new(module.context(), index_bits)),
            shaped_loop: None,
            functions: RefCell::default(),
            runs: Cell::new(0),
        }
    }

    /// Returns a number for a new run, which is not 0 and differs from that of every earlier run.
    pub(crate) fn start_run(&self) -> u64 {
        self.runs.set(self.runs.get() + 1);
        self.runs.get()
    }

    pub(crate) fn symbol(&self, name: Name) -> Option<Op> {
        self.symbols.get(name)
    }

    pub(crate) fn function(&self, name: Name) -> Option<Function> {
        self.symbol(name)?.interface(self.scope)
    }

    pub(crate) fn global(&self, name: Name) -> Option<GlobalContents> {
        self.symbol(name)?.interface(self.scope)
    }

    /// Returns the code of the function `name`, whose arena is `ir`.
    pub(crate) fn code(&self, name: Name, ir: &'m Ir) -> Rc<FunctionCode<'m>> {
        let mut functions = self.functions.borrow_mut();
        let code = functions.entry(name).or_insert_with(|| {
            let blocks = std::iter::repeat_with(OnceCell::new)
                .take(ir.block_capacity())
                .collect();
            Rc::new(FunctionCode {
                ir,
                blocks,
                last_uses: LastUses::new(ir),
            })
        });
        Rc::clone(code)
    }
}
