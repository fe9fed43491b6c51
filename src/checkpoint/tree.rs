//! What a checkpoint records: a manifest, and a tree of folders that share whatever did not change.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::metadata::{FolderMetadata, Metadata};
use super::store::{Id, Reach, Reader, Store};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::path::segments;
use crate::scope::is_version_control_name;

/// A larger folder is stored in pages of about this many entries, so that a change in it stores just one anew.
const PAGE: usize = 16;

/// Why something that was there is not captured. The store has these by position, like all of this file's enums.
#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    /// It is ignored, denied, private or git's own.
    Excluded,
    FileTooLarge,
    OsDenied,
    SpecialFile,
    ContentChanged,
    /// Of a `.git` whose index cannot be read, so that the files that it tracks in spite of an ignore rule are unknown.
    GitUnsupported,
    /// Of a rule file that a restore leaves as it is. It is never stored.
    ProtectedPath,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub enum Node {
    File { id: Id, permissions: u32 },
    Link { id: Id },
    Folder { id: Id, permissions: u32 },
    Omitted(Omission),
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Entry {
    #[serde(with = "serde_bytes")]
    pub name: Box<[u8]>,
    pub node: Node,
}

/// In the order of their names.
pub type Entries = Arc<[Entry]>;

#[derive(Deserialize, Serialize)]
enum StoredFolder<'a> {
    Entries(std::borrow::Cow<'a, [Entry]>),
    Pages(Vec<Id>),
}

#[derive(Deserialize, Serialize)]
pub struct Manifest {
    pub root: Id,
    pub label: Option<String>,
    /// Paths from the root, in order. What is only excluded is not among them.
    pub not_captured: Vec<(Vec<u8>, Omission)>,
    /// It gives each checkpoint an id of its own.
    pub nonce: [u8; 16],
    /// Version 1 has none.
    #[serde(skip)]
    pub metadata: Option<Metadata>,
}

impl Manifest {
    pub fn load(store: &Store, id: Id) -> Result<Self> {
        Self::parse(&store.read(id)?).ok_or_else(|| store.damaged())
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (manifest, rest) = postcard::take_from_bytes(bytes).ok()?;
        Some(Self { metadata: postcard::from_bytes(rest).ok(), ..manifest })
    }
}

impl Node {
    /// The id of its entries, if it is a folder.
    pub fn folder(self) -> Option<Id> {
        if let Self::Folder { id, .. } = self { Some(id) } else { None }
    }

    /// The id of its bytes, if it is a file or a link.
    pub fn content(self) -> Option<Id> {
        if let Self::File { id, .. } | Self::Link { id } = self { Some(id) } else { None }
    }

    pub fn omission(self) -> Option<Omission> {
        if let Self::Omitted(why) = self { Some(why) } else { None }
    }
}

pub fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    if folder.is_empty() { name.to_vec() } else { [folder, b"/", name].concat() }
}

/// The folder that holds a path, and its name there.
pub fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.rsplit_once_str(b"/").unwrap_or((b"", path))
}

/// The folders above a path, from the top, without the root.
pub fn folders_above(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', path).map(|at| &path[..at])
}

/// Hands `keep` each object that the value is stored as, and returns the id that leads to them.
pub fn encode(value: &impl Serialize, keep: &mut impl FnMut(Id, &[u8]) -> Result<()>) -> Result<Id> {
    let bytes = postcard::to_stdvec(value).expect("a vector takes any bytes");
    let id = Id::of(&bytes)?;
    keep(id, &bytes).map(|()| id)
}

pub fn encode_folder(entries: &[Entry], keep: &mut impl FnMut(Id, &[u8]) -> Result<()>) -> Result<Id> {
    if entries.len() <= 2 * PAGE {
        return encode(&StoredFolder::Entries(entries.into()), keep);
    }
    // A name decides whether a page ends at it, so a new entry shifts no other page.
    let pages = entries.split_inclusive(|entry| xxh3_64(&entry.name).is_multiple_of(PAGE as u64));
    let ids = pages.map(|page| encode(&StoredFolder::Entries(page.into()), keep)).collect::<Result<_>>()?;
    encode(&StoredFolder::Pages(ids), keep)
}

