//! Finds the lines that `@@ anchor` headers name.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashMap;

use super::section::Section;
use crate::lines::{Level, Lines};
use crate::patch::Hunk;
use crate::{Error, MOST_LINES, Result, check_at};

/// The lines that one anchor may name, in ascending order.
type Copies = Rc<[usize]>;

/// What the hunks of one file have looked up. Nothing is searched for twice, as many hunks may share an anchor.
pub struct Anchors<'a> {
    lines: &'a Lines<'a>,
    hunks: &'a [Hunk<'a>],
    whole_lines: RefCell<HashMap<(&'a [u8], Level), Copies>>,
    parts_of_lines: OnceCell<HashMap<&'a [u8], Copies>>,
    sections: RefCell<HashMap<usize, Section>>,
}

/// The anchors of one hunk, from the outermost in.
#[derive(Default)]
pub struct Chain {
    copies: Vec<Copies>,
    /// The first line that the innermost anchor can name. The hunk may start on it, as models often repeat it.
    pub first_line: usize,
}

impl Chain {
    pub fn innermost(&self) -> &[usize] {
        self.copies.last().map_or(&[], |copies| copies)
    }
}

impl<'a> Anchors<'a> {
    pub fn new(lines: &'a Lines<'a>, hunks: &'a [Hunk<'a>]) -> Self {
        Self {
            lines,
            hunks,
            whole_lines: RefCell::default(),
            parts_of_lines: OnceCell::new(),
            sections: RefCell::default(),
        }
    }

    /// The inner error is the first anchor that no line after the anchor before it holds.
    pub fn chain(&self, hunk: &Hunk<'a>) -> Result<std::result::Result<Chain, &'a [u8]>> {
        let mut chain = Chain::default();
        for &anchor in &hunk.anchors {
            let from = if chain.copies.is_empty() { 0 } else { chain.first_line + 1 };
            let Some(copies) = self.copies(anchor, from)? else { return Ok(Err(anchor)) };
            chain.first_line = copies[copies.partition_point(|&line| line < from)];
            chain.copies.push(copies);
        }
        Ok(Ok(chain))
    }

    /// Whether `line` is in the section of the innermost anchor, which is in the section of the next, and so on.
    pub fn encloses(&self, chain: &Chain, mut line: usize) -> bool {
        let mut before = line + 1;
        for copies in chain.copies.iter().rev() {
            let Some(&heading) = copies[..copies.partition_point(|&copy| copy < before)].last() else { return false };
            if self.section_end(heading, line + 1) <= line {
                return false;
            }
            line = heading;
            before = heading;
        }
        true
    }

    pub fn section_end(&self, heading: usize, limit: usize) -> usize {
        self.sections.borrow_mut().entry(heading).or_insert_with(|| Section::new(heading)).end(self.lines, limit)
    }

    /// The copies of the strictest kind that has one at or after `from`.
    fn copies(&self, anchor: &'a [u8], from: usize) -> Result<Option<Copies>> {
        let reaches = |copies: &Copies| copies.last().is_some_and(|&last| last >= from);
        for level in [Level::Ending, Level::Space, Level::Typography] {
            let copies = self.whole_lines(anchor, level)?;
            if reaches(&copies) {
                return Ok(Some(copies));
            }
        }
        let parts = match self.parts_of_lines.get() {
            Some(parts) => parts,
            None => self.find_parts().map(|parts| self.parts_of_lines.get_or_init(|| parts))?,
        };
        Ok(parts.get(anchor.trim_ascii()).cloned().filter(reaches))
    }

    fn whole_lines(&self, anchor: &'a [u8], level: Level) -> Result<Copies> {
        let mut known = self.whole_lines.borrow_mut();
        if let Some(copies) = known.get(&(anchor, level)) {
            return Ok(copies.clone());
        }
        let copies: Copies = self.lines.find(&[anchor], level, 0..self.lines.len(), usize::MAX, Some)?.into();
        known.insert((anchor, level), copies.clone());
        Ok(copies)
    }

    /// Looks for every anchor at once, because a pass over the text for each would be quadratic.
    fn find_parts(&self) -> Result<HashMap<&'a [u8], Copies>> {
        let mut anchors: Vec<&[u8]> =
            self.hunks.iter().flat_map(|hunk| &hunk.anchors).map(|text| text.trim_ascii()).collect();
        anchors.sort_unstable();
        anchors.dedup();
        let too_large = |_| Error::TooLarge { size: anchors.iter().map(|anchor| anchor.len() as u64).sum() };
        // The default automaton for a few anchors takes quadratic time to build if they are long and repetitive.
        let mut builder = AhoCorasick::builder();
        let finder = builder.kind(Some(AhoCorasickKind::ContiguousNFA)).build(&anchors).map_err(too_large)?;
        let mut holders = vec![Vec::new(); anchors.len()];
        let (mut step, mut held) = (0, 0);
        for line in 0..self.lines.len() {
            check_at(line, self.lines.interrupt)?;
            for found in finder.find_overlapping_iter(self.lines.line(line)) {
                check_at(step, self.lines.interrupt)?;
                step += 1;
                let holders = &mut holders[found.pattern().as_usize()];
                if holders.last() != Some(&line) {
                    holders.push(line);
                    held += 1;
                }
            }
            if held > MOST_LINES {
                return Err(Error::Conflict("its @@ anchors are in too many lines. Use longer ones".into()));
            }
        }
        Ok(anchors.into_iter().zip(holders.into_iter().map(Copies::from)).collect())
    }
}
