//! Regions, blocks and their arguments.

use super::{Kind, Parser, ValueName, lossy};
use crate::schema::Flags;
use crate::{
    Block, Brackets, Builder, Diagnostic, HandleMap, Location, Name, OpState, Position, Region,
    Result, Type,
};

/// An argument of a region that is named before the region starts.
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    /// Its name.
    pub name: ValueName,
    /// Its type.
    pub ty: Type,
    /// Where it comes from.
    pub location: Location,
}

impl Argument {
    /// An argument that comes from where its name is written.
    pub fn new(name: ValueName, ty: Type) -> Self {
        Self {
            name,
            ty,
            location: name.location(),
        }
    }
}

/// The values that a loop carries, as its syntax gives them.
#[derive(Clone, Debug, Default)]
pub struct Carried {
    /// What they are called inside the loop.
    pub arguments: Vec<Argument>,
    /// Their first values.
    pub inits: smallvec::SmallVec<[crate::Value; 4]>,
}

impl Carried {
    /// Adds the first values as the next operand field, and a result for each.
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
    /// Where it was defined, or else where it was first mentioned.
    offset: usize,
    is_defined: bool,
}

impl<'s> Parser<'s> {
    /// Reads a region whose entry block takes `arguments`, and adds it to `state`.
    ///
    /// An op that has one block in each region gets that block, and the terminator that it may leave out.
    pub fn region(&mut self, state: &mut OpState, arguments: &[Argument]) -> Result<Region> {
        let region = self.completed_region(state, arguments)?;
        state.regions.push(region);
        Ok(region)
    }

    /// Adds a region with no blocks to `state`, for one that the text leaves out.
    pub fn absent_region(&mut self, state: &mut OpState) {
        state.regions.push(self.ir.create_region());
    }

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
            && let Some(last) = region
                .blocks(&self.ir)
                .last()
                .filter(|last| last.terminator(&self.ir).is_none())
        {
            let mut builder = Builder::new(&mut self.ir, Position::End(last), state.location);
            builder.create_with_declared_regions(OpState::new(terminator, state.location), 0);
        }
        Ok(region)
    }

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

    /// Reads up to the closing brace.
    fn blocks_of(&mut self, region: Region, arguments: &[Argument]) -> Result<()> {
        let mut block = None;
        if !arguments.is_empty() {
            if self.is_at_block() {
                return Err(self.error(
                    "this block's arguments were named before the region, so it takes no label",
                ));
            }
            let entry = *block.insert(region.add_block(&mut self.ir));
            arguments
                .iter()
                .try_for_each(|&argument| self.add_argument(entry, argument))?;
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

    /// `^name(%a: i32):`.
    fn label(&mut self, region: Region) -> Result<Block> {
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
                let name = parser.plain_value_name()?;
                let ty = parser.colon_type()?;
                let location = parser.trailing_location(name.location())?;
                parser.add_argument(block, Argument { name, ty, location })
            })?;
        }
        self.expect(":").map(|()| block)
    }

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
    pub fn successor(&mut self) -> Result<Block> {
        let location = self.location();
        let block = self.named_block()?.block;
        match block.is_live(&self.ir) {
            true => Ok(block),
            false => Err(Diagnostic::error(
                location,
                "a function or a module cannot branch",
            )),
        }
    }

    /// Reads `(%a = %x, %b = %y)`, and returns the names being defined and the values being used.
    pub fn assignments(&mut self) -> Result<(Vec<ValueName>, Vec<ValueName>)> {
        let pairs = self.list(Brackets::Round, |parser| {
            let name = parser.plain_value_name()?;
            parser.expect("=")?;
            Ok((name, parser.value_name()?))
        })?;
        Ok(pairs.into_iter().unzip())
    }

    /// Reads `keyword(%a = %x) -> (i32)`, if it comes next.
    pub fn carried(&mut self, keyword: &str) -> Result<Carried> {
        if !self.eat(keyword) {
            return Ok(Carried::default());
        }
        let (names, inits) = self.assignments()?;
        self.expect("->")?;
        let types = self.result_types()?;
        let inits = self.resolve_each(&inits, &types)?;
        Ok(Carried {
            arguments: names
                .into_iter()
                .zip(types)
                .map(|(name, ty)| Argument::new(name, ty))
                .collect(),
            inits,
        })
    }

    /// Reads `(%i, %j)`, the names of arguments of type `index`.
    pub fn index_arguments(&mut self) -> Result<Vec<Argument>> {
        self.list(Brackets::Round, |parser| parser.argument(Type::INDEX))
    }

    /// Reads the name of an argument whose type is known, and its location if one is given.
    pub fn argument(&mut self, ty: Type) -> Result<Argument> {
        let name = self.plain_value_name()?;
        Ok(Argument {
            name,
            ty,
            location: self.trailing_location(name.location())?,
        })
    }

    /// Reads `{...} else {...}` as two regions, of which the second has no block if it is left out.
    pub fn then_and_else(&mut self, state: &mut OpState) -> Result<()> {
        self.region(state, &[])?;
        if self.eat("else") {
            self.region(state, &[])?;
        } else {
            self.absent_region(state);
        }
        Ok(())
    }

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
