//! A glob as a tree of path segments, so that a walk can tell at each folder whether to go on.

mod name;
mod split;
#[cfg(test)]
mod tests;

pub use self::name::NamePattern;
use self::split::Atom;
use crate::error::{Error, Reason, Result};

const LONGEST: usize = 8192;
const STAR: Atom = Atom { text: "*", position: 0 };

/// Node 0 is the folder that the glob is relative to. Alternatives share the nodes that they start with.
pub struct Glob {
    pub nodes: Vec<Node>,
    pub ends_in_slash: bool,
}

pub struct Node {
    text: String,
    /// `None` for `**`, which stands for any number of folders.
    pub pattern: Option<NamePattern>,
    pub children: Vec<usize>,
    pub is_end: bool,
    /// Whether it and all the segments before it are literal.
    pub is_named: bool,
    pub starts_with_dot: bool,
}

impl Glob {
    /// With `is_filter`, as for grep: a name with no slash matches at any depth, and a final slash means all below.
    pub fn parse(pattern: &str, is_filter: bool) -> Result<Self> {
        if pattern.len() > LONGEST {
            return Err(Error::invalid(Reason::InvalidGlob, format!("A glob cannot be longer than {LONGEST} bytes.")));
        }
        let pattern_of_root = Some(NamePattern::Literal(Vec::new()));
        let root = Node {
            text: String::new(),
            pattern: pattern_of_root,
            children: Vec::new(),
            is_end: false,
            is_named: true,
            starts_with_dot: false,
        };
        let mut glob = Self { nodes: vec![root], ends_in_slash: pattern.ends_with('/') };
        for atoms in split::alternatives(pattern)? {
            let last =
                segments(&atoms, is_filter)?.into_iter().try_fold(0, |parent, atoms| glob.child(parent, atoms))?;
            glob.nodes[last].is_end = true;
        }
        Ok(glob)
    }

    fn child(&mut self, parent: usize, atoms: &[Atom]) -> Result<usize> {
        let text: String = atoms.iter().map(|atom| atom.text).collect();
        if let Some(&known) = self.nodes[parent].children.iter().find(|&&child| self.nodes[child].text == text) {
            return Ok(known);
        }
        let pattern = if is_any_folders(atoms) { None } else { Some(NamePattern::compile(atoms)?) };
        let is_named = self.nodes[parent].is_named && matches!(pattern, Some(NamePattern::Literal(_)));
        let (index, starts_with_dot) = (self.nodes.len(), atoms[0].literal() == Some("."));
        self.nodes.push(Node { text, pattern, children: Vec::new(), is_end: false, is_named, starts_with_dot });
        self.nodes[parent].children.push(index);
        Ok(index)
    }

    /// The folder that every match lies in, and its node.
    pub fn literal_prefix(&self) -> (Vec<u8>, usize) {
        let (mut prefix, mut node) = (Vec::new(), 0);
        while let [only] = self.nodes[node].children[..]
            && let Node { pattern: Some(NamePattern::Literal(name)), is_end: false, .. } = &self.nodes[only]
        {
            prefix.extend(name.iter().chain(b"/"));
            node = only;
        }
        (prefix, node)
    }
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
