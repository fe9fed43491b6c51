//! Earlier bytes that cannot be put back. They stay in the state folder until the user deletes them.

use super::step::Step;
use crate::error::{IoContext, Result};
use crate::os::{Kind, write_all_at};
use crate::path::AbsPath;
use crate::scope::host;

const MOST_NAMED: usize = 3;

pub struct Kept {
    /// It mirrors `top`.
    folder: AbsPath,
    top: AbsPath,
    paths: Vec<AbsPath>,
    /// A sentence for each thing that is not there.
    others: Vec<String>,
}

impl Kept {
    /// `top` is the folder of a change. Its `time` names the copies, so a repair that is repeated adds to the same ones.
    pub fn new(state_folder: &AbsPath, top: AbsPath, time: i128) -> Self {
        let folder = state_folder.join(format!("kept-{time}").as_bytes());
        Self { folder, top, paths: Vec::new(), others: Vec::new() }
    }

    /// Saves what a step that stays has replaced.
    pub fn add_replaced_by(&mut self, step: &Step) {
        match step {
            Step::Rename { from, to, .. } => self.others.push(format!("What was at {from} is kept as {to}.")),
            Step::Write { path, splice, .. } => {
                let Some(old) = &splice.old else { return };
                let is_whole = old.len() as u64 == splice.old_len;
                let part = if is_whole { String::new() } else { format!(".from-byte-{}", splice.start) };
                if let Err(error) = self.add_bytes(&[path.after(self.top.len()), part.as_bytes()].concat(), old) {
                    self.others.push(format!("The earlier bytes of {path} could not be kept. {}", error.message));
                }
            }
            _ => {}
        }
    }

    pub fn add_bytes(&mut self, relative: &[u8], bytes: &[u8]) -> Result<()> {
        self.add(relative, |copy| write_all_at(&host::open_private(copy)?, bytes, 0).at(copy))
    }

    /// Takes in what was set aside from `origin`. If that cannot be moved, it stays, and is named.
    pub fn add_set_aside(&mut self, origin: &AbsPath, aside: &AbsPath) {
        let copy_across = |copy: &AbsPath| {
            std::io::copy(&mut host::open(aside).at(aside)?, &mut host::open_private(copy)?).at(copy)?;
            host::remove_file(aside)
        };
        let moved = self.add(origin.after(self.top.len()), |copy| match host::rename(aside, copy) {
            Err(_) if host::kind_of(aside)? == Some(Kind::File) => copy_across(copy),
            renamed => renamed,
        });
        if moved.is_err() {
            self.others.push(format!("What was at {origin} is kept as {aside}."));
        }
    }

    fn add(&mut self, relative: &[u8], make: impl FnOnce(&AbsPath) -> Result<()>) -> Result<()> {
        let copy = self.folder.join(relative);
        host::create_private_folders(&copy.parent()).and_then(|()| make(&copy))?;
        self.paths.push(copy);
        Ok(())
    }

    /// They say where things are.
    pub fn sentences(self) -> Vec<String> {
        let mut sentences = abridged(self.others);
        match &self.paths[..] {
            [] => {}
            [only] => sentences.push(format!("The earlier bytes are kept as {only}.")),
            _ => sentences.push(format!("The earlier bytes are kept in {}.", self.folder)),
        }
        sentences
    }
}

/// The first few of many sentences of one kind.
pub fn abridged(mut sentences: Vec<String>) -> Vec<String> {
    if sentences.len() > MOST_NAMED {
        let more = sentences.drain(MOST_NAMED..).len();
        sentences.push(format!("The like holds for {more} more."));
    }
    sentences
}