pub fn decode<T: serde::de::DeserializeOwned>(store: &Store, id: Id) -> Result<T> {
    postcard::from_bytes(&store.read(id)?).map_err(|_| store.damaged())
}

/// Whether a stored name is one step down.
fn is_safe(entry: &Entry) -> bool {
    let is_plain = crate::path::is_normal(&entry.name) && entry.name.find_byteset(b"/\0").is_none();
    entry.node.omission().is_some() || is_plain
}

/// What is to be at each path of a tree.
pub type Edits = BTreeMap<Vec<u8>, Option<Node>>;

/// One path at which two trees differ.
pub struct Difference {
    pub path: Vec<u8>,
    pub old: Option<Node>,
    pub new: Option<Node>,
}

/// Reads folders, each only once.
pub struct Trees {
    pub store: Store,
    /// It may start with folders that are not stored.
    pub loaded: HashMap<Id, Entries>,
    pub metadata: HashMap<Id, Arc<FolderMetadata>>,
}

impl Trees {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), loaded: HashMap::default(), metadata: HashMap::default() }
    }

    pub fn entries(&mut self, id: Id) -> Result<Entries> {
        if let Some(entries) = self.loaded.get(&id) {
            return Ok(entries.clone());
        }
        let (mut entries, mut ahead) = (Vec::new(), vec![id]);
        while let Some(id) = ahead.pop() {
            match decode(&self.store, id)? {
                StoredFolder::Entries(page) => entries.extend(page.into_owned()),
                StoredFolder::Pages(ids) => ahead.extend(ids.into_iter().rev()),
            }
        }
        if !entries.iter().all(is_safe) {
            return Err(self.store.damaged());
        }
        // Version 1 captured the folders of every system but git, and no restore may rewind those.
        for entry in entries.iter_mut().filter(|entry| is_version_control_name(&entry.name)) {
            entry.node = Node::Omitted(entry.node.omission().unwrap_or(Omission::Excluded));
        }
        Ok(self.loaded.entry(id).or_insert(entries.into()).clone())
    }

    /// What lies below something that is omitted is omitted too.
    pub fn find(&mut self, root: Id, path: &[u8]) -> Result<Option<Node>> {
        let mut found = Some(Node::Folder { id: root, permissions: 0 });
        for name in segments(path) {
            let Some(id) = found.and_then(Node::folder) else {
                return Ok(found.filter(|node| node.omission().is_some()));
            };
            let entries = self.entries(id)?;
            found = entries.binary_search_by(|entry| (*entry.name).cmp(name)).ok().map(|at| entries[at].node);
        }
        Ok(found)
    }

    /// Hands `keep` what the folder is stored as, and can read it from now on.
    pub fn add(&mut self, entries: Entries, keep: &mut impl FnMut(Id, &[u8]) -> Result<()>) -> Result<Id> {
        encode_folder(&entries, keep).inspect(|&id| _ = self.loaded.insert(id, entries))
    }

    /// The tree that `root` becomes. Each edit's folder is in the tree, or among the edits.
    pub fn amend(&mut self, root: Id, edits: &Edits, keep: &mut impl FnMut(Id, &[u8]) -> Result<()>) -> Result<Id> {
        let mut by_folder = BTreeMap::<&[u8], Vec<(&[u8], Option<Node>)>>::new();
        for (path, node) in edits {
            let (folder, name) = split(path);
            by_folder.entry(folder).or_default().push((name, *node));
        }
        // A folder sorts before all that it holds, so it is taken after those.
        while let Some((folder, changed)) = by_folder.pop_last() {
            let found = edits.get(folder).map_or_else(|| self.find(root, folder), |node| Ok(*node))?;
            let Some(Node::Folder { id, permissions }) = found else { continue };
            let old = self.entries(id)?;
            let nodes: BTreeMap<_, _> =
                old.iter().map(|entry| (&*entry.name, Some(entry.node))).chain(changed).collect();
            let entries = nodes.into_iter().filter_map(|(name, node)| Some(Entry { name: name.into(), node: node? }));
            let id = self.add(entries.collect(), keep)?;
            if folder.is_empty() {
                return Ok(id);
            }
            let (above, name) = split(folder);
            by_folder.entry(above).or_default().push((name, Some(Node::Folder { id, permissions })));
        }
        Ok(root)
    }

    /// The differences at and below `paths`, or everywhere, in the order of their paths.
    /// It does not look below a path that either side omits.
    pub fn compare(&mut self, old: Id, new: Id, paths: Option<&[Vec<u8>]>, cancel: &Cancel) -> Result<Vec<Difference>> {
        let named: HashSet<&[u8]> = paths.into_iter().flatten().map(Vec::as_slice).collect();
        let above: HashSet<&[u8]> = named.iter().flat_map(|path| folders_above(path)).collect();
        let mut differences = Vec::new();
        let mut ahead = vec![(Vec::new(), [Some(old), Some(new)], paths.is_none() || named.contains(&b""[..]))];
        while let Some((folder, ids, is_all_wanted)) = ahead.pop() {
            cancel.check()?;
            let [old, new] = ids.map(|id| id.map(|id| self.entries(id)).transpose());
            let (sides, mut pairs) = ([old?, new?], BTreeMap::<&[u8], [Option<Node>; 2]>::new());
            for (side, entries) in sides.iter().enumerate() {
                for entry in entries.as_deref().unwrap_or_default() {
                    pairs.entry(&entry.name).or_default()[side] = Some(entry.node);
                }
            }
            for (name, pair @ [old, new]) in pairs.into_iter().filter(|(_, [old, new])| old != new) {
                let path = join(&folder, name);
                let is_wanted = is_all_wanted || named.contains(&path[..]);
                if !is_wanted && !above.contains(&path[..]) {
                    continue;
                }
                let is_omitted = pair.iter().flatten().any(|node| node.omission().is_some());
                let ids = pair.map(|node| node?.folder());
                if !is_omitted && ids[0] != ids[1] {
                    ahead.push((path.clone(), ids, is_wanted));
                }
                if is_wanted || is_omitted {
                    differences.push(Difference { path, old, new });
                }
            }
        }
        differences.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        Ok(differences)
    }
}

