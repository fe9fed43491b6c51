//! A glob as a tree of path segments, so that a walk can tell at each folder whether to go on.

mod name;
mod split;
#[cfg(test)]
mod tests;

pub use self::name::NamePattern;
use self::split::Atom;
use crate::error::{Error, Reason, Result};

const LONGEST: usize = 8192;
const MOST_NODES: usize = 1 << 14;
const STAR: Atom = Atom { text: "*", position: 0 };

/// Node 0 is the folder that the glob is relative to. Alternatives share the nodes that they start with.
pub struct Glob {
    pub nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
pub struct Syntax {
    /// As for grep: a name with no slash matches at any depth, and a final slash means all below.
    pub is_filter: bool,
    pub ignores_case: bool,
}

/// What a glob says about one entry of a folder.
#[derive(Default)]
pub struct NameMatch {
    pub is_match: bool,
    /// Whether an alternative that is literal throughout matches it.
    pub is_named_match: bool,
    /// Whether a segment that starts with a dot, or a literal one, matches its name.
    pub has_dot_match: bool,
    pub has_literal_match: bool,
    /// For a folder, the nodes from which a path through it may still match.
    pub onward: Vec<usize>,
}

pub struct Node {
    text: String,
    /// `None` for `**`, which stands for any number of folders.
    pattern: Option<NamePattern>,
    children: Vec<usize>,
    is_end: bool,
    /// Whether it and all the segments before it are literal.
    pub is_named: bool,
    starts_with_dot: bool,
}

impl Glob {
    /// It matches what any of the patterns does.
    pub fn parse(patterns: &[&str], syntax: Syntax) -> Result<Self> {
        check_length(patterns)?;
        let mut glob = Self { nodes: Vec::new() };
        glob.add(patterns, syntax).map(|_| glob)
    }

    /// Adds patterns that are relative to a folder of their own, and returns the node of that.
    pub fn add(&mut self, patterns: &[&str], syntax: Syntax) -> Result<usize> {
        let root = self.nodes.len();
        self.nodes.push(Node {
            text: String::new(),
            pattern: Some(NamePattern::compile(&[], false)?),
            children: Vec::new(),
            is_end: false,
            is_named: true,
            starts_with_dot: false,
        });
        for atoms in split::alternatives(patterns)? {
            let mut names = segments(&atoms, syntax.is_filter)?.into_iter();
            let last = names.try_fold(root, |parent, atoms| self.child(parent, atoms, syntax.ignores_case))?;
            self.nodes[last].is_end = true;
            if self.nodes.len() > MOST_NODES {
                return Err(Error::invalid(Reason::InvalidGlob, "The globs have too many alternatives."));
            }
        }
        Ok(root)
    }

    fn child(&mut self, parent: usize, atoms: &[Atom], ignores_case: bool) -> Result<usize> {
        let text: String = atoms.iter().map(|atom| atom.text).collect();
        if let Some(&known) = self.nodes[parent].children.iter().find(|&&child| self.nodes[child].text == text) {
            return Ok(known);
        }
        let pattern = if is_any_folders(atoms) { None } else { Some(NamePattern::compile(atoms, ignores_case)?) };
        let is_named = self.nodes[parent].is_named && atoms.iter().all(|atom| atom.literal().is_some());
        let (index, starts_with_dot) = (self.nodes.len(), atoms[0].literal() == Some("."));
        self.nodes.push(Node { text, pattern, children: Vec::new(), is_end: false, is_named, starts_with_dot });
        self.nodes[parent].children.push(index);
        Ok(index)
    }

    /// Matches an entry of the folder that has `reached` these nodes. With `needs_dot`, only a segment that starts
    /// with a dot can match it.
    pub fn step(&self, reached: &[usize], name: &[u8], is_folder: bool, needs_dot: bool) -> NameMatch {
        let mut step = NameMatch::default();
        for &from in reached {
            if is_folder && !needs_dot && self.nodes[from].pattern.is_none() {
                step.onward.push(from);
            }
            for &index in &self.nodes[from].children {
                let node = &self.nodes[index];
                let Some(pattern) = node.pattern.as_ref().filter(|_| !needs_dot || node.starts_with_dot) else {
                    continue;
                };
                if pattern.matches(name) {
                    step.is_match |= node.is_end;
                    step.is_named_match |= node.is_end && node.is_named;
                    step.has_dot_match |= node.starts_with_dot;
                    step.has_literal_match |= pattern.only_match().is_some();
                    if is_folder && !node.children.is_empty() {
                        step.onward.push(index);
                    }
                }
            }
        }
        step
    }

