//! The names in one folder, in byte order.

use super::Fact;
use crate::cancel::Cancel;
use crate::error::{IoContext, Result};
use crate::os::{Dir, Kind};
use crate::path::AbsPath;

#[derive(Default)]
pub struct Listing {
    names: Vec<u8>,
    slots: Vec<Slot>,
}

struct Slot {
    start: usize,
    len: u16,
    kind: Kind,
}

impl Listing {
    pub fn read(dir: &Dir, path: &AbsPath, cancel: &Cancel) -> Result<Self> {
        let (mut names, mut slots) = (Vec::with_capacity(512), Vec::with_capacity(32));
        dir.list(|name, kind| {
            slots.push(Slot { start: names.len(), len: name.len() as u16, kind });
            names.extend_from_slice(name);
            !cancel.has_fired()
        })
        .at(path)?;
        cancel.check()?;
        slots.sort_unstable_by(|one, other| one.name(&names).cmp(other.name(&names)));
        names.shrink_to_fit();
        slots.shrink_to_fit();
        Ok(Self { names, slots })
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn get(&self, index: usize) -> (&[u8], Kind) {
        (self.slots[index].name(&self.names), self.slots[index].kind)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], Kind)> {
        self.slots.iter().map(|slot| (slot.name(&self.names), slot.kind))
    }

    pub fn index_of(&self, name: &[u8]) -> Option<usize> {
        self.slots.binary_search_by(|slot| slot.name(&self.names).cmp(name)).ok()
    }

    pub fn kind_of(&self, name: &[u8]) -> Option<Kind> {
        Some(self.slots[self.index_of(name)?].kind)
    }

    /// Only the files that these names lead to can tell for sure.
    pub fn may_be_worktree(&self) -> bool {
        let marks = [(&b".git"[..], Kind::File), (b".jj", Kind::Directory), (b".hg", Kind::Directory)];
        self.may_have_hidden() && marks.into_iter().any(|(name, kind)| self.kind_of(name) == Some(kind))
    }

    /// Few names sort before the hidden ones, so this is quicker than a search.
    pub fn may_have_hidden(&self) -> bool {
        self.slots.first().is_some_and(|slot| self.names[slot.start] <= b'.')
    }
}

impl Fact for Listing {
    fn may_be_mapped() -> bool {
        false
    }

    fn memory(&self) -> usize {
        self.names.capacity() + self.slots.capacity() * size_of::<Slot>()
    }
}

impl Slot {
    fn name<'a>(&self, names: &'a [u8]) -> &'a [u8] {
        &names[self.start..self.start + usize::from(self.len)]
    }
}
