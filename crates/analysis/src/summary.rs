//! The mod/ref summary of a function: what a call may do to its arguments and to globals.

use hir_core::interfaces::{EffectKind, Function, Promise, ViewKind, has_llvm_flag};
use hir_core::traits::ReturnLike;
use hir_core::{Attr, Ir, Name, Value};

use crate::origin::{VIEW_LIMIT, as_view};
use crate::{Aliases, CallEffects, MemoryReference, Object, Place, is_marked_convergent};

/// A function that references more globals than this counts as unknown.
const MOST_GLOBALS: usize = 64;

/// The mod/ref information of a function for one argument or global.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModRef {
    /// The function may read the memory.
    pub reads: bool,
    /// The function may write the memory.
    pub writes: bool,
    /// Those accesses may fall outside the view that was passed, anywhere in the underlying buffer.
    pub reaches_whole_buffer: bool,
    /// A pointer to the memory may outlive the call, or the call may free the memory.
    pub escapes: bool,
    /// Passing poison for the argument is undefined behaviour.
    pub must_be_defined: bool,
}

/// All that a call of a function may do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The effects on each argument.
    pub arguments: Vec<ModRef>,
    /// The effects on each global that is referenced, sorted by name.
    pub globals: Vec<(Name, ModRef)>,
    /// Whether the call may read any memory that other functions can reach.
    pub reads_anywhere: bool,
    /// Whether the call may abort the program.
    pub may_abort: bool,
    /// Whether the call may fail to terminate.
    pub may_not_end: bool,
    /// Whether the call may allocate a buffer that can be told from those of other calls, if only
    /// by its address.
    pub allocates: bool,
    /// The total cost of the function's ops, if all of them may be speculated.
    pub speculation_cost: Option<u32>,
}

impl Summary {
    /// Summarizes the external function `ir` from its attributes. Returns `None` if the function
    /// may do anything.
    pub(crate) fn declared(ir: &Ir) -> Option<Self> {
        let function = ir.root().interface::<Function>(ir)?;
        let effects = function.declared_effects(ir)?;
        if is_marked_convergent(ir, ir.root()) {
            return None;
        }
        let signature = function.signature(ir);
        let can_leak = !signature.results.is_empty()
            || effects.arguments.iter().any(|permission| permission.writes);
        let never_frees = has_llvm_flag(ir.root().attributes(ir), "nofree");
        let mut arguments = Vec::new();
        for (position, permission) in effects.arguments.iter().enumerate() {
            let attributes = function
                .argument_attributes(ir, position)
                .and_then(Attr::as_dictionary)
                .unwrap_or_default();
            let may_capture = can_leak && !has_llvm_flag(attributes, "nocapture");
            // LLVM counts freeing as a write, and not as a capture.
            let may_free =
                permission.writes && !never_frees && !has_llvm_flag(attributes, "nofree");
            arguments.push(ModRef {
                reads: permission.reads,
                writes: permission.writes,
                reaches_whole_buffer: true,
                escapes: !signature.inputs[position].is_plain_data() && (may_capture || may_free),
                must_be_defined: function.argument_promises(ir, position, Promise::NoUndef),
            });
        }
        Some(Self {
            arguments,
            reads_anywhere: effects.reads_other_memory,
            may_abort: !effects.returns,
            may_not_end: !effects.returns,
            ..Self::default()
        })
    }

    /// Summarizes the function `ir`, given what `calls` knows so far of the functions that it
    /// calls. Returns `None` if the function may do anything.
    pub(crate) fn of(ir: &Ir, calls: &CallEffects) -> Option<Self> {
        let body = ir.root().region(ir, 0);
        let function = ir.root().interface::<Function>(ir)?;
        if is_marked_convergent(ir, ir.root()) {
            return None;
        }

        let mut aliases = Aliases::new(Some(calls));
        let unreferenced = |(position, argument): (usize, Value)| ModRef {
            escapes: !argument.ty(ir).is_plain_data() && aliases.escapes(ir, argument),
            must_be_defined: function.argument_promises(ir, position, Promise::NoUndef),
            ..ModRef::default()
        };
        let has_branches = body.only_block(ir).is_none();
        let must_return_defined = (0..function.signature(ir).results.len())
            .any(|position| function.result_promises(ir, position, Promise::NoUndef));
        let mut summary = Self {
            arguments: body.arguments(ir).enumerate().map(unreferenced).collect(),
            may_not_end: has_branches,
            speculation_cost: (!has_branches && !must_return_defined).then_some(0),
            ..Self::default()
        };

        for op in body.walk(ir) {
            let side_effects = aliases.side_effects(ir, op);
            if side_effects.is_unknown {
                return None;
            }
            summary.may_abort |= side_effects.may_abort;
            summary.may_not_end |= side_effects.may_not_end;
            summary.speculation_cost = match summary.speculation_cost {
                Some(cost) if op.has::<ReturnLike>(ir) || op.is_speculatable(ir) => {
                    Some(cost.saturating_add(op.schema(ir).cost()))
                }
                _ => None,
            };
            for reference in &side_effects.references {
                summary.add(ir, reference, &mut aliases)?;
            }
        }
        summary.globals.sort_by_key(|(name, _)| name.bytes());
        Some(summary)
    }

