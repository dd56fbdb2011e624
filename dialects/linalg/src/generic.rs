//! `linalg.generic`, and the ops that stand in the body of any structured op.

use hir_core::diagnostic::counted;
use hir_core::prelude::*;
use hir_interpreter::Execute;

use crate::structured::{Structured, element_type, structured_ops};
use crate::syntax::{Operands, name_elements, print_operands};
use crate::{AnyShaped, IndexingMaps, IteratorType, IteratorTypes, Nest, StructuredOpInterface};

/// Runs its body in a nest of loops. Each iteration reads the element of each operand that the
/// operand's indexing map gives, and writes what the body yields to those of the outputs.
#[op(
    name = "linalg.generic",
    traits(RecursiveEffects, EndsWith<Yield>, Cost<1000>),
    implements(Syntax, StructuredOpInterface, DestinationStyleOpInterface, Execute)
)]
pub struct Generic {
    inputs: Variadic<Operand>,
    outputs: Variadic<Operand<AnyShaped>>,
    indexing_maps: Property<IndexingMaps>,
    iterator_types: Property<IteratorTypes>,
    doc: Option<Property<Name>>,
    library_call: Option<Property<Name>>,
    updated: Variadic<OpResult<RankedTensor>>,
    body: Region,
}

structured_ops!(Generic);

/// The properties that the leading dictionary shows.
const SHOWN: [&str; 4] = ["doc", "indexing_maps", "iterator_types", "library_call"];

impl StructuredOpInterface for Generic {
    fn nest(self, ir: &Ir) -> Nest {
        let iterators = Self::ITERATOR_TYPES.get(ir, *self).into_iter();
        let maps = Self::INDEXING_MAPS.get(ir, *self).into_iter();
        Nest {
            iterators: iterators.flat_map(IteratorTypes::iter).collect(),
            subscripts: maps.flat_map(IndexingMaps::subscripts).collect(),
        }
    }

    fn check_own_rules(self, ir: &Ir, _: &[Type]) -> Result<()> {
        let depth = self.iterator_types(ir).iter().count();
        self.indexing_maps(ir).check_inputs(ir, *self, depth)
    }
}

/// Returns the iterator types that an array of strings spells.
fn spelled_iterator_types(strings: Attr) -> Option<IteratorTypes> {
    let by_keyword = |string: &Attr| {
        let keyword = string.to::<Name>()?;
        let mut all = IteratorType::ALL.iter().copied();
        all.find(|iterator| keyword == iterator.keyword())
    };
    let types: Option<Vec<_>> = strings.to::<&[Attr]>()?.iter().map(by_keyword).collect();
    types.map(IteratorTypes::new)
}

impl Syntax for Generic {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let location = parser.location();
        let Some(entries) = parser.attribute()?.as_dictionary() else {
            let message = "expected a dictionary with 'indexing_maps' and 'iterator_types'";
            return Err(Diagnostic::error(location, message));
        };
        state.add_attributes(entries.iter().copied());
        let Some(types) = state
            .attribute("iterator_types")
            .and_then(spelled_iterator_types)
        else {
            let message = "'iterator_types' must be an array of \"parallel\" and \"reduction\"";
            return Err(Diagnostic::error(location, message));
        };
        state.set(Self::ITERATOR_TYPES, types);

        Operands::parse(parser, state)?;
        if parser.eat("attrs") {
            parser.expect("=")?;
            parser.attributes(state)?;
        }
        parser.region(state, &[])?;
        state.result_types.extend(parser.optional_result_types()?);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        let iterators = self.iterator_types(ir).iter();
        let keywords: Vec<_> = iterators.map(|each| Attr::string(each.keyword())).collect();
        let entries = SHOWN.into_iter().filter_map(|name| match name {
            "iterator_types" => Some((name.into(), Attr::array(&keywords))),
            _ => Some((name.into(), self.attribute(ir, name)?)),
        });
        printer.text(" ").attribute(Attr::dictionary(entries));
        print_operands(ir, *self, printer);
        if !self.attributes(ir).is_empty() {
            printer.text(" attrs = ").attributes(*self, &SHOWN);
        }
        printer.text(" ").region_with_terminator(self.body(ir));
        printer.optional_result_types(self.results(ir));
    }

    /// Without operands, the body would be read back as a dictionary.
    fn fits_syntax(self, ir: &Ir) -> bool {
        !self.operands(ir).is_empty()
    }
}

impl NameResults for Generic {
    fn name_results(self, _: &Ir, _: &mut ResultNamer<'_>) {}

    fn name_arguments(self, ir: &Ir, _: Region, name: &mut ResultNamer<'_>) {
        name_elements(ir, *self, "out", name);
    }
}

/// Returns the structured op in whose body `op` stands.
fn enclosing(ir: &Ir, op: Op) -> Option<Structured> {
    op.parent(ir)?.interface(ir)
}

const NEEDS_PARENT: &str = "must stand directly in the body of a structured op of linalg";

/// Ends the body of a structured op, and gives the new element of each output.
#[op(
    name = "linalg.yield",
    traits(Pure, ReturnLike),
    implements(Syntax, Verify)
)]
pub struct Yield {
    values: Variadic<Operand>,
}

impl Syntax for Yield {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let names = parser.value_names()?;
        parser.attributes(state)?;
        let mut types = Vec::new();
        if !names.is_empty() {
            parser.expect(":")?;
            types = parser.separated(Parser::ty)?;
        }
        state.add_operands(parser.resolve_each(&names, &types)?);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        let values = self.values(ir);
        if values.is_empty() {
            printer.attributes(*self, &[]);
        } else {
            printer
                .text(" ")
                .values(values.clone())
                .attributes(*self, &[]);
            printer.text(" : ").types(values.types(ir));
        }
    }
}

impl Verify for Yield {
    fn verify(self, ir: &Ir) -> Result<()> {
        let Some(parent) = enclosing(ir, *self) else {
            return Err(self.error(ir, NEEDS_PARENT));
        };
        let outputs = parent.outputs(ir);
        ensure!(
            ir,
            self,
            self.values(ir).len() == outputs.len(),
            "gives {}, but the op around it has {}",
            counted(self.values(ir).len(), "value"),
            counted(outputs.len(), "output")
        );
        for (given, output) in self.values(ir).types(ir).zip(outputs.types(ir)) {
            ensure!(
                ir,
                self,
                given == element_type(output),
                "gives {given} for an element of {output}"
            );
        }
        Ok(())
    }
}

/// Gives the index of one loop of the structured op around it, where 0 is the outermost.
#[op(
    name = "linalg.index",
    traits(Pure, Pinned),
    implements(Verify),
    format = "$dim attr-dict `:` type($output)"
)]
pub struct LoopIndex {
    dim: Property<i64>,
    output: OpResult<Index>,
}

impl Verify for LoopIndex {
    fn verify(self, ir: &Ir) -> Result<()> {
        let Some(parent) = enclosing(ir, *self) else {
            return Err(self.error(ir, NEEDS_PARENT));
        };
        let depth = parent.nest(ir).depth();
        ensure!(
            ir,
            self,
            (0..depth as i64).contains(&self.dim(ir)),
            "asks for loop {}, but the op around it has {}",
            self.dim(ir),
            counted(depth, "loop")
        );
        Ok(())
    }
}
