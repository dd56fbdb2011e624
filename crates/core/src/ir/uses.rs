//! Use lists, for operands and for successors.
//!
//! A *slot* is one operand or successor. Its *owner* is the op that has it, and its *target* is the
//! value or block that it refers to. The slots of each target form a doubly linked list.

use super::compact::Renumbering;
use super::{BlockData, NONE, Run, ValueData};

/// A pool of slots. An op's slots are consecutive, so its operands read as one slice of `targets`.
#[derive(Clone, Default)]
pub(super) struct UseLists {
    /// The target of each slot, or `NONE` once the slot is released.
    pub targets: Vec<u32>,
    /// The owner and the neighbours of each slot.
    pub links: Vec<Link>,
}

/// The row of a value or a block.
pub(super) trait Target {
    /// Returns the first slot in the target's use list.
    fn first_use(&mut self) -> &mut u32;
}

impl Target for ValueData {
    #[inline(always)]
    fn first_use(&mut self) -> &mut u32 {
        &mut self.first_use
    }
}

impl Target for BlockData {
    #[inline(always)]
    fn first_use(&mut self) -> &mut u32 {
        &mut self.first_use
    }
}

/// A slot's owner, and the slot's neighbours in the use list of its target.
#[derive(Clone, Copy)]
pub(super) struct Link {
    owner: u32,
    previous: u32,
    next: u32,
}

impl UseLists {
    pub(super) const EMPTY: &Self = &Self {
        targets: Vec::new(),
        links: Vec::new(),
    };

    /// Appends a slot of `owner` for each of `targets`, which are among `rows`. Returns the run of
    /// new slots.
    #[inline]
    pub(super) fn allocate(
        &mut self,
        rows: &mut [impl Target],
        owner: u32,
        targets: impl Iterator<Item = u32>,
    ) -> Run {
        let start = self.targets.len() as u32;
        for target in targets {
            let slot = self.targets.len() as u32;
            self.targets.push(target);
            self.links.push(Link {
                owner,
                previous: NONE,
                next: NONE,
            });
            self.link(rows, slot, target);
        }
        Run {
            start,
            len: self.targets.len() as u32 - start,
        }
    }

    /// Points the slots of `run` at `targets`, and returns the new run. A run that has to grow
    /// moves to the end of the pool.
    pub(super) fn replace(
        &mut self,
        rows: &mut [impl Target],
        run: Run,
        owner: u32,
        targets: &[u32],
    ) -> Run {
        if targets.len() > run.len as usize {
            for slot in run.range() {
                self.set(rows, slot as u32, NONE);
            }
            return self.allocate(rows, owner, targets.iter().copied());
        }

        for (position, slot) in run.range().enumerate() {
            let target = targets.get(position).copied().unwrap_or(NONE);
            self.set(rows, slot as u32, target);
        }
        Run {
            len: targets.len() as u32,
            ..run
        }
    }

    /// Puts `slot` at the head of the use list of `target`, unless `target` is `NONE`.
    #[inline]
    fn link(&mut self, rows: &mut [impl Target], slot: u32, target: u32) {
        let Some(row) = rows.get_mut(target as usize) else {
            return;
        };
        let next = std::mem::replace(row.first_use(), slot);
        let link = &mut self.links[slot as usize];
        link.previous = NONE;
        link.next = next;
        if let Some(following) = self.links.get_mut(next as usize) {
            following.previous = slot;
        }
    }

    /// Takes `slot` out of the use list of `target`.
    #[inline]
    fn unlink(&mut self, rows: &mut [impl Target], slot: u32, target: u32) {
        let Link { previous, next, .. } = self.links[slot as usize];
        match self.links.get_mut(previous as usize) {
            Some(link) => link.next = next,
            None => *rows[target as usize].first_use() = next,
        }
        if let Some(link) = self.links.get_mut(next as usize) {
            link.previous = previous;
        }
    }

    /// Points `slot` at `target`, or releases the slot if `target` is `NONE`.
    #[inline]
    pub(super) fn set(&mut self, rows: &mut [impl Target], slot: u32, target: u32) {
        let old = std::mem::replace(&mut self.targets[slot as usize], target);
        if old != NONE {
            self.unlink(rows, slot, old);
        }
        self.link(rows, slot, target);
    }

    /// Iterates over the list that starts at `first_use`, as pairs of a slot and its owner.
    #[inline]
    pub(super) fn uses(&self, first_use: u32) -> impl Iterator<Item = (u32, u32)> + Clone {
        let mut next = first_use;
        std::iter::from_fn(move || {
            let slot = next;
            let link = self.links.get(slot as usize)?;
            next = link.next;
            Some((slot, link.owner))
        })
    }

    /// Drops the released slots, and returns the renumbering of the others.
    pub(super) fn compact(
        &mut self,
        rows: &mut [impl Target],
        owners: &Renumbering,
        targets: &Renumbering,
    ) -> Renumbering {
        let slots = Renumbering::retain(&mut self.targets, |&target| target != NONE);
        slots.retain_beside(&mut self.links);
        targets.update(&mut self.targets);
        slots.update(rows.iter_mut().map(Target::first_use));
        for link in &mut self.links {
            owners.update([&mut link.owner]);
            slots.update([&mut link.previous, &mut link.next]);
        }
        slots
    }
}