    /// Adds the effects of `other` on everything but its arguments. Returns `None` if that makes
    /// too many globals.
    pub(crate) fn add_shared_effects(&mut self, other: &Self) -> Option<()> {
        self.reads_anywhere |= other.reads_anywhere;
        self.may_abort |= other.may_abort;
        self.allocates |= other.allocates;
        let global_count = self.globals.len();
        for &(name, added) in &other.globals {
            let mod_ref = self.global_mut(name)?;
            mod_ref.reads |= added.reads;
            mod_ref.writes |= added.writes;
            mod_ref.reaches_whole_buffer |= added.reaches_whole_buffer;
        }
        if self.globals.len() > global_count {
            self.globals.sort_by_key(|(name, _)| name.bytes());
        }
        Some(())
    }

    /// Takes the function `ir` to do anything with each argument that may point to memory.
    pub(crate) fn assume_worst_of_arguments(&mut self, ir: &Ir) {
        let types = ir.root().region(ir, 0).arguments(ir).types(ir);
        for (mod_ref, ty) in self.arguments.iter_mut().zip(types) {
            if !ty.is_plain_data() {
                *mod_ref = ModRef {
                    reads: true,
                    writes: true,
                    reaches_whole_buffer: true,
                    escapes: true,
                    ..*mod_ref
                };
            }
        }
    }

    /// Records a memory reference. Returns `None` if the reference cannot be described to callers.
    fn add(
        &mut self,
        ir: &Ir,
        reference: &MemoryReference,
        aliases: &mut Aliases<'_>,
    ) -> Option<()> {
        let memref = reference.place.memref(ir);
        // Memory that holds memrefs lets them be reached in ways that this analysis does not
        // follow.
        if memref.is_some_and(|memref| memref.ty(ir).element().as_reference().is_some()) {
            return None;
        }
        if reference.kind == EffectKind::Allocate {
            self.allocates |= memref.is_none_or(|buffer| aliases.escapes(ir, buffer));
            return Some(());
        }

        if reference.kind == EffectKind::Read && matches!(reference.place, Place::Anywhere) {
            self.reads_anywhere = true;
            return Some(());
        }

        let mod_ref = match aliases.object(ir, reference.place)? {
            Object::Allocation(_) => return Some(()),
            Object::Unknown(_) => return None,
            _ if reference.kind == EffectKind::Free => return None,
            Object::Argument(position) => &mut self.arguments[position],
            Object::Global(name) => self.global_mut(name)?,
        };
        mod_ref.writes |= reference.is_write();
        mod_ref.reads |= !reference.is_write();
        mod_ref.reaches_whole_buffer |= matches!(reference.place, Place::Buffer(_))
            || memref.is_some_and(|memref| may_exceed_source(ir, memref));
        Some(())
    }

    /// Returns the entry for a global, and adds it if needed, unless there are too many.
    fn global_mut(&mut self, name: Name) -> Option<&mut ModRef> {
        let (_, mod_ref) = match self.globals.iter().position(|&(global, _)| global == name) {
            Some(position) => &mut self.globals[position],
            None if self.globals.len() == MOST_GLOBALS => return None,
            None => self.globals.push_mut((name, ModRef::default())),
        };
        Some(mod_ref)
    }
}

/// Whether some view behind `memref` may reach outside the memref that it was made from.
fn may_exceed_source(ir: &Ir, memref: Value) -> bool {
    let views = std::iter::successors(as_view(ir, memref), |(source, _)| as_view(ir, *source));
    views
        .take(VIEW_LIMIT)
        .any(|(_, kind)| matches!(kind, ViewKind::Buffer))
}
