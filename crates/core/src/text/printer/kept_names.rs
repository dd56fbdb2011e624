//! Names values and blocks as they were named in the source.
//!
//! Names are given out in the order of the text, and are freed where the parser would forget them.
//! So a value keeps its name unless a pass has brought another value of that name into scope, and
//! printing the output again changes nothing. An invented name is one that the function never used.
//!
//! An *arena* is the `Ir` of one function or module. A function appears in its module's arena as a
//! *stand-in* op.

use hashbrown::HashMap;

use super::names::{Inner, Label, Names, Spelling, sanitized, with_suffix};
use crate::interfaces::NamedResults;
use crate::limits::recurse;
use crate::{Handle, HandleSet, Ir, Op, Region, Value};

/// Names the values and blocks of `ir`, keeping the names from the source where possible.
pub(super) fn assign(ir: &Ir) -> Names {
    Namer::run(ir, &mut HandleSet::default())
}

struct Namer<'a> {
    ir: &'a Ir,
    names: Names,
    /// The names in scope, in this arena and those around it.
    taken: &'a mut HandleSet<Spelling>,
    /// Every name that this arena's source used. It is computed when the first name is invented.
    written: Option<HandleSet<&'static [u8]>>,
    /// The next suffix to try for each stem.
    suffixes: HashMap<Spelling, u32>,
}

impl<'a> Namer<'a> {
    /// Names the values and blocks of `ir`, avoiding the names in `taken`.
    fn run(ir: &'a Ir, taken: &'a mut HandleSet<Spelling>) -> Names {
        let mut namer = Self {
            ir,
            names: Names::unknown(ir),
            taken,
            written: None,
            suffixes: HashMap::new(),
        };
        for region in ir.root().regions(ir) {
            namer.region(region);
        }
        namer.names
    }

    fn is_named(&self, value: Value) -> bool {
        self.names.values[value.index()] != Label::UNKNOWN
    }

    /// Names the blocks and values of `region` in the order of the text, and then frees the names
    /// of its values, which go out of scope.
    fn region(&mut self, region: Region) {
        let ir = self.ir;
        let mut defined = Vec::new();
        self.blocks(region);
        for block in region.blocks(ir) {
            for argument in block.arguments(ir) {
                self.name(argument, None);
            }
            defined.extend(block.arguments(ir));
            for op in block.ops(ir) {
                // A value that is used before it is defined holds its name from here on.
                for operand in op.operands(ir) {
                    match operand.defining_op(ir) {
                        Some(definer) => self.results(definer),
                        None => self.name(operand, None),
                    }
                }
                recurse(|| self.contents(op));
                self.results(op);
                defined.extend(op.results(ir));
            }
        }

        let names = &self.names;
        for value in defined {
            self.taken
                .remove(names.spelling(&names.values[value.index()]));
        }
    }

    /// Names the values in the regions of `op`, or in the arena that `op` stands for.
    fn contents(&mut self, op: Op) {
        let ir = self.ir;
        if let Some(child) = op.nested(ir) {
            let names = Namer::run(child, self.taken);
            self.names.inner[op.slot_index(ir)] = Inner::Known(names.into());
        } else {
            for region in op.regions(ir) {
                self.region(region);
            }
        }
    }

    /// Names the results of `op`, unless they have names already.
    fn results(&mut self, op: Op) {
        let ir = self.ir;
        let Some(first) = op.results(ir).next().filter(|&first| !self.is_named(first)) else {
            return;
        };
        if let Some(named) = op.interface::<NamedResults>(ir)
            && first.source_name(ir).is_none()
        {
            named.name_results(ir, &mut |result, wanted| {
                self.name(result, Some(sanitized(wanted)))
            });
        }
        for result in op.results(ir) {
            if result == first || result.source_name(ir).is_some() {
                self.name(result, None);
            }
        }
        self.names.group_results(ir, op);
    }

    /// Names `value`, unless it has a name already. `hint` is the name that its op suggests.
    fn name(&mut self, value: Value, hint: Option<Spelling>) {
        if self.is_named(value) {
            return;
        }
        let written = value
            .source_name(self.ir)
            .map(|name| Spelling::from_slice(name.bytes()));
        let spelling = match written {
            Some(name) if !self.taken.contains(&name) => name,
            Some(name) if !name[0].is_ascii_digit() => self.invent(name),
            _ => self.invent(hint.unwrap_or_default()),
        };
        self.names.values[value.index()] = self.names.spell(&spelling);
        self.taken.insert(spelling);
    }

    /// Returns the first free name among `stem`, `stem_1` and so on. For an empty stem, returns a
    /// free number.
    fn invent(&mut self, stem: Spelling) -> Spelling {
        let names = self
            .ir
            .names
            .iter()
            .flat_map(|names| names.values.values().chain(&names.retired));
        let written = self
            .written
            .get_or_insert_with(|| names.map(|name| name.bytes()).collect());
        let suffix = self.suffixes.entry(stem.clone()).or_default();
        loop {
            let candidate = match *suffix {
                number if stem.is_empty() => Spelling::from_slice(number.to_string().as_bytes()),
                0 => stem.clone(),
                number => with_suffix(&stem, number),
            };
            *suffix += 1;
            if !self.taken.contains(&candidate) && !written.contains(&candidate[..]) {
                return candidate;
            }
        }
    }

    /// Names the blocks of `region`. A block whose name is missing or taken gets a free `bbN`.
    fn blocks(&mut self, region: Region) {
        let ir = self.ir;
        let written = |block| Some(ir.names.as_ref()?.blocks.get(&block)?.bytes());
        let reserved: HandleSet<_> = region.blocks(ir).filter_map(written).collect();
        let mut used = HandleSet::default();
        let mut next_number: u32 = 0;
        for (position, block) in (0..).zip(region.blocks(ir)) {
            let label = if let Some(name) = written(block)
                && used.insert(name)
            {
                self.names.spell(name)
            } else {
                // Numbers start at the block's position. An entry block's name is seldom printed,
                // so having one or not must not shift the numbers that are.
                let mut number = next_number.max(position);
                while reserved.contains(format!("bb{number}").as_bytes()) {
                    number += 1;
                }
                next_number = number + 1;
                self.names.number("bb", number)
            };
            self.names.blocks[block.index()] = label;
            self.names.block_order[block.index()] = position;
        }
    }
}