    /// Whether a path that ends in `name` could match.
    pub fn may_end_with(&self, name: &[u8]) -> bool {
        self.nodes.iter().any(|node| node.is_end && node.pattern.as_ref().is_some_and(|pattern| pattern.matches(name)))
    }

    /// Adds each `**` that follows a reached node, since it may match no folder at all.
    pub fn with_folder_stars(&self, mut reached: Vec<usize>) -> Vec<usize> {
        let is_stars = |&&index: &&usize| self.nodes[index].pattern.is_none();
        for position in 0..reached.len() {
            reached.extend(self.nodes[reached[position]].children.iter().filter(is_stars));
        }
        reached.sort_unstable();
        reached.dedup();
        reached
    }

    /// The folder that every match lies in, and its node.
    pub fn literal_prefix(&self) -> (Vec<u8>, usize) {
        let (mut prefix, mut node) = (Vec::new(), 0);
        while let [only] = self.nodes[node].children[..]
            && let Node { pattern: Some(pattern), is_end: false, .. } = &self.nodes[only]
            && let Some(name) = pattern.only_match()
        {
            prefix.extend(name.iter().chain(b"/"));
            node = only;
        }
        (prefix, node)
    }
}

fn check_length(patterns: &[&str]) -> Result<()> {
    if patterns.iter().map(|pattern| pattern.len()).sum::<usize>() > LONGEST {
        return Err(Error::invalid(Reason::InvalidGlob, format!("A glob cannot be longer than {LONGEST} bytes.")));
    }
    Ok(())
}

/// Every spelling of the patterns that has no braces.
pub fn without_braces(patterns: &[&str]) -> Result<Vec<String>> {
    check_length(patterns)?;
    Ok(split::alternatives(patterns)?.iter().map(|atoms| atoms.iter().map(|atom| atom.text).collect()).collect())
}

fn is_any_folders(atoms: &[Atom]) -> bool {
    matches!(atoms, [Atom { text: "*", .. }, Atom { text: "*", .. }])
}

/// Cuts one alternative into names. It never ends in `**`, and never has two of those in a row.
fn segments<'a>(atoms: &'a [Atom<'a>], is_filter: bool) -> Result<Vec<&'a [Atom<'a>]>> {
    let is_slash = |atom: &Atom| atom.literal() == Some("/");
    let is_dots = |name: &[Atom], count| name.len() == count && name.iter().all(|atom| atom.literal() == Some("."));
    let has_drive = cfg!(windows) && atoms.get(1).is_some_and(|atom| atom.text == ":");
    if atoms.first().is_some_and(is_slash) || has_drive {
        let message = "Absolute glob patterns are not allowed. Pass the folder apart, and a pattern relative to it.";
        return Err(Error::denied(Reason::AbsoluteGlob, message));
    }
    let mut names: Vec<&[Atom]> = atoms.split(is_slash).filter(|name| !name.is_empty() && !is_dots(name, 1)).collect();
    if names.iter().any(|name| is_dots(name, 2)) {
        let message = "Glob patterns cannot reach into parent directories. Pass the folder apart.";
        return Err(Error::denied(Reason::ParentGlob, message));
    }
    if is_filter && !atoms.split_last().is_some_and(|(_, rest)| rest.iter().any(is_slash)) {
        names.insert(0, &[STAR, STAR]);
    }
    if is_filter && atoms.last().is_some_and(is_slash) {
        names.push(&[STAR, STAR]);
    }
    names.dedup_by(|one, other| is_any_folders(one) && is_any_folders(other));
    if names.last().is_some_and(|name| is_any_folders(name)) {
        names.push(&[STAR]);
    }
    Ok(names)
}
