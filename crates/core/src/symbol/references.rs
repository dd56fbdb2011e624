//! Finds the references to symbols in an op's attributes and types.

use crate::attr::Opaque;
use crate::{Attr, AttrKind, Ir, Name, Op, Type, TypeKind, limits};

impl Op {
    /// Calls `visit` with each name in each symbol reference from this op or the ops inside it,
    /// including those in nested arenas.
    pub fn for_each_symbol_used(self, ir: &Ir, visit: &mut dyn FnMut(Name)) {
        let (top, ir) = self.resolve(ir);
        for inner in top.walk(ir) {
            if inner.nested(ir).is_some() {
                limits::recurse(|| inner.for_each_symbol_used(ir, visit));
            } else {
                inner.for_each_symbol_reference(ir, &mut |path| {
                    for &name in path {
                        visit(name);
                    }
                });
            }
        }
    }

    /// Calls `visit` with the path of each symbol reference in the op's properties and attributes,
    /// and in the types of its results and block arguments.
    pub fn for_each_symbol_reference(self, ir: &Ir, visit: &mut dyn FnMut(&'static [Name])) {
        for &property in self.stored_properties(ir).iter().flatten() {
            search_attribute(property, visit);
        }
        if let Some(dictionary) = self.attribute_dictionary(ir) {
            search_attribute(dictionary, visit);
        }
        for ty in self.results(ir).types(ir) {
            search_type(ty, visit);
        }
        if self.is_leaf(ir) {
            return;
        }
        for block in self.regions(ir).flat_map(|region| region.blocks(ir)) {
            for ty in block.arguments(ir).types(ir) {
                search_type(ty, visit);
            }
        }
    }
}

/// Searches the text of an unregistered dialect. Its syntax is unknown, so whatever looks like a
/// reference counts as one.
fn search_text(opaque: Opaque, visit: &mut dyn FnMut(&'static [Name])) {
    for reference in crate::text::symbols_in(opaque.body.bytes()) {
        search_attribute(reference, visit);
    }
}

fn search_attributes(
    attributes: impl IntoIterator<Item = Attr>,
    visit: &mut dyn FnMut(&'static [Name]),
) {
    for attr in attributes {
        limits::recurse(|| search_attribute(attr, visit));
    }
}

fn search_types<'a>(
    types: impl IntoIterator<Item = &'a Type>,
    visit: &mut dyn FnMut(&'static [Name]),
) {
    for &ty in types.into_iter().filter(|ty| !ty.is_number()) {
        limits::recurse(|| search_compound_type(ty, visit));
    }
}

fn search_attribute(attr: Attr, visit: &mut dyn FnMut(&'static [Name])) {
    match attr.kind() {
        AttrKind::Integer(..)
        | AttrKind::Float(_)
        | AttrKind::AffineMap(_)
        | AttrKind::DenseArray { .. }
        | AttrKind::String(_, Type::NONE) => {}
        AttrKind::SymbolRef(path) => visit(path),
        AttrKind::Array(items) => search_attributes(items.iter().copied(), visit),
        AttrKind::Dictionary(entries) => {
            search_attributes(entries.iter().map(|&(_, value)| value), visit)
        }
        AttrKind::Dialect(member) => search_attributes(member.parameters.iter().copied(), visit),
        AttrKind::Distinct { referenced, .. } => search_attributes([referenced], visit),
        AttrKind::Type(ty) => search_types([&ty], visit),
        AttrKind::Opaque(opaque, ty) => {
            search_text(opaque, visit);
            search_types([&ty], visit);
        }
        _ => search_types(&attr.ty(), visit),
    }
}

/// Calls `visit` with the path of each symbol reference inside `ty`.
#[inline(always)]
fn search_type(ty: Type, visit: &mut dyn FnMut(&'static [Name])) {
    if !ty.is_number() {
        search_compound_type(ty, visit);
    }
}

fn search_compound_type(ty: Type, visit: &mut dyn FnMut(&'static [Name])) {
    match ty.kind() {
        TypeKind::Tuple(members) => search_types(members, visit),
        TypeKind::Function(signature) => {
            search_types(signature.inputs.iter().chain(signature.results), visit)
        }
        TypeKind::Vector { element, .. } => search_types([&element], visit),
        TypeKind::Tensor {
            element, encoding, ..
        } => {
            search_types([&element], visit);
            search_attributes(encoding, visit);
        }
        TypeKind::MemRef(memref) => {
            search_types([&memref.element], visit);
            search_attributes(memref.layout.into_iter().chain(memref.space), visit);
        }
        TypeKind::Dialect(member) => search_attributes(member.parameters.iter().copied(), visit),
        TypeKind::Opaque(opaque) => search_text(opaque, visit),
        _ => {}
    }
}
