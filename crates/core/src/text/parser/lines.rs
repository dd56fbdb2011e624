//! Ops by their spelling. Apart from the names of values, a file repeats a few lines over and over.
//!
//! The *outline* of a line is its text without those names, and then the token after it, which is as far as the
//! parser looks ahead. In generic form or by a declarative format, the outline decides all of an op but its
//! operands. So an op is read once, and later lines with its outline only have their names looked up. Where that
//! fails, the line is read in the usual way.

use hashbrown::HashMap;

use super::{Kind, Parser, ValueName, lossy};
use crate::text::lexer::{Token, next_token};
use crate::{Block, Location, Op, OpState, Position, Result};

const MOST_WORDS: usize = 32;
const MOST_NAMES: usize = 8;
const MOST_OUTLINES: usize = 4096;
/// Stands in an outline for the `#1` after a name.
const MEMBER: u64 = b'%' as u64 * 0x0101;

#[derive(Default)]
pub(super) struct Lines {
    /// The outline of the current line, eight bytes at a time.
    outline: Vec<u64>,
    /// The names that were left out of it.
    names: Vec<ValueName>,
    known: HashMap<Box<[u64]>, Model>,
}

/// An op as it was read.
struct Model {
    state: OpState,
    operand_types: Box<[crate::Type]>,
    /// The bytes between the name of its result and its own.
    lead: usize,
    /// The bytes between its end and that of its line.
    trail: usize,
}

#[derive(Clone, Copy)]
struct Line {
    /// Where it starts, or where the name of its result ends.
    start: usize,
    has_result: bool,
    end: usize,
    follower: Token,
}

/// How many bytes of `word` come before the first `%` or line feed, or 8.
#[inline(always)]
fn plain_bytes(word: u64) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let marks = |byte: u8| {
        let difference = word ^ (ONES * u64::from(byte));
        difference.wrapping_sub(ONES) & !difference & (ONES << 7)
    };
    (marks(b'%') | marks(b'\n')).trailing_zeros() as usize / 8
}

/// The first `length` bytes of `word`, of which there are from 1 to 8.
#[inline(always)]
fn first_bytes(word: u64, length: usize) -> u64 {
    word & u64::MAX >> (64 - 8 * length)
}

