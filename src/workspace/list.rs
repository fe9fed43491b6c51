//! `workspace.list`: one page of a folder, read live.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::call::Call;
use crate::engine::Mode;
use crate::error::{Error, IoContext, Reason, Result};
use crate::json::fitting;
use crate::operation::{Operation, Run};
use crate::os::{Access, Kind};
use crate::path::Named;
use crate::scope::{directory_identity, has_identity, is_version_control_name};
use crate::text::digest;
use crate::walk::{Ignores, Verdict};

const MOST_ENTRIES: usize = 1000;
const AIMED_BYTES: usize = 512 * 1024;

#[derive(Deserialize, JsonSchema)]
pub struct List {
    path: Named,
    cursor: Option<String>,
}

#[derive(JsonSchema, Serialize)]
pub struct Output {
    entries: Vec<Entry>,
    next: Option<String>,
}

#[derive(JsonSchema, Serialize)]
struct Entry {
    #[serde(flatten)]
    name: Named,
    kind: Kind,
    ignored: bool,
}

impl Operation for List {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        self.path.bytes().into_iter().collect()
    }
}

impl Run for List {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Output>> {
        let resolved = super::resolve(call, &self.path)?;
        call.scope.existing(&resolved)?;
        let dir = resolved.open_dir(Access::List)?;
        // A cursor names its folder by a digest of its path and by its identity, and then the last name that was listed.
        let seal = digest(resolved.given().bytes(), &call.cancel)?[..16].to_owned();
        let last_name = |cursor: &str| {
            let (identity, name) = cursor.strip_prefix(&seal)?.split_once('.')?;
            base64_simd::URL_SAFE_NO_PAD.decode_to_vec(name).ok().filter(|_| has_identity(&dir, identity))
        };
        let foreign =
            || Error::invalid(Reason::InvalidCursor, format!("The cursor is not one for {}.", resolved.given()));
        let after =
            self.cursor.as_ref().map(|cursor| last_name(cursor).ok_or_else(foreign)).transpose()?.unwrap_or_default();
        let identity = directory_identity(&dir).at(resolved.given())?;

        // One more than a page, to tell whether another follows.
        let mut first = BTreeMap::<Vec<u8>, Kind>::new();
        let listed = dir.list(|name, kind| {
            let is_early =
                first.len() <= MOST_ENTRIES || first.last_key_value().is_some_and(|(last, _)| name < &last[..]);
            if name > &after[..]
                && is_early
                && !is_version_control_name(name)
                && !call.scope.is_private(&resolved.real().join(name))
            {
                first.insert(name.to_vec(), kind);
                if first.len() > MOST_ENTRIES + 1 {
                    first.pop_last();
                }
            }
            !call.cancel.has_fired()
        });
        listed.at(resolved.given()).and_then(|()| call.cancel.check())?;

        let (mut ignores, verdict) = Ignores::above(&call.engine.cache, resolved.real());
        let folder = resolved.real();
        ignores.enter(
            folder,
            |name| dir.stat(name).is_ok(),
            |loader, name| crate::walk::patterns_of(loader.load(Some(&dir), &folder.join(name)), folder),
        )?;
        let (root_len, mut scratch) = (call.scope.cwd().len(), Vec::new());
        let entries = first.iter().take(MOST_ENTRIES).map(|(name, &kind)| Entry {
            name: Named::new(resolved.given().join(name).after(root_len)),
            kind,
            ignored: verdict != Verdict::Kept || ignores.covers(&mut scratch, name, kind == Kind::Directory),
        });
        let mut entries: Vec<Entry> = entries.collect();
        entries.truncate(fitting(&entries, AIMED_BYTES).max(1));
        let last = first.keys().take(entries.len()).next_back().filter(|_| entries.len() < first.len());
        let next = last.map(|name| format!("{seal}{identity}.{}", base64_simd::URL_SAFE_NO_PAD.encode_to_string(name)));
        Ok(Answer::new(&Output { entries, next }))
    }
}
