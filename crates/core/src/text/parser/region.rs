//! Reads regions, blocks and their arguments.

use super::{Kind, Parser, ValueName, lossy};
use crate::schema::Flags;
use crate::{
    Block, Brackets, Builder, Diagnostic, HandleMap, Location, Name, OpState, Position, Region,
    Result, Type,
};

/// An argument of a region that is named before the region starts.
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    /// The argument's name.
    pub name: ValueName,
    /// The argument's type.
    pub ty: Type,
    /// The argument's source location.
    pub location: Location,
}

impl Argument {
    /// Returns an argument whose location is where its name is written.
    pub fn new(name: ValueName, ty: Type) -> Self {
        Self {
            name,
            ty,
            location: name.location(),
        }
    }
}

/// The loop-carried values of a loop, as its syntax gives them.
#[derive(Clone, Debug, Default)]
pub struct Carried {
    /// The region arguments that hold the values inside the loop.
    pub arguments: Vec<Argument>,
    /// The initial values.
    pub inits: smallvec::SmallVec<[crate::Value; 4]>,
}

impl Carried {
    /// Adds the initial values to `state` as its next operand field, and a result for each.
    pub fn add_to(&self, state: &mut OpState) {
        state.add_operands(self.inits.iter().copied());
        state
            .result_types
            .extend(self.arguments.iter().map(|argument| argument.ty));
    }
}

/// The blocks that have been named in the innermost region.
pub(super) type BlockTable<'s> = HandleMap<&'s [u8], NamedBlock>;

pub(super) struct NamedBlock {
    block: Block,
    /// Where the block is defined, or, until then, where it was first mentioned.
    offset: usize,
    is_defined: bool,
}

impl<'s> Parser<'s> {
    /// Reads a region whose entry block takes `arguments`, and adds the region to `state`.
    ///
    /// If the op has a single block in each region, an empty region gets that block. A terminator
    /// that the op may leave out is added.
    ///
    /// # Errors
    ///
    /// Fails if the region is malformed, or if it uses a block that it does not define.
    pub fn region(&mut self, state: &mut OpState, arguments: &[Argument]) -> Result<Region> {
        let region = self.completed_region(state, arguments)?;
        state.regions.push(region);
        Ok(region)
    }

    /// Adds a region with no blocks to `state`, in place of a region that the text leaves out.
    pub fn absent_region(&mut self, state: &mut OpState) {
        state.regions.push(self.ir.create_region());
    }

    /// Reads a region, and adds the block and the terminator that the op's syntax may leave out.
    pub(super) fn completed_region(
        &mut self,
        state: &OpState,
        arguments: &[Argument],
    ) -> Result<Region> {
        let region = self.bare_region(arguments)?;
        if state.schema.flags.contains(Flags::SINGLE_BLOCK) && region.is_empty(&self.ir) {
            region.add_block(&mut self.ir);
        }
        if let Some(terminator) = state.schema.terminator()
            && let Some(last) = region.blocks(&self.ir).last()
            && last.terminator(&self.ir).is_none()
        {
            let mut builder = Builder::new(&mut self.ir, Position::End(last), state.location);
            builder.create_with_declared_regions(OpState::new(terminator, state.location), 0);
        }
        Ok(region)
    }

    /// Reads a region exactly as it is written.
    pub(super) fn bare_region(&mut self, arguments: &[Argument]) -> Result<Region> {
        self.expect("{")?;
        let region = self.ir.create_region();
        let outer_blocks = std::mem::take(&mut self.blocks);
        self.nested(|parser| parser.scoped(|parser| parser.blocks_of(region, arguments)))?;
        self.check_blocks_are_defined()?;
        self.blocks = outer_blocks;
        self.advance();
        Ok(region)
    }

    /// Reads the blocks of `region`, and stops before the closing brace.
    fn blocks_of(&mut self, region: Region, arguments: &[Argument]) -> Result<()> {
        let mut block = None;
        if !arguments.is_empty() {
            if self.is_at_block() {
                return Err(self.error(
                    "this block's arguments were named before the region, so it takes no label",
                ));
            }
            let entry = region.add_block(&mut self.ir);
            block = Some(entry);
            for &argument in arguments {
                self.add_argument(entry, argument)?;
            }
        }
        if self.take_recovering_module() {
            return self.module_body_in_recovery(region);
        }
        while !self.is_at("}") {
            if self.is_at_block() {
                block = Some(self.label(region)?);
            } else {
                let block = *block.get_or_insert_with(|| region.add_block(&mut self.ir));
                self.operation(block)?;
            }
        }
        Ok(())
    }

    fn add_argument(&mut self, block: Block, argument: Argument) -> Result<()> {
        let value = block.add_argument(&mut self.ir, argument.ty, argument.location);
        self.define(argument.name, value, 1)
    }

