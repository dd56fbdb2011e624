//! Prints regions and blocks.

use smallvec::SmallVec;

use super::Printer;
use crate::limits::recurse;
use crate::threads::{Load, RUN_WEIGHT};
use crate::{Block, Handle, Ir, Op, Region};

/// How many spaces each level of nesting adds.
const INDENT: usize = 2;
/// A list of lines is weighed as at least this many runs, so that a short list of large ops is
/// shared among threads too.
const MIN_RUNS: usize = 64;

/// A label or an op, which starts a line directly inside a region.
#[derive(Clone, Copy)]
enum Line {
    Label(Block),
    Op(Op),
}

impl Line {
    fn op(self) -> Option<Op> {
        match self {
            Self::Label(_) => None,
            Self::Op(op) => Some(op),
        }
    }
}

/// When the label of an entry block is printed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EntryLabel {
    Never,
    WithArguments,
    /// Also for an empty block, which would otherwise look like a region with no block.
    WithArgumentsOrNoOps,
}

impl EntryLabel {
    /// Whether the label of `block` is printed. Every block but the entry has its label.
    fn shows(self, ir: &Ir, block: Block) -> bool {
        if !block.is_entry(ir) {
            return true;
        }
        match self {
            Self::Never => false,
            Self::WithArguments => !block.arguments(ir).is_empty(),
            Self::WithArgumentsOrNoOps => {
                !block.arguments(ir).is_empty() || block.first_op(ir).is_none()
            }
        }
    }
}

/// Calls `visit` for each line directly inside `region`, except for the op `hidden`.
fn for_each_line(
    ir: &Ir,
    region: Region,
    label: EntryLabel,
    hidden: Option<Op>,
    mut visit: impl FnMut(Line),
) {
    for block in region.blocks(ir) {
        if label.shows(ir, block) {
            visit(Line::Label(block));
        }
        for op in block.ops(ir) {
            if Some(op) != hidden {
                visit(Line::Op(op));
            }
        }
    }
}

impl Printer<'_> {
    /// Runs `print`, whose new lines are indented by one more level.
    pub fn indented(&mut self, print: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        self.indent += INDENT;
        print(self);
        self.indent -= INDENT;
        self
    }

    /// Prints a region, with a label for its arguments. A terminator that the parser would add is
    /// left out.
    pub fn region(&mut self, region: Region) -> &mut Self {
        let hidden = self.implicit_terminator(region);
        self.blocks(region, EntryLabel::WithArguments, hidden)
    }

    /// Prints a region whose arguments have already been printed, so its entry block has no label.
    /// A terminator that the parser would add is left out.
    pub fn body(&mut self, region: Region) -> &mut Self {
        self.blocks(region, EntryLabel::Never, self.implicit_terminator(region))
    }

    /// Prints a region, with a label for its arguments, and never leaves out its terminator.
    pub fn region_with_terminator(&mut self, region: Region) -> &mut Self {
        self.blocks(region, EntryLabel::WithArguments, None)
    }

    /// Prints a region whose arguments have already been printed, and never leaves out its
    /// terminator.
    pub fn body_with_terminator(&mut self, region: Region) -> &mut Self {
        self.blocks(region, EntryLabel::Never, None)
    }

    /// Prints the two regions of `op` as ` {...} else {...}`, without the second if it has no
    /// block.
    pub fn then_and_else(&mut self, op: Op) -> &mut Self {
        let ir = self.arena();
        self.text(" ").body(op.region(ir, 0));
        if op.region(ir, 1).is_empty(ir) {
            self
        } else {
            self.text(" else ").body(op.region(ir, 1))
        }
    }

    /// Returns the terminator of `region` if the parser would add it, so that it need not be
    /// printed.
    fn implicit_terminator(&self, region: Region) -> Option<Op> {
        let ir = self.arena();
        let implicit = region.parent(ir)?.schema(ir).terminator()?;
        let last = region.entry(ir)?.terminator(ir)?;
        let is_bare = last.schema(ir) == implicit
            && last.operands(ir).is_empty()
            && last.attribute_dictionary(ir).is_none()
            && (last.is_leaf(ir) || last.walk(ir).nth(1).is_none());
        if is_bare && last.stored_properties(ir).iter().all(Option::is_none) {
            Some(last)
        } else {
            None
        }
    }

    /// Prints `region` in braces, without the op `hidden`.
    pub(super) fn blocks(
        &mut self,
        region: Region,
        label: EntryLabel,
        hidden: Option<Op>,
    ) -> &mut Self {
        if self.options.skip_regions {
            return self.text("{...}");
        }
        let ir = self.arena();
        // Inside an op that names no default dialect, op names keep their prefix.
        let inner = region
            .parent(ir)
            .and_then(|op| op.schema(ir).default_dialect)
            .unwrap_or_default();
        let outer = std::mem::replace(&mut self.default_dialect, inner);
        self.text("{");
        if self.may_fork && region.is_worth_threads(ir) {
            let mut lines = Vec::new();
            for_each_line(ir, region, label, hidden, |line| match line {
                // A heavy op is printed here, so that its own regions can be shared among threads.
                Line::Op(op) if !op.is_leaf(ir) && op.is_heavy(ir) => {
                    self.lines_in_runs(&std::mem::take(&mut lines));
                    recurse(|| self.line(line));
                }
                _ => lines.push(line),
            });
            self.lines_in_runs(&lines);
        } else {
            recurse(|| for_each_line(ir, region, label, hidden, |line| self.line(line)));
        }
        self.default_dialect = outer;
        self.newline().text("}")
    }

    /// Prints `lines`, on threads if they are heavy enough.
    fn lines_in_runs(&mut self, lines: &[Line]) {
        let ir = self.arena();
        let min_weight = (MIN_RUNS * RUN_WEIGHT) / lines.len().max(1);
        let load = |line: &Line| {
            let mut load = match *line {
                Line::Op(op) => op.load(ir),
                Line::Label(_) => Load::anywhere(1),
            };
            load.weight = load.weight.max(min_weight);
            load
        };
        let print = |printer: &mut Printer<'_>, run: &[Line]| {
            let ops = run.iter().filter_map(|line| line.op());
            ir.preload_inside(ops.filter(|&op| printer.must_enter(op)));
            for &line in run {
                printer.line(line);
            }
        };
        recurse(|| self.in_runs(lines, load, print));
    }

    /// Prints a block label or an op on a new line.
    #[inline]
    fn line(&mut self, line: Line) {
        match line {
            Line::Label(block) => self.newline().label(block),
            Line::Op(op) => {
                self.indent += INDENT;
                self.newline().operation(op).flush_if_full();
                self.indent -= INDENT;
            }
        }
    }

    /// Prints `^name(%a: i32):`, and a comment that lists the block's predecessors.
    fn label(&mut self, block: Block) {
        let ir = self.arena();
        self.successor(block);
        if !block.arguments(ir).is_empty() {
            self.text("(")
                .list(block.arguments(ir), |printer, value| {
                    printer
                        .value(value)
                        .text(": ")
                        .ty(value.ty(ir))
                        .argument_location(value)
                })
                .text(")");
        }

        let mut predecessors: SmallVec<[Block; 4]> = block.predecessors(ir).collect();
        predecessors.sort_unstable_by_key(|from| self.names.block_order.get(from.index()));
        match predecessors.len() {
            0 if block.is_entry(ir) => self.text(":"),
            0 => self.text(":  // no predecessors"),
            1 => self.text(":  // pred: "),
            count => self.text(":  // ").integer(count).text(" preds: "),
        };
        self.list(predecessors, Self::successor);
    }
}
