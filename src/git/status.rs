//! `git_status`.

use serde::{Deserialize, Serialize};

use super::change_kind;
use super::changes::scan::Trust;
use super::changes::view::RepoView;
use crate::answer::{Answer, Window};
use crate::call::Call;
use crate::error::Result;
use crate::path::Named;

const WAY_OUT: &str = "Pass a limit, or a narrower path.";

#[derive(Deserialize)]
pub struct Input {
    path: Option<String>,
    #[serde(flatten)]
    window: Window,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    root: String,
    branch: Option<String>,
    head: Option<String>,
    entries: Vec<Entry>,
    total_count: usize,
    truncated: bool,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    name: Named,
    area: &'static str,
    kind: &'static str,
}

pub fn run(call: &Call, input: Input) -> Result<Answer> {
    let view = RepoView::of_path(call, input.path.unwrap_or_default().as_bytes())?;
    let head = view.repository.head()?;
    let (conflicts, staged): (Vec<_>, Vec<_>) =
        view.staged(head.commit)?.into_iter().partition(|delta| delta.is_conflicted);
    let mut unstaged = view.unstaged(&mut view.disk()?, Trust::StatOrFlags)?;
    unstaged.changed.extend(conflicts.into_iter().map(|delta| (delta.path, "conflicted")));
    let total_count = staged.len() + unstaged.changed.len() + unstaged.untracked.len();
    view.require_known(total_count > 0)?;

    let staged = staged.iter().map(|delta| {
        (&delta.path, "staged", change_kind(delta.old.map(|old| old.mode), delta.new.map(|new| new.mode)))
    });
    let changed = unstaged.changed.iter().map(|(path, kind)| (path, "worktree", *kind));
    let all = staged.chain(changed).chain(unstaged.untracked.iter().map(|path| (path, "untracked", "added")));
    let page = all.skip(input.window.offset() as usize).take(input.window.most(&call.budget, 32) as usize);
    let mut entries: Vec<Entry> = page.map(|(path, area, kind)| Entry { name: view.name(path), area, kind }).collect();

    let mut output = Output {
        root: view.repository.layout.root.shown(),
        branch: head.branch,
        head: head.commit.map(|id| id.to_string()),
        entries: Vec::new(),
        total_count,
        truncated: false,
    };
    call.budget.cut(&mut entries, &output)?;
    output.truncated = (input.window.offset() as usize).saturating_add(entries.len()) < total_count;
    call.budget.fit_large(&Output { entries, ..output }, WAY_OUT)
}
