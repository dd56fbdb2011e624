//! Naming values and blocks as they were named in the source.
//!
//! Names are given out in the order of the text, and are freed where the parser forgets them. So a
//! value keeps its name unless a pass has brought another of that name into scope, and printing what
//! was printed changes nothing. A name that has to be made up is one that the function never used.

use hashbrown::HashMap;

use super::names::{Inner, Label, Names, Spelling, sanitized, with_suffix};
use crate::interfaces::NamedResults;
use crate::limits::recurse;
use crate::{Handle, HandleSet, Ir, Op, Region, Value};

pub(super) fn assign(ir: &Ir) -> Names {
    Namer::run(ir, &mut HandleSet::default())
}

struct Namer<'a> {
    ir: &'a Ir,
    names: Names,
    /// The names in scope, in this arena and those around it.
    taken: &'a mut HandleSet<Spelling>,
    /// Every name that this arena's source used, once one has to be made up.
    written: Option<HandleSet<&'static [u8]>>,
    /// The last suffix that was tried for each name.
    suffixes: HashMap<Spelling, u32>,
}

impl<'a> Namer<'a> {
    fn run(ir: &'a Ir, taken: &'a mut HandleSet<Spelling>) -> Names {
        let mut namer = Self {
            ir,
            names: Names::unknown(ir),
            taken,
            written: None,
            suffixes: HashMap::new(),
        };
        ir.root()
            .regions(ir)
            .for_each(|region| namer.region(region));
        namer.names
    }

    fn is_named(&self, value: Value) -> bool {
        self.names.values[value.index()] != Label::UNKNOWN
    }

    fn region(&mut self, region: Region) {
        let ir = self.ir;
        let mut defined = Vec::new();
        self.blocks(region);
        for block in region.blocks(ir) {
            block
                .arguments(ir)
                .for_each(|argument| self.name(argument, None));
            defined.extend(block.arguments(ir));
            for op in block.ops(ir) {
                // A value that is used before it is defined holds its name from here on.
                for operand in op.operands(ir) {
                    match operand.defining_op(ir) {
                        Some(definer) => self.results(definer),
                        None => self.name(operand, None),
                    }
                }
                recurse(|| match op.nested(ir) {
                    Some(child) => {
                        self.names.inner[op.slot(ir)] =
                            Inner::Known(Namer::run(child, self.taken).into())
                    }
                    None => op.regions(ir).for_each(|inner| self.region(inner)),
                });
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
        op.results(ir)
            .filter(|&result| result == first || result.source_name(ir).is_some())
            .for_each(|result| self.name(result, None));
        self.names.group_results(ir, op);
    }

    fn name(&mut self, value: Value, hint: Option<Spelling>) {
        if self.is_named(value) {
            return;
        }
        let written = value
            .source_name(self.ir)
            .map(|name| Spelling::from_slice(name.bytes()));
        let spelling = match written.clone().filter(|name| !self.taken.contains(name)) {
            Some(free) => free,
            None => self.invent(
                written
                    .filter(|name| !name[0].is_ascii_digit())
                    .or(hint)
                    .unwrap_or_default(),
            ),
        };
        self.names.values[value.index()] = self.names.spell(&spelling);
        self.taken.insert(spelling);
    }

    /// `stem`, `stem_1` and so on, or for an empty stem a number.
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

    fn blocks(&mut self, region: Region) {
        let ir = self.ir;
        let mut used = HandleSet::default();
        let mut number = 0;
        let written = |block| Some(ir.names.as_ref()?.blocks.get(&block)?.bytes());
        let reserved: HandleSet<_> = region.blocks(ir).filter_map(written).collect();
        for (position, block) in (0..).zip(region.blocks(ir)) {
            let spelling = written(block)
                .filter(|&name| used.insert(name))
                .map(Spelling::from_slice)
                .unwrap_or_else(|| {
                    // An entry block's name seldom shows, and so must not shift those that do.
                    number = (number.max(position)..)
                        .find(|number| !reserved.contains(format!("bb{number}").as_bytes()))
                        .unwrap_or_default()
                        + 1;
                    Spelling::from_slice(format!("bb{}", number - 1).as_bytes())
                });
            let names = &mut self.names;
            (
                names.blocks[block.index()],
                names.block_order[block.index()],
            ) = (names.spell(&spelling), position);
        }
    }
}
