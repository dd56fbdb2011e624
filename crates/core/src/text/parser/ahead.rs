//! Reading functions and globals on threads.
//!
//! At the first of each kind in a large file, each later line that starts just as that one does is guessed to start
//! another, and is read by a parser of its own. The main parser takes such an op if it gets to that very place
//! with no value in scope. Whatever fails, or leaves a trace outside itself, is simply read again in its turn. So
//! the outcome is that of reading in order.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::Parser;
use super::operation::Standalone;
use crate::schema::Schema;
use crate::{Location, OpState};

/// Less text than this is not worth a thread.
const PARALLEL_BYTES: usize = 1 << 18;

/// The ops of one kind that have been read ahead.
pub(super) struct Ahead {
    schema: &'static Schema,
    /// How deep they were taken to stand.
    depth: usize,
    /// How many aliases were defined then.
    aliases: usize,
    /// In order, without those that the main parser has passed.
    ops: VecDeque<ReadOp>,
}

struct ReadOp {
    op: Standalone,
    start: usize,
    end: usize,
    /// The bytes that its aliases stand for.
    expanded: usize,
    late_aliases: Vec<u32>,
}

impl Parser<'_> {
    /// The op whose name has just been read, if a thread has read the rest.
    pub(super) fn take_read_ahead(&mut self, schema: &'static Schema) -> Option<Standalone> {
        let all = self.ahead.as_ref()?;
        if schema.has::<crate::traits::SymbolTable>() {
            return None;
        }
        if all.iter().all(|ahead| ahead.schema != schema) {
            let ahead = Ahead {
                schema,
                depth: self.depth,
                aliases: self.aliases.count(),
                ops: self.read_ahead(schema).unwrap_or_default(),
            };
            self.ahead.as_mut()?.push(ahead);
        }
        let &mut Ahead {
            depth,
            aliases,
            ref mut ops,
            ..
        } = self
            .ahead
            .as_mut()?
            .iter_mut()
            .find(|ahead| ahead.schema == schema)?;
        while ops
            .pop_front_if(|passed| passed.start < self.op_start)
            .is_some()
        {}
        let read = ops.pop_front_if(|next| next.start == self.op_start)?;
        let is_late = |&offset: &u32| !self.aliases.defines(self.text_at(offset));
        let are_still_late =
            aliases == self.aliases.count() || read.late_aliases.iter().all(is_late);
        (self.values.is_empty()
            && self.depth == depth
            && are_still_late
            && self.aliases.charge(read.expanded))
        .then(|| {
            self.jump(read.end);
            self.late_aliases.extend(read.late_aliases);
            read.op
        })
    }

    fn read_ahead(&self, schema: &'static Schema) -> Option<VecDeque<ReadOp>> {
        let before = Some(&self.source[..self.op_start])
            .filter(|before| self.source.len() - before.len() >= PARALLEL_BYTES)?;
        let indent = before
            .iter()
            .rev()
            .take_while(|&&byte| byte == b' ' || byte == b'\t')
            .count();
        let opening = [
            b"\n",
            &self.source[self.op_start - indent..self.previous_end],
        ]
        .concat();
        let later = memchr::memmem::find_iter(&self.source[self.op_start..], &opening)
            .map(|line| self.op_start + line + 1 + indent);
        let starts: Vec<_> = [self.op_start]
            .into_iter()
            .chain(later)
            .chain([self.source.len()])
            .collect();
        if starts.len() < 3 || rayon::current_num_threads() < 2 {
            return None;
        }

        let Self {
            source,
            context,
            options,
            ir: ref model,
            ref aliases,
            depth,
            ..
        } = *self;
        let name = &source[self.op_start..self.previous_end];
        let read_some = |starts: &[usize]| {
            let first = starts[0];
            let end = starts[starts.len() - 1];
            let fresh = Parser::new(&source[..end], first, context, options, model.sibling());
            let mut parser = Parser {
                aliases: aliases.clone(),
                depth,
                ahead: None,
                ..fresh
            };
            let mut read = Vec::with_capacity(starts.len());
            // After a failure a parser is in no state to go on, and the rest is most likely of the same kind.
            read.extend(
                starts
                    .windows(2)
                    .map_while(|span| parser.lone_op(&source[..span[1]], span[0], name, schema)),
            );
            read
        };
        let length = starts.len().div_ceil(8 * rayon::current_num_threads());
        let shares: Vec<_> = (0..starts.len())
            .step_by(length)
            .map(|first| &starts[first..starts.len().min(first + length + 1)])
            .collect();
        Some(
            shares
                .into_par_iter()
                .map(read_some)
                .collect::<Vec<_>>()
                .into_iter()
                .flatten()
                .collect(),
        )
    }
}

impl<'s> Parser<'s> {
    /// Reads the op that starts at `start`, and is followed by nothing but `source` has.
    fn lone_op(
        &mut self,
        source: &'s [u8],
        start: usize,
        name: &[u8],
        schema: &'static Schema,
    ) -> Option<ReadOp> {
        let expanded = self.aliases.expanded;
        (self.source, self.op_start) = (source, start);
        self.jump(start);
        let is_generic = self.is_at_string();
        (self.bump() == name).then_some(())?;
        let op = self
            .standalone(OpState::new(schema, Location::at(start)), is_generic)
            .ok()?;
        let is_alone = op.is_portable()
            && self.values.is_empty()
            && self.distinct.is_empty()
            && self.warnings.is_empty()
            && self.blocks.is_empty();
        let expanded = self.aliases.expanded - expanded;
        let late_aliases = std::mem::take(&mut self.late_aliases);
        is_alone.then_some(ReadOp {
            op,
            start,
            end: self.previous_end,
            expanded,
            late_aliases,
        })
    }
}
