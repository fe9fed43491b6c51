//! `delete_path`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::call::Call;
use crate::engine::Lane;
use crate::error::{Error, IoContext, Reason, Result};
use crate::operation::{Operation, one_path};
use crate::os::{Access, Kind};
use crate::scope::{Links, WritablePath, is_version_control_name};
use crate::write::{Change, Changing, Inventory, PathWithTree, Plan};

#[derive(Deserialize, JsonSchema)]
pub struct DeletePath {
    path: String,
    #[serde(default)]
    recursive: bool,
    #[serde(default)]
    dry_run: bool,
}

#[derive(JsonSchema, Serialize)]
pub struct Output {
    path: String,
    files: usize,
    directories: usize,
}

impl Operation for DeletePath {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(&self.path)
    }

    fn lane(&self) -> Lane {
        if self.recursive { Lane::Long } else { Lane::Quick }
    }
}

impl Changing for DeletePath {
    type Targets<'a> = PathWithTree;
    type Report = Answer<Output>;

    fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    fn targets(&self, call: &Call) -> Result<PathWithTree> {
        let path = call.scope.resolve_for_change(self.path.as_bytes(), Links::Keep)?;
        let kind = call.scope.existing(&path)?.kind;
        super::refuse_root(call, &path)?;
        super::spelling::refuse_file_as_folder(self.path.as_bytes(), &path, false)?;
        super::spelling::refuse_contents(&self.path, &path)?;
        if kind != Kind::Directory || !self.recursive {
            return Ok(PathWithTree { path, tree: None });
        }
        let inventory = Inventory::take(call, &path, None)?;
        inventory.refuse_mounts()?;
        // A repository stays even where no scope protects it.
        let refuse_repository = |name: &[u8]| {
            if is_version_control_name(name) { Err(Inventory::holds_protected(path.given())) } else { Ok(()) }
        };
        refuse_repository(path.real().name())?;
        inventory.tree.for_each(|_, name, _| refuse_repository(name))?;
        Ok(PathWithTree { path, tree: Some(inventory.tree) })
    }

    fn plan(&self, call: &Call, PathWithTree { path, tree }: PathWithTree) -> Result<(Plan, Answer<Output>)> {
        let is_folder = path.kind() == Some(Kind::Directory);
        if is_folder && tree.is_none() {
            require_empty(&path)?;
        }
        let (folders, others) = tree.as_ref().map_or((0, 0), |tree| tree.counts());
        let (files, directories) = (others + usize::from(!is_folder), folders + usize::from(is_folder));
        let answer = call.budget.fit(&Output { path: path.given().shown(), files, directories })?;
        let change = match tree {
            Some(tree) => Change::RemoveTree { path, tree, is_in_place: false },
            None => Change::Remove { path, was_read: false },
        };
        Ok((change.into(), answer))
    }
}

fn require_empty(path: &WritablePath) -> Result<()> {
    let mut is_empty = true;
    path.open_dir(Access::List)?
        .list(|_, _| {
            is_empty = false;
            false
        })
        .at(path.given())?;
    let message = || format!("{} is not empty. Set recursive to delete it with all that it holds.", path.given());
    if is_empty { Ok(()) } else { Err(Error::invalid(Reason::NotEmpty, message()).at(path.given())) }
}
