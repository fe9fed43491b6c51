//! The file that gives a workspace an identity that moves with it.

use std::io::{self, ErrorKind, Read, Write};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use uuid::{Uuid, Variant};

use crate::answer::Answer;
use crate::call::Call;
use crate::discovery::Layout;
use crate::error::{Error, IoContext, Reason, Result};
use crate::json::to_json;
use crate::os::{Access, Dir, Kind};
use crate::path::AbsPath;
use crate::scope::{Intent, Links, Scope};
use crate::write::temporary_name;

pub const NAME: &[u8] = b".maka-workspace.json";
const LARGEST: u64 = 4096;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Marker {
    schema_version: u32,
    workspace_id: String,
}

pub fn run(call: &Call) -> Result<Answer> {
    let workspace = super::workspace_of(call)?;
    let path = workspace.directory.join(NAME);
    let existing = read(&workspace.dir, &path)?;
    let _underway = call.engine.commits.begin()?;
    call.cancel.check()?;
    if let Ok(layout) = Layout::discover(&workspace.directory, &call.scope) {
        exclude(&layout)?;
    }
    let id = match existing {
        Some(id) => id,
        None => {
            publish(&workspace.dir).at(&path)?;
            read(&workspace.dir, &path)?.ok_or_else(|| Error::content_changed(&path))?
        }
    };
    Ok(Answer::new(&format!("workspace:v1:{id}")))
}

fn read(dir: &Dir, path: &AbsPath) -> Result<Option<Uuid>> {
    let mut content = Vec::new();
    match dir.stat(NAME) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Ok(stat) if stat.kind != Kind::File => {}
        found => {
            _ = found.and_then(|_| dir.open(NAME, Access::Read)?.take(LARGEST).read_to_end(&mut content)).at(path)?
        }
    }
    let marker = serde_json::from_slice::<Marker>(&content)
        .ok()
        .filter(|marker| marker.schema_version == 1 && marker.workspace_id.len() == 36);
    let id = marker.and_then(|marker| Uuid::try_parse(&marker.workspace_id).ok());
    let message = || format!("{path} is not a valid workspace marker, and is never replaced. Repair or delete it.");
    id.filter(|id| id.get_version_num() == 4 && id.get_variant() == Variant::RFC4122)
        .map(Some)
        .ok_or_else(|| Error::invalid(Reason::InvalidMarker, message()).at(path))
}

/// The marker appears whole or not at all, and the first of several racing processes wins.
fn publish(dir: &Dir) -> io::Result<()> {
    let marker = Marker { schema_version: 1, workspace_id: Uuid::new_v4().to_string() };
    let draft = temporary_name();
    let mut file = dir.open(&draft, Access::Create(0o666))?;
    let written = file.write_all((to_json(&marker) + "\n").as_bytes()).and_then(|()| file.sync_all());
    drop(file);
    written.and_then(|()| dir.rename(&draft, dir, NAME)).or_else(|error| {
        let _ = dir.remove(&draft, Kind::File);
        if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) }
    })
}

fn exclude(layout: &Layout) -> Result<()> {
    let path = layout.common.join(b"info/exclude");
    let common = Scope::unrestricted()
        .resolve(layout.common.bytes(), Links::Follow, Intent::Read)?
        .open_dir(Access::Traverse)?;
    let unless_present = |made: io::Result<()>| {
        made.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
    };
    let has_line = |mut file: &std::fs::File| {
        let mut content = Vec::new();
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        file.read_to_end(&mut content)?;
        Ok((content.lines().any(|line| line == NAME), content.last().is_none_or(|&last| last == b'\n')))
    };
    let append = || {
        unless_present(common.create_dir(b"info"))?;
        let info = common.open_dir(b"info", Access::Traverse)?;
        unless_present(info.open(b"exclude", Access::Create(0o666)).map(drop))?;
        if info.open(b"exclude", Access::Read).and_then(|file| has_line(&file)).is_ok_and(|(has_line, _)| has_line) {
            return Ok(());
        }
        let mut file = info.open(b"exclude", Access::Append)?;
        // Racing processes add the line once.
        file.lock()?;
        match has_line(&file)? {
            (true, _) => Ok(()),
            (false, ends_line) => file.write_all(&[if ends_line { &b""[..] } else { b"\n" }, NAME, b"\n"].concat()),
        }
    };
    append().at(&path)
}
