//! Operands and successors, each linked into the list of uses of what it points at.

use super::compact::Renumbering;
use super::{NONE, Run};

/// A pool of slots. An op's slots are consecutive, so its operands read as one slice of `targets`.
#[derive(Clone, Default)]
pub(super) struct UseLists {
    /// What each slot points at, or `NONE` once released.
    pub targets: Vec<u32>,
    pub links: Vec<Link>,
    /// The first slot that points at each target.
    pub heads: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    owner: u32,
    previous: u32,
    next: u32,
}

impl UseLists {
    #[inline]
    pub(super) fn add_target(&mut self) {
        self.heads.push(NONE);
    }

    #[inline]
    pub(super) fn allocate(&mut self, owner: u32, targets: impl Iterator<Item = u32>) -> Run {
        let start = self.targets.len() as u32;
        for target in targets {
            let slot = self.targets.len() as u32;
            self.targets.push(target);
            self.links.push(Link {
                owner,
                previous: NONE,
                next: NONE,
            });
            self.link(slot, target);
        }
        Run {
            start,
            len: self.targets.len() as u32 - start,
        }
    }

    /// Points `run` at `targets`, and moves it to the end of the pool if it has to grow.
    pub(super) fn replace(&mut self, run: Run, owner: u32, targets: &[u32]) -> Run {
        let fits = targets.len() <= run.len as usize;
        for (position, slot) in run.range().enumerate() {
            self.set(
                slot as u32,
                targets
                    .get(position)
                    .copied()
                    .filter(|_| fits)
                    .unwrap_or(NONE),
            );
        }
        if fits {
            Run {
                len: targets.len() as u32,
                ..run
            }
        } else {
            self.allocate(owner, targets.iter().copied())
        }
    }

    #[inline]
    fn link(&mut self, slot: u32, target: u32) {
        let Some(head) = self.heads.get_mut(target as usize) else {
            return;
        };
        let next = std::mem::replace(head, slot);
        let link = &mut self.links[slot as usize];
        (link.previous, link.next) = (NONE, next);
        if let Some(following) = self.links.get_mut(next as usize) {
            following.previous = slot;
        }
    }

    #[inline]
    pub(super) fn set(&mut self, slot: u32, target: u32) {
        let old = std::mem::replace(&mut self.targets[slot as usize], target);
        if old != NONE {
            let Link { previous, next, .. } = self.links[slot as usize];
            match self.links.get_mut(previous as usize) {
                Some(link) => link.next = next,
                None => self.heads[old as usize] = next,
            }
            if let Some(link) = self.links.get_mut(next as usize) {
                link.previous = previous;
            }
        }
        self.link(slot, target);
    }

    /// The slots that point at `target`, each with its owner.
    #[inline]
    pub(super) fn uses(&self, target: u32) -> impl Iterator<Item = (u32, u32)> + Clone {
        let mut next = self.heads[target as usize];
        std::iter::from_fn(move || {
            let link = self.links.get(next as usize)?;
            Some((std::mem::replace(&mut next, link.next), link.owner))
        })
    }

    /// Drops the slots that have been released, and says where the others went.
    pub(super) fn compact(&mut self, owners: &Renumbering, targets: &Renumbering) -> Renumbering {
        let slots = Renumbering::retain(&mut self.targets, |&target| target != NONE);
        slots.retain_beside(&mut self.links);
        targets.retain_beside(&mut self.heads);
        targets.update(&mut self.targets);
        slots.update(&mut self.heads);
        for link in &mut self.links {
            owners.update([&mut link.owner]);
            slots.update([&mut link.previous, &mut link.next]);
        }
        slots
    }
}
