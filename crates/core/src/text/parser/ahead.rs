//! Reading functions on threads.
//!
//! At the first function of a large file, each later line that starts just as that one does is guessed to start
//! another, and is read by a parser of its own. The main parser takes such a function if it gets to that very place
//! with no value in scope. Whatever fails, or leaves a trace outside its arena, is simply read again in its turn. So
//! the outcome is that of reading in order.

use rayon::prelude::*;
use std::collections::VecDeque;

use super::Parser;
use crate::schema::Schema;
use crate::{Ir, Location, OpState};

/// Less text than this is not worth a thread.
const PARALLEL_BYTES: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Ahead {
    has_started: bool,
    /// How deep the functions were taken to stand.
    depth: usize,
    /// In order, without those that the main parser has passed.
    functions: VecDeque<Function>,
}

struct Function {
    arena: Box<Ir>,
    start: usize,
    end: usize,
    /// The bytes that its aliases stand for.
    expanded: usize,
}

impl Parser<'_> {
    /// The function whose name has just been read, if a thread has read the rest.
    pub(super) fn take_read_ahead(&mut self, schema: &'static Schema) -> Option<Box<Ir>> {
        if !self.ahead.has_started && !schema.has::<crate::traits::SymbolTable>() {
            self.ahead =
                Ahead { has_started: true, depth: self.depth, functions: self.read_ahead(schema).unwrap_or_default() };
        }
        while self.ahead.functions.pop_front_if(|passed| passed.start < self.op_start).is_some() {}
        let Function { arena, end, expanded, .. } =
            self.ahead.functions.pop_front_if(|next| next.start == self.op_start)?;
        (self.values.is_empty() && self.depth == self.ahead.depth && self.aliases.charge(expanded)).then(|| {
            self.jump(end);
            arena
        })
    }

    fn read_ahead(&self, schema: &'static Schema) -> Option<VecDeque<Function>> {
        let before =
            Some(&self.source[..self.op_start]).filter(|before| self.source.len() - before.len() >= PARALLEL_BYTES)?;
        let indent = before.iter().rev().take_while(|&&byte| byte == b' ' || byte == b'\t').count();
        let opening = [b"\n", &self.source[self.op_start - indent..self.previous_end]].concat();
        let later = memchr::memmem::find_iter(&self.source[self.op_start..], &opening)
            .map(|line| self.op_start + line + 1 + indent);
        let starts: Vec<_> = [self.op_start].into_iter().chain(later).chain([self.source.len()]).collect();
        if starts.len() < 3 || rayon::current_num_threads() < 2 {
            return None;
        }
        let (source, context, options, model, aliases, depth) =
            (self.source, self.context, self.options, &self.ir, &self.aliases, self.depth);
        let fresh = || Parser {
            aliases: aliases.clone(),
            depth,
            ..Parser::new(source, source.len(), context, options, model.sibling())
        };
        let name = &source[self.op_start..self.previous_end];
        let read_some = |starts: &[usize]| {
            let mut parser = fresh();
            // After a failure a parser is in no state to go on, and the rest is most likely of the same kind.
            starts
                .windows(2)
                .map_while(|span| parser.lone_function(&source[..span[1]], span[0], name, schema))
                .collect::<Vec<_>>()
        };
        let length = starts.len().div_ceil(4 * rayon::current_num_threads());
        let shares: Vec<_> = (0..starts.len())
            .step_by(length)
            .map(|first| &starts[first..starts.len().min(first + length + 1)])
            .collect();
        Some(shares.into_par_iter().map(read_some).collect::<Vec<_>>().into_iter().flatten().collect())
    }
}

impl<'s> Parser<'s> {
    /// Reads the function that starts at `start`, and is followed by nothing but `source` has.
    fn lone_function(
        &mut self,
        source: &'s [u8],
        start: usize,
        name: &[u8],
        schema: &'static Schema,
    ) -> Option<Function> {
        let expanded = self.aliases.expanded;
        (self.source, self.op_start) = (source, start);
        self.jump(start);
        let is_generic = self.is_at_string();
        (self.bump() == name).then_some(())?;
        let arena = self.arena(&mut OpState::new(schema, Location::at(start)), is_generic).ok()?;
        let is_alone = self.values.is_empty()
            && self.distinct.is_empty()
            && self.warnings.is_empty()
            && self.late_locations.is_empty()
            && self.blocks.is_empty();
        is_alone.then_some(Function {
            arena,
            start,
            end: self.previous_end,
            expanded: self.aliases.expanded - expanded,
        })
    }
}