    /// Reads `^name(%a: i32):`, and adds that block to `region`.
    pub(super) fn label(&mut self, region: Region) -> Result<Block> {
        let offset = self.token.start;
        let name = self.text();
        let known = self.named_block()?;
        let block = known.block;
        let was_defined = std::mem::replace(&mut known.is_defined, true);
        let earlier = Location::at(std::mem::replace(&mut known.offset, offset));
        if was_defined {
            let error = Diagnostic::error(
                Location::at(offset),
                format_args!("redefinition of block '{}'", lossy(name)),
            );
            return Err(error.label(earlier, "first defined here"));
        }
        block.move_into(&mut self.ir, region, None);
        if let Some(names) = &mut self.ir.names {
            names.blocks.insert(block, Name::new(&name[1..]));
        }
        if self.is_at("(") {
            self.list(Brackets::Round, |parser| {
                let name = parser.defined_value_name()?;
                let ty = parser.colon_type()?;
                let location = parser.trailing_location(name.location())?;
                parser.add_argument(block, Argument { name, ty, location })
            })?;
        }
        self.expect(":")?;
        Ok(block)
    }

    /// Reads `^name`, and returns its entry in the table. The first mention creates the block.
    fn named_block(&mut self) -> Result<&mut NamedBlock> {
        let offset = self.token.start;
        let name = self.take(Kind::BlockName, "a block such as ^name")?;
        Ok(self.blocks.entry(name).or_insert_with(|| NamedBlock {
            block: self.ir.create_block(),
            offset,
            is_defined: false,
        }))
    }

    /// Whether `^name` comes next.
    #[inline]
    pub fn is_at_block(&self) -> bool {
        self.token.kind == Kind::BlockName
    }

    /// Reads `^name`, a block of the region around the op.
    ///
    /// # Errors
    ///
    /// Fails if no block name comes next, or if the op is a function or a module.
    pub fn successor(&mut self) -> Result<Block> {
        let location = self.location();
        let block = self.named_block()?.block;
        if !block.is_live(&self.ir) {
            return Err(Diagnostic::error(
                location,
                "a function or a module cannot branch",
            ));
        }
        Ok(block)
    }

    /// Reads `(%a = %x, %b = %y)`, and returns the names being defined and the values being used.
    ///
    /// # Errors
    ///
    /// Fails if the list is malformed.
    pub fn assignments(&mut self) -> Result<(Vec<ValueName>, Vec<ValueName>)> {
        let pairs = self.list(Brackets::Round, |parser| {
            let name = parser.defined_value_name()?;
            parser.expect("=")?;
            Ok((name, parser.value_name()?))
        })?;
        Ok(pairs.into_iter().unzip())
    }

    /// Reads `keyword(%a = %x) -> (i32)`, if it comes next.
    ///
    /// # Errors
    ///
    /// Fails if the list is malformed, or if the types do not match the initial values.
    pub fn carried(&mut self, keyword: &str) -> Result<Carried> {
        if !self.eat(keyword) {
            return Ok(Carried::default());
        }
        let (names, inits) = self.assignments()?;
        self.expect("->")?;
        let types = self.result_types()?;
        let inits = self.resolve_each(&inits, &types)?;
        let arguments = names
            .into_iter()
            .zip(types)
            .map(|(name, ty)| Argument::new(name, ty))
            .collect();
        Ok(Carried { arguments, inits })
    }

    /// Reads `(%i, %j)`, the names of arguments of type `index`.
    ///
    /// # Errors
    ///
    /// Fails if the list is malformed.
    pub fn index_arguments(&mut self) -> Result<Vec<Argument>> {
        self.list(Brackets::Round, |parser| parser.argument(Type::INDEX))
    }

    /// Reads the name of an argument whose type is known, and its location if one is given.
    ///
    /// # Errors
    ///
    /// Fails if no value name comes next, or if the location is malformed.
    pub fn argument(&mut self, ty: Type) -> Result<Argument> {
        let name = self.defined_value_name()?;
        let location = self.trailing_location(name.location())?;
        Ok(Argument { name, ty, location })
    }

    /// Reads `{...} else {...}` as two regions. Without `else`, the second has no block.
    ///
    /// # Errors
    ///
    /// Fails if either region is malformed.
    pub fn then_and_else(&mut self, state: &mut OpState) -> Result<()> {
        self.region(state, &[])?;
        if self.eat("else") {
            self.region(state, &[])?;
        } else {
            self.absent_region(state);
        }
        Ok(())
    }

    /// Reports the first block that the current region mentions and does not define.
    pub(super) fn check_blocks_are_defined(&self) -> Result<()> {
        let Some((name, missing)) = self
            .blocks
            .iter()
            .filter(|(_, named)| !named.is_defined)
            .min_by_key(|(_, named)| named.offset)
        else {
            return Ok(());
        };
        let known = self
            .blocks
            .iter()
            .filter(|(_, named)| named.is_defined)
            .map(|(name, _)| lossy(name));
        let message = format!("there is no block '{}' in this region", lossy(name));
        Err(Diagnostic::error(Location::at(missing.offset), message).suggest(&lossy(name), known))
    }
}
