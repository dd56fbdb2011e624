//! Finds where the next item starts, after one that failed to parse.
//!
//! Braces alone cannot tell, since the error may be a missing brace. Indents alone cannot either,
//! since text need not have any. So an item is taken to start only at the start of a line, where
//! the braces or the indent agree with what stands there.

use super::Parser;
use super::operation::Standalone;
use super::recovery::Level;
use crate::schema::Schema;
use crate::text::lexer::{Kind, Token, next_token};

impl<'s> Parser<'s> {
    /// Returns the tokens from the offset `start` on, each with its indent if it starts a line.
    pub(super) fn tokens_from(
        &self,
        start: usize,
    ) -> impl Iterator<Item = (Token, Option<usize>)> + use<'s> {
        let source = self.source;
        let next = move |token: &Token| Some(next_token(source, token.end));
        std::iter::successors(Some(next_token(source, start)), next)
            .take_while(|token| token.kind != Kind::End)
            .map(move |token| (token, indent_at(source, token.start)))
    }

    /// Returns the offset at which to go on after the item at `start`, which failed before the
    /// next token. The items around it are indented by `item_indent`.
    pub(super) fn resume_offset(&self, start: usize, item_indent: usize, level: Level) -> usize {
        let mut open_braces = 0isize;
        for (token, indent) in self.tokens_from(start) {
            let is_unread = token.start > start && token.start >= self.token.start;
            if is_unread && self.resumes_at(token, indent, item_indent, open_braces, level) {
                return token.start;
            }
            match token.only_byte {
                b'{' => open_braces += 1,
                b'}' => open_braces -= 1,
                _ => {}
            }
        }
        self.source.len()
    }

    /// Whether `token` starts an item or ends the module, while the failed item has `open_braces`.
    fn resumes_at(
        &self,
        token: Token,
        indent: Option<usize>,
        item_indent: usize,
        open_braces: isize,
        level: Level,
    ) -> bool {
        let is_closed = open_braces <= 0;
        let is_aligned = indent.is_some_and(|indent| indent <= item_indent);
        if token.only_byte == b'}' {
            let is_outdented = indent.is_some_and(|indent| indent < item_indent);
            let is_unindented = item_indent == 0 && (is_aligned || indent.is_none());
            return level == Level::Module && (is_outdented || is_closed && is_unindented);
        }
        if indent.is_none() {
            return false;
        }
        if self.schema_at(token).is_some_and(Standalone::is_for) {
            return is_closed || is_aligned;
        }
        let next = next_token(self.source, token.end);
        match token.kind {
            Kind::AttributeName | Kind::TypeName => {
                level == Level::File && is_closed && is_aligned && next.only_byte == b'='
            }
            Kind::ValueName => is_closed && is_aligned && next.only_byte == b'=',
            Kind::String => is_closed && is_aligned && next.only_byte == b'(',
            Kind::Word => is_closed && is_aligned && self.text_of(token).contains(&b'.'),
            _ => false,
        }
    }

    pub(super) fn text_of(&self, token: Token) -> &'s [u8] {
        &self.source[token.start..token.end]
    }

    /// Returns the op that `token` names, in either form.
    pub(super) fn schema_at(&self, token: Token) -> Option<&'static Schema> {
        let text = self.text_of(token);
        match token.kind {
            Kind::String => self.context.op(&text[1..text.len() - 1]),
            Kind::Word => self
                .context
                .op(text)
                .or_else(|| self.op_in_default_dialect(text)),
            _ => None,
        }
    }
}

/// Returns how many blanks come before `offset` on its line, if nothing else does.
pub(super) fn indent_at(source: &[u8], offset: usize) -> Option<usize> {
    let before = source[..offset].iter().rev();
    let indent = before
        .take_while(|byte| matches!(byte, b' ' | b'\t'))
        .count();
    match source[..offset - indent].last() {
        None | Some(b'\n' | b'\r') => Some(indent),
        Some(_) => None,
    }
}
