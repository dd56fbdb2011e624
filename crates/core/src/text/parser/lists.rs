//! Reads lists, and items in brackets.

use smallvec::SmallVec;

use super::Parser;
use crate::{Brackets, Result};

/// A list that is seldom long.
pub(super) type ShortList<T> = SmallVec<[T; 8]>;

impl Parser<'_> {
    /// Reads one or more items with commas between them.
    ///
    /// # Errors
    ///
    /// Fails if `item` does.
    #[inline]
    pub fn separated<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.separated_into(item, |item| items.push(item))?;
        Ok(items)
    }

    #[inline(always)]
    pub(super) fn separated_into<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
        mut push: impl FnMut(T),
    ) -> Result<()> {
        loop {
            push(item(self)?);
            if !self.eat(",") {
                return Ok(());
            }
        }
    }

    /// Reads any number of items in brackets, with commas between them.
    ///
    /// # Errors
    ///
    /// Fails if a bracket is missing, or if `item` fails.
    #[inline]
    pub fn list<T>(
        &mut self,
        brackets: Brackets,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.list_into(brackets, item, |item| items.push(item))?;
        Ok(items)
    }

    /// Like [`Self::list`], but allocates nothing for a few items.
    #[inline]
    pub(super) fn short_list<T>(
        &mut self,
        brackets: Brackets,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<ShortList<T>> {
        let mut items = ShortList::new();
        self.list_into(brackets, item, |item| items.push(item))?;
        Ok(items)
    }

    #[inline(always)]
    fn list_into<T>(
        &mut self,
        brackets: Brackets,
        item: impl FnMut(&mut Self) -> Result<T>,
        push: impl FnMut(T),
    ) -> Result<()> {
        let (open, close) = brackets.tokens();
        self.expect(open)?;
        if !self.is_at(close) {
            self.separated_into(item, push)?;
        }
        if self.eat(close) {
            Ok(())
        } else {
            Err(self.expected(format_args!("',' or '{close}'")))
        }
    }

    /// Reads one item in brackets.
    ///
    /// # Errors
    ///
    /// Fails if a bracket is missing, or if `inside` fails.
    #[inline]
    pub fn enclosed<T>(
        &mut self,
        brackets: Brackets,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (open, close) = brackets.tokens();
        self.expect(open)?;
        let result = inside(self)?;
        self.expect(close)?;
        Ok(result)
    }
}