impl Parser<'_> {
    /// Reads an op, and adds it to `block`.
    pub(super) fn operation(&mut self, block: Block) -> Result<()> {
        let Some(line) = self.outline() else {
            return self.unfamiliar_op(block, None);
        };
        let Some(op) = self.repeat_model(&line) else {
            return self.unfamiliar_op(block, Some(line));
        };
        op.move_to(&mut self.ir, Position::End(block));
        if line.has_result {
            self.define(self.lines.names[0], op.result(&self.ir, 0), 1)
        } else {
            Ok(())
        }
    }

    /// Takes the outline and the names of the rest of the line, unless that is long or near the end of the text.
    #[inline(always)]
    fn outline(&mut self) -> Option<Line> {
        let source = self.source;
        let has_result = self.is_at_value();
        let word_at = |at: usize| Some(u64::from_le_bytes(*source.get(at..)?.first_chunk()?));
        let Lines { outline, names, .. } = &mut self.lines;
        let start = if has_result {
            self.token.end
        } else {
            self.token.start
        };
        outline.clear();
        names.clear();
        if has_result {
            outline.push(b'%'.into());
            names.push(ValueName::new(self.token));
        }
        let mut at = start;
        loop {
            let word = word_at(at)?;
            if outline.len() >= MOST_WORDS || names.len() > MOST_NAMES {
                return None;
            }
            let plain = plain_bytes(word);
            outline.push(first_bytes(word, (plain + 1).min(8)));
            at += plain;
            match (plain < 8).then(|| source[at]) {
                None => continue,
                Some(b'\n') => break,
                Some(_) => {}
            }
            let token =
                Some(next_token(source, at)).filter(|token| token.kind == Kind::ValueName)?;
            let mut name = ValueName::new(token);
            at = token.end;
            if source.get(at) == Some(&b'#') {
                let end = next_token(source, at).end;
                (name, at) = (
                    name.with_member(lossy(&source[at + 1..end]).parse().ok()?),
                    end,
                );
                outline.push(MEMBER);
            }
            names.push(name);
        }
        let follower = next_token(source, at);
        if follower.kind != Kind::ValueName {
            for start in (follower.start..follower.end).step_by(8) {
                outline.push(first_bytes(word_at(start)?, (follower.end - start).min(8)));
            }
            outline.push(follower.kind as u64);
        }
        Some(Line {
            start,
            has_result,
            end: at,
            follower,
        })
    }

    /// Makes an op like the one that had this outline, and moves past it.
    #[inline(always)]
    fn repeat_model(&mut self, line: &Line) -> Option<Op> {
        let model = self.lines.known.get_mut(&self.lines.outline[..])?;
        let names = &self.lines.names[line.has_result.into()..];
        for ((operand, &ty), &name) in model
            .state
            .operands
            .iter_mut()
            .zip(&model.operand_types)
            .zip(names)
        {
            *operand = self
                .values
                .scope
                .lookup(self.source, &self.ir, name)
                .filter(|value| value.ty(&self.ir) == ty)?;
        }
        model.state.location = Location::at(line.start + model.lead);
        (self.previous_end, self.token) = (line.end - model.trail, line.follower);
        Some(self.ir.create_op(&model.state))
    }

    /// Reads an op token by token, and keeps it as a model if its outline is sure to decide it.
    #[inline(never)]
    fn unfamiliar_op(&mut self, block: Block, line: Option<Line>) -> Result<()> {
        let traces = |parser: &Self| {
            (
                parser.aliases.expanded,
                parser.warnings.len(),
                parser.late_aliases.len(),
            )
        };
        let before = traces(self);
        let op = self.tokenwise_op(block)?;
        let is_whole_line =
            |line: &Line| self.token.start == line.follower.start && op.is_leaf(&self.ir);
        if let Some(model) = line
            .filter(|line| is_whole_line(line) && traces(self) == before)
            .and_then(|line| self.model(op, line))
        {
            if self.lines.known.len() == MOST_OUTLINES {
                self.lines.known.clear();
            }
            self.lines
                .known
                .insert(self.lines.outline[..].into(), model);
        }
        Ok(())
    }

    fn model(&self, op: Op, line: Line) -> Option<Model> {
        let ir = &self.ir;
        let schema = op.schema(&self.ir);
        let location = op.location(&self.ir);
        let offset = location.offset()?;
        if location.attr().is_some() {
            return None;
        }
        let operands = op.operands(ir);
        // A name without its dialect means another op in another region, and hand-written syntax may do anything.
        let text = &self.source[offset..];
        let is_plain = text.starts_with(b"\"")
            || schema.format.is_some() && text.starts_with(schema.name.as_bytes());
        let named = self.lines.names[line.has_result.into()..]
            .iter()
            .map(|&name| self.values.scope.lookup(self.source, ir, name));
        // Only operands that all differ show that they are written in order.
        let is_first =
            |(position, value)| !operands.slice(..position).any(|earlier| earlier == value);
        let is_in_order =
            || named.eq(operands.clone().map(Some)) && operands.clone().enumerate().all(is_first);
        (is_plain && op.results(ir).len() == line.has_result.into() && is_in_order())
            .then_some(())?;
        let mut state = OpState::like(ir, op);
        state.operands.extend(operands.clone());
        state.result_types.extend(op.results(ir).types(ir));
        let lead = offset - line.start;
        let trail = line.end.checked_sub(self.previous_end)?;
        Some(Model {
            state,
            operand_types: operands.types(ir).collect(),
            lead,
            trail,
        })
    }
}
