//! `git_status`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ChangeKind;
use super::changes::scan::Trust;
use super::changes::view::{Omissions, RepoView};
use crate::answer::{Answer, Window};
use crate::call::Call;
use crate::engine::{Lane, Mode};
use crate::error::Result;
use crate::operation::{Operation, Run, path_or_cwd};
use crate::path::Named;

const WAY_OUT: &str = "Pass a limit, or a narrower path.";

#[derive(Deserialize, JsonSchema)]
pub struct GitStatus {
    path: Option<String>,
    #[serde(flatten)]
    window: Window,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    root: String,
    branch: Option<String>,
    head: Option<String>,
    entries: Vec<Entry>,
    total_count: usize,
    truncated: bool,
    #[serde(flatten)]
    omissions: Omissions,
}

#[derive(JsonSchema, Serialize)]
struct Entry {
    #[serde(flatten)]
    name: Named,
    area: Area,
    kind: ChangeKind,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
enum Area {
    Staged,
    Worktree,
    Untracked,
}

impl Operation for GitStatus {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        path_or_cwd(self.path.as_deref())
    }

    fn lane(&self) -> Lane {
        Lane::Long
    }
}

impl Run for GitStatus {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Output>> {
        let view = RepoView::of_path(call, self.path.as_deref().unwrap_or_default().as_bytes())?;
        let head = view.repository.head()?;
        let (conflicts, staged): (Vec<_>, Vec<_>) =
            view.staged(head.commit)?.into_iter().partition(|delta| delta.is_conflicted);
        let mut unstaged = view.unstaged(&mut view.disk()?, Trust::StatOrFlags)?;
        unstaged.changed.extend(conflicts.into_iter().map(|delta| (delta.path, ChangeKind::Conflicted)));
        let total_count = staged.len() + unstaged.changed.len() + unstaged.untracked.len();
        view.require_known(total_count > 0)?;

        let staged = staged.iter().map(|delta| {
            (
                &delta.path,
                Area::Staged,
                ChangeKind::between(delta.old.map(|old| old.mode), delta.new.map(|new| new.mode)),
            )
        });
        let changed = unstaged.changed.iter().map(|(path, kind)| (path, Area::Worktree, *kind));
        let all = staged
            .chain(changed)
            .chain(unstaged.untracked.iter().map(|path| (path, Area::Untracked, ChangeKind::Added)));
        let page = all.skip(self.window.offset() as usize).take(self.window.most(&call.budget, 32) as usize);
        let mut entries: Vec<Entry> =
            page.map(|(path, area, kind)| Entry { name: view.name(path), area, kind }).collect();

        let mut output = Output {
            root: view.repository.layout.root.shown(),
            branch: head.branch,
            head: head.commit.map(|id| id.to_string()),
            entries: Vec::new(),
            total_count,
            truncated: false,
            omissions: view.omissions(total_count == 0),
        };
        call.budget.cut(&mut entries, &output)?;
        output.truncated = (self.window.offset() as usize).saturating_add(entries.len()) < total_count;
        call.budget.fit_large(&Output { entries, ..output }, WAY_OUT)
    }
}
