//! Reads functions, globals and small modules ahead, on threads. This is the parser's only shortcut.
//!
//! At the first op of each kind in a large file, the parser guesses that every later line which
//! starts in the same way starts another op of that kind. Parsers on other threads read those ops.
//! The main parser takes such an op only if it arrives at that very place, in the state that the
//! other parser assumed. An op that fails, or leaves a [trace](super::traces) that cannot be handed
//! over, is read again in its turn. So the outcome is the same as that of reading in order.

use std::collections::VecDeque;
use std::ops::Range;

use super::Parser;
use super::operation::Standalone;
use super::traces::Detached;
use crate::schema::Schema;
use crate::traits::SymbolTable;
use crate::{Location, OpState, threads};

/// Less text than this is not worth a thread.
const PARALLEL_BYTES: usize = 1 << 18;
/// Modules are read ahead only this deep: at the top of the file, or in its outermost module. Each
/// further level would search the text again.
const MAX_MODULE_DEPTH: usize = 1;

/// The ops of one kind that have been read ahead.
pub(super) struct Batch {
    schema: &'static Schema,
    /// The depth of nesting at which the ops were taken to stand.
    depth: usize,
    /// Where the text that was searched ends.
    end: usize,
    /// How many aliases were defined when the ops were read.
    alias_count: usize,
    /// The ops that the main parser has not passed yet, in the order of the text.
    ops: VecDeque<ReadOp>,
}

struct ReadOp {
    op: Standalone,
    /// The op's text.
    span: Range<usize>,
    traces: Detached,
}

impl<'s> Parser<'s> {
    /// Returns the op whose name has just been read, and moves past it, if a thread has read it.
    pub(super) fn take_read_ahead(&mut self, schema: &'static Schema) -> Option<Standalone> {
        if schema.has::<SymbolTable>() && self.depth > MAX_MODULE_DEPTH {
            return None;
        }
        let position = self.batch_position(schema)?;
        let batch = &mut self.batches.as_mut()?[position];
        while batch.ops.front()?.span.start < self.op_start {
            batch.ops.pop_front();
        }
        let read = batch
            .ops
            .pop_front_if(|next| next.span.start == self.op_start)?;

        let is_at_same_depth = batch.depth == self.depth;
        let has_same_aliases = batch.alias_count == self.aliases.count();
        let is_undefined = |&offset: &u32| !self.aliases.defines(self.text_at(offset));
        let is_as_assumed = is_at_same_depth
            && self.values.is_empty()
            && (has_same_aliases || read.traces.late_aliases.iter().all(is_undefined))
            && self
                .aliases
                .has_room(&self.traces, read.traces.expanded_bytes);
        if !is_as_assumed {
            return None;
        }
        self.jump(read.span.end);
        self.traces.attach(read.traces);
        Some(read.op)
    }

    /// Returns the position of the batch that covers the current op, and reads that batch if there
    /// is none yet.
    fn batch_position(&mut self, schema: &'static Schema) -> Option<usize> {
        let start = self.op_start;
        let depth = self.depth;
        let batches = self.batches.as_mut()?;
        batches.retain(|batch| start < batch.end);
        let is_module = schema.has::<SymbolTable>();
        let covers = |batch: &Batch| batch.schema == schema && (!is_module || batch.depth == depth);
        if let Some(position) = batches.iter().position(covers) {
            return Some(position);
        }

        // The search stops at the next module that has been read, with all that is in it.
        let outer_modules = batches
            .iter()
            .filter(|batch| batch.schema.has::<SymbolTable>() && batch.depth < depth);
        let next_modules = outer_modules.filter_map(|batch| batch.ops.front());
        let end = next_modules
            .map(|module| module.span.start)
            .filter(|&next| next > start)
            .fold(self.source.len(), usize::min);

        let position = batches.len();
        let batch = Batch {
            schema,
            depth,
            end,
            alias_count: self.aliases.count(),
            ops: self.read_ahead(schema, end),
        };
        self.batches.as_mut()?.push(batch);
        Some(position)
    }

    /// Guesses the text of each op before `end` that starts as the current one does, with the same
    /// indent.
    fn guess_spans(&self, end: usize) -> Vec<Range<usize>> {
        let before = self.source[..self.op_start].iter().rev();
        let indent = before
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .count();
        let opening = [
            b"\n",
            &self.source[self.op_start - indent..self.previous_end],
        ]
        .concat();

        let mut spans = Vec::new();
        let mut start = self.op_start;
        for line_end in memchr::memmem::find_iter(&self.source[self.op_start..end], &opening) {
            let next = self.op_start + line_end + 1 + indent;
            spans.push(start..next);
            start = next;
        }
        spans.push(start..end);
        spans
    }

    /// Parses the ops of kind `schema` before `end` on threads, at guessed positions. Returns those
    /// that parsed, or none if threads are unavailable or too little text is left.
    fn read_ahead(&self, schema: &'static Schema, end: usize) -> VecDeque<ReadOp> {
        if end - self.op_start < PARALLEL_BYTES || !threads::are_available() {
            return VecDeque::new();
        }
        let mut spans = self.guess_spans(end);
        if schema.has::<SymbolTable>() {
            // A large module is better read in its turn, with its functions shared among threads.
            spans.retain(|span| span.len() < PARALLEL_BYTES);
        }
        if spans.len() < 2 {
            return VecDeque::new();
        }

        let Self {
            source,
            context,
            options,
            ref ir,
            ref aliases,
            depth,
            ..
        } = *self;
        let expanded_bytes = self.traces.expanded_bytes;
        let name = &source[self.op_start..self.previous_end];
        let read_share = |share: Range<usize>| {
            let spans = &spans[share];
            let text = &source[..spans[spans.len() - 1].end];
            let mut parser = Parser::new(text, spans[0].start, context, options, ir.empty_child());
            parser.aliases = aliases.clone();
            parser.traces.expanded_bytes = expanded_bytes;
            parser.depth = depth;
            parser.batches = None;
            // After a failure a parser is in no state to go on, and the rest is likely to fail too.
            let read =
                |span: &Range<usize>| parser.lone_op(&source[..span.end], span.start, name, schema);
            spans.iter().map_while(read).collect::<Vec<_>>()
        };
        let shares = threads::map_shares(spans.len(), read_share);
        shares.into_iter().flatten().collect()
    }

    /// Reads the op that starts at `start` in `source`, unless it depends on what is around it.
    fn lone_op(
        &mut self,
        source: &'s [u8],
        start: usize,
        name: &[u8],
        schema: &'static Schema,
    ) -> Option<ReadOp> {
        let expanded_before = self.traces.expanded_bytes;
        self.source = source;
        self.op_start = start;
        self.jump(start);
        let form = self.next_form();
        if self.bump() != name {
            return None;
        }
        let state = OpState::new(schema, Location::at(start));
        let op = self.standalone(state, form).ok()?;
        if !op.is_portable() || !self.values.is_empty() || !self.blocks.is_empty() {
            return None;
        }
        Some(ReadOp {
            op,
            span: start..self.previous_end,
            traces: self.traces.detach(expanded_before)?,
        })
    }
}
