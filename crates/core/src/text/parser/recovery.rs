//! Reads a text that has an error a second time, to find the errors of its other items.
//!
//! An *item* is an op directly inside the file or a module, an alias, or the metadata. An item that
//! fails gives one error and is [skipped](super::resume). The names in skipped text are *lost*: the
//! text may have defined them, so their absence is no error. This reading is in order, on one thread.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashSet;

use super::operation::{Form, Standalone};
use super::resume::indent_at;
use super::{Kind, ParseOptions, Parser, unescape};
use crate::builtin::ModuleOp;
use crate::limits::MAX_ERRORS;
use crate::{Block, Context, Diagnostic, Ir, Location, OpKind, OpState, Region, Result, Source};

/// The most items that may fail, with those whose errors only follow from others. A failure can
/// take time in proportion to the whole text.
const MAX_FAILURES: usize = 10 * MAX_ERRORS;

/// What the second reading gives.
pub(crate) struct Salvage<'s> {
    /// The items that could be read. Only those that `damage` spares are fit to be verified.
    pub ir: Ir,
    /// The errors, without that of the item in which the first reading failed.
    pub errors: Vec<Diagnostic>,
    pub damage: Damage<'s>,
}

/// The text that was skipped, or that cannot be trusted to have been read as it was meant.
#[derive(Default)]
pub(crate) struct Damage<'s> {
    spans: Vec<Range<usize>>,
    /// Values and aliases with their first character, and symbols without their `@` or quotes.
    lost_names: HashSet<Cow<'s, [u8]>>,
}

impl Damage<'_> {
    pub(crate) fn covers(&self, location: Location) -> bool {
        self.spans.iter().any(|span| is_within(location, span))
    }

    pub(crate) fn has_lost(&self, name: &[u8]) -> bool {
        self.lost_names.contains(name)
    }
}

fn is_within(location: Location, span: &Range<usize>) -> bool {
    location
        .offset()
        .is_some_and(|offset| span.contains(&offset))
}

/// The state of the second reading.
#[derive(Default)]
pub(super) struct Recovery<'s> {
    /// Each error, with the text of its item.
    errors: Vec<(Diagnostic, Range<usize>)>,
    failures: usize,
    damage: Damage<'s>,
    /// Whether the next region is the body of a module.
    awaits_module_body: bool,
}

impl Recovery<'_> {
    fn is_exhausted(&self) -> bool {
        self.errors.len() > MAX_ERRORS || self.failures >= MAX_FAILURES
    }
}

/// What a list of items stands in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Level {
    File,
    Module,
}

/// The state of the parser at the start of an item.
#[derive(Clone, Copy)]
struct Checkpoint {
    offset: usize,
    value_count: usize,
    op_start: usize,
    default_dialect: &'static str,
}

/// Reads all that can be read of a text whose first error is `first`.
#[cold]
pub(crate) fn salvage<'s>(
    context: &'s Context,
    source: &'s Arc<Source>,
    options: &'s ParseOptions,
    first: &Diagnostic,
) -> Salvage<'s> {
    let (mut parser, body) = Parser::for_file(context, source, options);
    parser.batches = None;
    if !parser.is_at_bytecode() {
        parser.recovery = Some(Box::default());
        parser.items(body, Level::File);
        parser.report_undefined_values();
        // An error here is either `first`, or may follow from the text that was skipped.
        _ = parser.resolve_late_aliases();
    }

    // The first reading may find an item's mistake later than this one does, and word it otherwise.
    let Recovery { errors, damage, .. } = std::mem::take(parser.recovery());
    let errors = errors
        .into_iter()
        .filter(|(error, span)| {
            error.location() != first.location() && !is_within(first.location(), span)
        })
        .map(|(error, _)| error)
        .collect();
    Salvage {
        ir: parser.ir,
        errors,
        damage,
    }
}

