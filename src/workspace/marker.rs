//! `workspace.prepareIdentity`, and the file that gives a workspace an identity that moves with it.

use std::io::Read;
use std::sync::Arc;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::{Uuid, Variant};

use crate::answer::Answer;
use crate::call::Call;
use crate::discovery::{Layout, not_plain};
use crate::error::{Error, IoContext, Reason, Result};
use crate::json::to_json;
use crate::operation::Operation;
use crate::os::Kind;
use crate::scope::{Links, WritablePath, host};
use crate::write::{Change, Changing, Content, Plan};

pub const NAME: &[u8] = b".maka-workspace.json";
const LARGEST: u64 = 4096;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Marker {
    schema_version: u32,
    workspace_id: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct PrepareIdentity {}

impl Operation for PrepareIdentity {
    type Output = String;

    fn paths(&self) -> Vec<Vec<u8>> {
        vec![NAME.to_vec()]
    }
}

impl Changing for PrepareIdentity {
    type Targets<'a> = Vec<WritablePath>;
    type Report = Answer<String>;

    fn targets(&self, call: &Call) -> Result<Vec<WritablePath>> {
        let mut paths = vec![call.scope.workspace_file(NAME)?];
        if let Ok(layout) = Layout::discover(&super::workspace_of(call)?.directory, &call.scope) {
            paths.push(host::resolve_for_change(&layout.common.join(b"info/exclude"), Links::Keep)?);
        }
        Ok(paths)
    }

    fn plan(&self, _: &Call, mut paths: Vec<WritablePath>) -> Result<(Plan, Answer<String>)> {
        let marker = paths.remove(0);
        let existing = read(&marker)?;
        let mut changes: Vec<Change> = paths.pop().map(exclusion).transpose()?.flatten().into_iter().collect();
        let id = existing.unwrap_or_else(Uuid::new_v4);
        if existing.is_none() {
            let text = to_json(&Marker { schema_version: 1, workspace_id: id.to_string() }) + "\n";
            changes
                .push(Change::Create { path: marker, content: Content::DurableFile { bytes: Arc::new(text.into()) } });
        }
        Ok((Plan { changes, encoding: None }, Answer::new(&format!("workspace:v1:{id}"))))
    }
}

fn read(path: &WritablePath) -> Result<Option<Uuid>> {
    let (mut content, given) = (Vec::new(), path.given());
    match path.occupant()? {
        None => return Ok(None),
        Some(stat) if stat.kind == Kind::File => {
            path.open()?.0.take(LARGEST).read_to_end(&mut content).at(given)?;
        }
        Some(_) => {}
    }
    let marker = serde_json::from_slice::<Marker>(&content)
        .ok()
        .filter(|marker| marker.schema_version == 1 && marker.workspace_id.len() == 36);
    let id = marker.and_then(|marker| Uuid::try_parse(&marker.workspace_id).ok());
    let message = || format!("{given} is not a valid workspace marker, and is never replaced. Repair or delete it.");
    id.filter(|id| id.get_version_num() == 4 && id.get_variant() == Variant::RFC4122)
        .map(Some)
        .ok_or_else(|| Error::invalid(Reason::InvalidMarker, message()).at(given))
}

/// The change that adds the marker's name to git's `info/exclude`, unless it is there.
fn exclusion(path: WritablePath) -> Result<Option<Change>> {
    if let Some(link) = path.via().first() {
        return Err(not_plain(link));
    }
    let line = [NAME, b"\n"].concat();
    let Some(stat) = path.occupant()? else {
        return Ok(Some(Change::Create { path, content: Content::file(Arc::new(line)) }));
    };
    if stat.kind != Kind::File {
        return Err(not_plain(path.given()));
    }
    let mut old = Vec::new();
    path.open()?.0.read_to_end(&mut old).at(path.given())?;
    if old.lines().any(|line| line == NAME) {
        return Ok(None);
    }
    let gap: &[u8] = if old.last().is_none_or(|&last| last == b'\n') { b"" } else { b"\n" };
    // As a rewrite, two processes that race write the same bytes to the same place, and the line is there once.
    let new = [&old, gap, &line].concat();
    Ok(Some(Change::rewrite(path, Some(Arc::new(old)), Arc::new(new))))
}
