//! Git LFS pointers, and the local store of what they point to. Nothing is ever fetched.

use std::fs::File;

use bstr::ByteSlice;
use gix::ObjectId;

use super::repository::Repository;
use crate::error::Result;
use crate::scope::{Links, host};

const LARGEST_POINTER: u64 = 1024;

pub struct Pointer {
    /// In hex.
    pub sha256: String,
    pub size: u64,
}

impl Pointer {
    /// `None` if the blob is not one.
    pub fn read(repository: &Repository, blob: ObjectId) -> Result<Option<Self>> {
        if repository.size_of(blob)? > LARGEST_POINTER {
            return Ok(None);
        }
        Ok(Self::parse(&repository.object(blob, gix::objs::Kind::Blob)?))
    }

    fn parse(text: &[u8]) -> Option<Self> {
        let field = |key: &str| text.lines().find_map(|line| line.strip_prefix(key.as_bytes())?.to_str().ok());
        let sha256 =
            field("oid sha256:").filter(|hex| hex.len() == 64 && hex.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        let pointer = Self { sha256: sha256.into(), size: field("size ")?.parse().ok()? };
        text.starts_with(b"version https://git-lfs").then_some(pointer)
    }

    /// `None` unless the repository's own store has the whole content, with no link on the way.
    pub fn open(&self, repository: &Repository) -> Option<File> {
        let name = format!("lfs/objects/{}/{}/{}", &self.sha256[..2], &self.sha256[2..4], self.sha256);
        let resolved = host::resolve(&repository.layout.common.join(name.as_bytes()), Links::Keep).ok()?;
        let (file, stat) = resolved.open().ok()?;
        (resolved.via().is_empty() && stat.size == self.size).then_some(file)
    }
}