impl<'s> Parser<'s> {
    fn recovery(&mut self) -> &mut Recovery<'s> {
        self.recovery.get_or_insert_default()
    }

    /// Reads the text after the name of a function or a module. A value that is still undefined at
    /// its end is an error of its own, and not of the whole file.
    #[cold]
    pub(super) fn arena_root_in_recovery(&mut self, state: &mut OpState, form: Form) -> Result<()> {
        let waiting = self.values.set_aside();
        self.recovery().awaits_module_body = state.schema == ModuleOp::SCHEMA;
        let outcome = self
            .arena_root(state, form)
            .and_then(|()| self.check_values_are_defined());
        self.recovery().awaits_module_body = false;
        self.values.restore(waiting);
        outcome
    }

    /// Whether the region that starts here is the body of a module, in the second reading.
    #[inline]
    pub(super) fn take_recovering_module(&mut self) -> bool {
        self.recovery
            .as_mut()
            .is_some_and(|recovery| std::mem::take(&mut recovery.awaits_module_body))
    }

    /// Reads the body of a module, and stops before the closing brace.
    #[cold]
    pub(super) fn module_body_in_recovery(&mut self, region: Region) -> Result<()> {
        while !self.is_at("}") {
            let block = if self.is_at_block() {
                self.label(region)?
            } else {
                region.add_block(&mut self.ir)
            };
            self.items(block, Level::Module);
            if self.token.kind == Kind::End {
                // If the last item was skipped, the closing brace may have been skipped with it.
                let end = self.source.len();
                let spans = &self.recovery().damage.spans;
                if spans.last().is_some_and(|span| span.end == end) {
                    break;
                }
                return Err(self.expected("an op"));
            }
        }
        self.report_undefined_values();
        Ok(())
    }

    /// Reads items into `block`, and skips those that fail.
    fn items(&mut self, block: Block, level: Level) {
        let mut item_indent = usize::MAX;
        // The latest function or module, unless an item has failed since.
        let mut latest_arena = None;
        while !self.is_at_end_of_items(level) {
            let mut start = self.checkpoint();
            let indent = indent_at(self.source, start.offset);
            item_indent = item_indent.min(indent.unwrap_or(item_indent));
            let schema = self.schema_at(self.token);
            let is_stray_brace = self.is_at("}");

            let outer_blocks = std::mem::take(&mut self.blocks);
            let outcome = match level {
                Level::File => self.top_level_item(block, &mut Vec::new()),
                Level::Module => self.operation(block),
            };
            self.blocks = outer_blocks;
            let Err(error) = outcome else {
                if schema.is_some_and(|schema| schema.owns_arena()) {
                    latest_arena = Some(start);
                }
                continue;
            };

            self.rewind(start);
            let known_indent = if item_indent == usize::MAX {
                0
            } else {
                item_indent
            };
            let end = self.resume_offset(start.offset, known_indent, level);
            let follows_failure = is_stray_brace && self.recovery().failures > 0;
            if !follows_failure && !self.is_at_lost_alias(error.location()) {
                self.recovery().errors.push((error, start.offset..end));
            }

            // Such an item is likely to be the rest of a function that a brace ended too soon.
            let is_leftover = !schema.is_some_and(Standalone::is_for)
                && (indent != Some(item_indent) || self.closes_unopened_brace(start.offset..end));
            if let Some(arena) = latest_arena.take()
                && is_leftover
            {
                start = arena;
                self.rewind(start);
            }
            self.skip(start.offset..end);
        }
    }

    fn is_at_end_of_items(&self, level: Level) -> bool {
        self.token.kind == Kind::End
            || level == Level::Module && (self.is_at("}") || self.is_at_block())
    }

    fn closes_unopened_brace(&self, span: Range<usize>) -> bool {
        let count = |brace: u8| {
            let tokens = self
                .tokens_from(span.start)
                .take_while(|(token, _)| token.start < span.end);
            tokens.filter(|(token, _)| token.only_byte == brace).count()
        };
        count(b'}') > count(b'{')
    }

    fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            offset: self.token.start,
            value_count: self.values.scope.len(),
            op_start: self.op_start,
            default_dialect: self.default_dialect,
        }
    }

    /// Forgets what has been defined since `checkpoint`, but stays at the same token.
    fn rewind(&mut self, checkpoint: Checkpoint) {
        self.values
            .scope
            .truncate(self.source, checkpoint.value_count);
        self.op_start = checkpoint.op_start;
        self.default_dialect = checkpoint.default_dialect;
    }

    /// Records `span` as damaged, and moves past it. After too many failures, the rest of the text
    /// is skipped too.
    fn skip(&mut self, mut span: Range<usize>) {
        self.recovery().failures += 1;
        if self.recovery().is_exhausted() {
            span.end = self.source.len();
        }
        let tokens = self.tokens_from(span.start);
        for (token, indent) in tokens.take_while(|(token, _)| token.start < span.end) {
            let text = self.text_of(token);
            let may_define_alias = indent.is_some() || token.start == span.start;
            let name = match (token.kind, text) {
                (Kind::AttributeName | Kind::TypeName, _) if may_define_alias => text.into(),
                (Kind::ValueName | Kind::Word, _) => text.into(),
                (
                    Kind::Symbol | Kind::String,
                    [b'@', b'"', quoted @ .., _] | [b'"', quoted @ .., _],
                ) => unescape(quoted).unwrap_or_default().into(),
                (Kind::Symbol, _) => text[1..].into(),
                _ => continue,
            };
            self.recovery().damage.lost_names.insert(name);
        }
        self.jump(span.end);
        self.recovery().damage.spans.push(span);
    }

    /// Whether an alias whose definition was skipped is written at `location`.
    fn is_at_lost_alias(&mut self, location: Location) -> bool {
        let Some(offset) = location
            .offset()
            .filter(|&offset| offset < self.source.len())
        else {
            return false;
        };
        let name = self.text_at(offset as u32);
        matches!(name, [b'#' | b'!', ..])
            && !self.aliases.defines(name)
            && self.recovery().damage.has_lost(name)
    }

    /// Reports the values that the items of a file or a module use, and that nothing defines.
    fn report_undefined_values(&mut self) {
        for (user_start, name) in self.values.take_undefined() {
            let spelling = name.spelling(self.source);
            let recovery = self.recovery();
            if !recovery.is_exhausted() && !recovery.damage.has_lost(spelling) {
                let error = self.undefined_value_error(name);
                self.recovery()
                    .errors
                    .push((error, user_start..name.start as usize));
            }
        }
    }
}
