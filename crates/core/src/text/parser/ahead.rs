//! Reads functions, globals and small modules ahead, on threads. This is the parser's only shortcut.
//!
//! At the first op of each kind in a large file, the parser guesses that every later line which
//! starts in the same way starts another op of that kind. Parsers on other threads read those ops.
//! The main parser takes such an op only if it arrives at that very place, in the state that the
//! other parser assumed. An op that fails, or leaves a [trace](super::traces) that cannot be handed
//! over, is read again in its turn. So the outcome is the same as that of reading in order.

use std::iter::{Flatten, Peekable};
use std::ops::Range;

use memchr::memmem::Finder;

use super::Parser;
use super::location::LateAlias;
use super::operation::Standalone;
use super::traces::Detached;
use crate::schema::Schema;
use crate::threads::{PerThread, Run};
use crate::traits::SymbolTable;
use crate::{Location, OpState, threads};

/// Less text than this is not worth a thread.
const PARALLEL_BYTES: usize = 1 << 18;
/// Work is uneven, so each thread gets many shares of the text, and one that is quick takes more.
const SHARES_PER_THREAD: usize = 32;
/// The most text in one share. Later stages give a function to the thread that read it, and can
/// keep all threads busy only if those take turns often.
const MAX_SHARE_BYTES: usize = 1 << 17;
const MIN_SHARE_BYTES: usize = 1 << 14;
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
    ops: Peekable<Flatten<std::vec::IntoIter<Vec<ReadOp>>>>,
}

struct ReadOp {
    op: Standalone,
    /// The op's text.
    span: Range<usize>,
    traces: Detached,
}

/// Guesses that each line which starts as that of a first op does, with the same indent, starts
/// another such op.
struct Guesser<'s> {
    text: &'s [u8],
    first_start: usize,
    indent: usize,
    /// Finds a line break, the indent and the op's name.
    opening: Finder<'static>,
}

impl<'s> Guesser<'s> {
    /// Starts from the op whose name is the bytes `name` of `text`.
    fn new(text: &'s [u8], name: Range<usize>) -> Self {
        let before = text[..name.start].iter().rev();
        let indent = before
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .count();
        let opening = [b"\n", &text[name.start - indent..name.end]].concat();
        Self {
            text,
            first_start: name.start,
            indent,
            opening: Finder::new(&opening).into_owned(),
        }
    }

    /// Returns where the op after the first line break from `offset` on starts.
    fn next_start(&self, offset: usize) -> Option<usize> {
        Some(offset + self.opening.find(&self.text[offset..])? + 1 + self.indent)
    }

    /// Returns the text of each op that follows a line break in `share`. The first op belongs to
    /// the share that it starts.
    fn spans(&self, share: Range<usize>) -> Vec<Range<usize>> {
        let mut starts = Vec::new();
        if share.start == self.first_start {
            starts.push(share.start);
        }
        let search_end = self
            .text
            .len()
            .min(share.end + self.opening.needle().len() - 1);
        for line_break in self.opening.find_iter(&self.text[share.start..search_end]) {
            starts.push(share.start + line_break + 1 + self.indent);
        }
        if !starts.is_empty() {
            starts.push(self.next_start(share.end).unwrap_or(self.text.len()));
        }
        starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }
}

impl<'s> Parser<'s> {
    /// Returns the op whose name has just been read, and moves past it, if a thread has read it.
    pub(super) fn take_read_ahead(&mut self, schema: &'static Schema) -> Option<Standalone> {
        if schema.has::<SymbolTable>() && self.depth > MAX_MODULE_DEPTH {
            return None;
        }
        let position = self.batch_position(schema)?;
        let batch = &mut self.batches.as_mut()?[position];
        while batch.ops.peek()?.span.start < self.op_start {
            batch.ops.next();
        }
        let read = batch.ops.next_if(|next| next.span.start == self.op_start)?;

        let is_at_same_depth = batch.depth == self.depth;
        let has_same_aliases = batch.alias_count == self.aliases.count();
        let is_undefined = |late: &LateAlias| self.aliases.by_key(self.source, late.key).is_none();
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
            .iter_mut()
            .filter(|batch| batch.schema.has::<SymbolTable>() && batch.depth < depth);
        let next_modules = outer_modules.filter_map(|batch| batch.ops.peek());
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
            ops: self
                .read_ahead(schema, end)
                .into_iter()
                .flatten()
                .peekable(),
        };
        self.batches.as_mut()?.push(batch);
        Some(position)
    }

    /// Parses the ops of kind `schema` before `end` on threads, at guessed positions. Returns those
    /// that parsed, by share, or none if threads are unavailable or too little text is left.
    fn read_ahead(&self, schema: &'static Schema, end: usize) -> Vec<Vec<ReadOp>> {
        if end - self.op_start < PARALLEL_BYTES || !threads::are_available() {
            return Vec::new();
        }
        let text = &self.source[..end];
        let guesser = Guesser::new(text, self.op_start..self.previous_end);
        if guesser.next_start(self.op_start).is_none() {
            return Vec::new();
        }

        let name = &text[self.op_start..self.previous_end];
        let parsers = PerThread::new();
        let read_share = |share: Range<usize>| {
            let mut spans = guesser.spans(share);
            if schema.has::<SymbolTable>() {
                // A large module is better read in its turn, with its functions shared among threads.
                spans.retain(|span| span.len() < PARALLEL_BYTES);
            }
            let mut parser = parsers.take().unwrap_or_else(|| self.helper(text));
            parser.traces.expanded_bytes = self.traces.expanded_bytes;
            let mut ops = Vec::with_capacity(spans.len());
            for span in spans {
                match parser.lone_op(&text[..span.end], span.start, name, schema) {
                    Some(op) => ops.push(op),
                    // The parser is in no state to go on, and the rest is likely to fail too.
                    None => return ops,
                }
            }
            parsers.keep(parser);
            ops
        };

        let even_share = (end - self.op_start) / (SHARES_PER_THREAD * threads::count());
        let length = even_share.clamp(MIN_SHARE_BYTES, MAX_SHARE_BYTES);
        let starts = (self.op_start..end).step_by(length);
        let shares = starts.map(|start| Run::anywhere(start..end.min(start + length)));
        threads::map(shares.collect(), read_share)
    }

    /// Returns a parser that reads ops of `text` as this one would here, but reads nothing ahead.
    fn helper(&self, text: &'s [u8]) -> Box<Self> {
        let ir = self.ir.empty_child();
        let mut parser = Parser::new(text, self.op_start, self.context, self.options, ir);
        parser.aliases = self.aliases.clone();
        parser.depth = self.depth;
        parser.batches = None;
        Box::new(parser)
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
        let mut op = self.standalone(state, form).ok()?;
        if !op.is_portable() || !self.values.is_empty() || !self.blocks.is_empty() {
            return None;
        }
        if let Standalone::Arena(_, slot) = &mut op {
            slot.settle();
        }
        Some(ReadOp {
            op,
            span: start..self.previous_end,
            traces: self.traces.detach(expanded_before)?,
        })
    }
}