/// The folders and pages that were read already.
#[derive(Default)]
pub struct Reached(HashSet<Id>);

impl Reach for Reached {
    /// What lies below a damaged folder is lost to that checkpoint either way.
    fn add(&mut self, read: Reader, checkpoint: Id, found: &mut dyn FnMut(Id)) -> Result<()> {
        found(checkpoint);
        let Some(Manifest { root, metadata, .. }) = read(checkpoint)?.and_then(|bytes| Manifest::parse(&bytes)) else {
            return Ok(());
        };
        let mut ahead = Vec::from_iter(metadata.as_ref().map(|metadata| metadata.folder));
        while let Some(id) = ahead.pop() {
            if self.0.insert(id) {
                found(id);
                let folder = read(id)?.and_then(|bytes| postcard::from_bytes::<FolderMetadata>(&bytes).ok());
                ahead.extend(folder.iter().flat_map(|folder| &folder.subfolders).map(|(_, id)| id));
            }
        }
        ahead.extend(metadata.map(|metadata| metadata.scanned).into_iter().chain([root]));
        while let Some(id) = ahead.pop() {
            if !self.0.insert(id) {
                continue;
            }
            found(id);
            match read(id)?.and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
                Some(StoredFolder::Pages(ids)) => ahead.extend(ids),
                Some(StoredFolder::Entries(entries)) => {
                    ahead.extend(entries.iter().filter_map(|entry| entry.node.folder()));
                    entries.iter().filter_map(|entry| entry.node.content()).for_each(&mut *found);
                }
                None => {}
            }
        }
        Ok(())
    }
}
