//! `git_diff`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Filter;
use super::changes::comparison::{FileComparison, Pair, pairs};
use super::changes::disk::WorkingFiles;
use super::changes::scan::Trust;
use super::changes::view::{Omissions, RepoView, Unstaged};
use super::hunks::Hunks;
use crate::answer::{Answer, Window};
use crate::call::Call;
use crate::engine::{Lane, Mode};
use crate::error::{Error, Reason, Result};
use crate::json::{json_len, to_json};
use crate::operation::{Operation, Run};
use crate::path::Named;

const WAY_OUT: &str = "Set stat_only, pass a limit, or pass a narrower path.";
/// Git's own threshold, past which it calls a file binary.
const LARGEST_COMPARED: u64 = 512 << 20;
/// A file past this size is sniffed before it is read whole.
const LARGEST_UNSNIFFED: u64 = 1 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct GitDiff {
    #[serde(flatten)]
    path: Named,
    #[serde(default)]
    area: Area,
    base: Option<String>,
    context: Option<usize>,
    #[serde(default)]
    stat_only: bool,
    #[serde(default)]
    hunk_offset: usize,
    #[serde(flatten)]
    window: Window,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Area {
    Staged,
    Worktree,
    Untracked,
    #[default]
    All,
}

#[derive(Default, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    files: Vec<File>,
    total_files: u64,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_hunk: Option<usize>,
    #[serde(flatten)]
    omissions: Omissions,
}

#[derive(JsonSchema, Serialize)]
struct File {
    #[serde(flatten)]
    name: Named,
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    additions: usize,
    deletions: usize,
}

#[derive(Clone, Copy, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Text,
    Binary,
    Conflicted,
    Unverified,
}

impl Operation for GitDiff {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        self.path.bytes().into_iter().map(|path| if path.is_empty() { b".".to_vec() } else { path }).collect()
    }

    fn lane(&self) -> Lane {
        Lane::Long
    }
}

impl Run for GitDiff {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Output>> {
        if self.base.is_some() && matches!(self.area, Area::Worktree | Area::Untracked) {
            return Err(Error::invalid(Reason::InvalidInput, "base goes only with the areas \"all\" and \"staged\"."));
        }
        let view = RepoView::of_path(call, &self.path.bytes()?)?;
        let base = match &self.base {
            Some(revision) => Some(view.repository.commit_named(revision)?),
            None => view.repository.head()?.commit,
        };
        let mut disk = view.disk()?;
        let mut staged = if self.area == Area::Untracked { Vec::new() } else { view.staged(base)? };
        let mut unstaged =
            if self.area == Area::Staged { Unstaged::default() } else { view.unstaged(&mut disk, Trust::StatOrFlags)? };
        match self.area {
            Area::Worktree => {
                (staged, unstaged.untracked) =
                    (staged.into_iter().filter(|delta| delta.is_conflicted).collect(), Vec::new())
            }
            Area::Untracked => unstaged.changed.clear(),
            Area::Staged | Area::All => {}
        }
        let pairs = pairs(&view, &staged, &unstaged);
        view.require_known(!pairs.is_empty())?;

        let most = if self.hunk_offset > 0 { 1 } else { self.window.most(&call.budget, 48) };
        let page = self.window.offset()..self.window.offset().saturating_add(most);
        let mut differ = Differ { view: &view, disk, input: self, held: 0, is_cut: false };
        let (mut output, mut files) = (Output::default(), Vec::new());
        for (path, pair) in &pairs {
            let is_real = if page.contains(&output.total_files) {
                let file = differ.describe(path, *pair, files.is_empty());
                file.map(|file| file.map(|file| files.push(file)).is_some())
            } else {
                differ.is_real(path, *pair)
            };
            output.total_files += u64::from(is_real.or_else(|error| view.skip(path, error).map(|()| false))?);
        }
        output.omissions = view.omissions(output.total_files == 0);
        if let [only] = &mut files[..] {
            output.next_hunk = self.page_by_hunk(call, only, &output)?;
        }
        output.truncated = call.budget.cut_with_patches(&mut files, &output, |file| &mut file.patch)? || differ.is_cut;
        output.files = files;
        output.truncated |= page.start.saturating_add(output.files.len() as u64) < output.total_files;
        output.truncated |= output.next_hunk.is_some();
        call.budget.fit_large(&output, WAY_OUT)
    }
}

impl GitDiff {
    /// Cuts the patch of a page's only file to the hunks that fit, and returns the number of the next.
    fn page_by_hunk(&self, call: &Call, file: &mut File, output: &Output) -> Result<Option<usize>> {
        const FRAMING: usize = r#","patch":"","nextHunk":18446744073709551615"#.len();
        let Some(patch) = file.patch.take() else { return Ok(None) };
        let left = call.budget.left_beside(output).unwrap_or(usize::MAX).saturating_sub(to_json(file).len() + FRAMING);
        if self.hunk_offset == 0 && (left / 6 > patch.len() || json_len(&patch) <= left) {
            file.patch = Some(patch);
            return Ok(None);
        }
        let (page, next) = Hunks::split(&patch, left).page(self.hunk_offset).ok_or_else(|| {
            Error::invalid(
                Reason::InvalidInput,
                "hunk_offset is past the last hunk. Pass one file as path, and the nextHunk of its result.",
            )
        })?;
        file.patch = Some(page);
        Ok(next)
    }
}

struct Differ<'a> {
    view: &'a RepoView<'a>,
    disk: WorkingFiles<'a>,
    input: &'a GitDiff,
    /// The bytes of the patches so far.
    held: usize,
    is_cut: bool,
}

impl Differ<'_> {
    fn is_real(&mut self, path: &[u8], pair: Pair) -> Result<bool> {
        Ok(pair.is_conflicted || FileComparison::new(self.view, &mut self.disk, path, pair)?.is_real(&mut self.disk)?)
    }

    /// `None` if the versions turn out to be equal. The first patch is kept whatever its size, in case it is paged.
    fn describe(&mut self, path: &[u8], pair: Pair, is_first: bool) -> Result<Option<File>> {
        let Self { view, disk, input, .. } = self;
        let call = view.call;
        let without_patch = |kind| File { name: view.name(path), kind, patch: None, additions: 0, deletions: 0 };
        if pair.is_conflicted {
            return Ok(Some(without_patch(Kind::Conflicted)));
        }
        let comparison = FileComparison::new(view, disk, path, pair)?;
        let size = comparison.size(disk)?;
        let is_too_large = size > call.scope.max_file_size();
        let unread_kind = match comparison.filter {
            Filter::External => Some(Kind::Unverified),
            Filter::Lfs { .. } => Some(Kind::Binary),
            _ if size > LARGEST_COMPARED || disk.attributes.is_marked_binary(path)? => Some(Kind::Binary),
            _ if (size > LARGEST_UNSNIFFED || is_too_large) && comparison.looks_binary() => Some(Kind::Binary),
            _ => is_too_large.then_some(Kind::Text),
        };
        if let Some(kind) = unread_kind {
            let is_real = comparison.is_real(disk)?;
            if is_real && kind == Kind::Text {
                self.is_cut = true;
                view.skip_too_large(path);
            }
            return Ok(is_real.then(|| without_patch(kind)));
        }
        let versions = comparison.load(disk, false)?;
        if !versions.differ() || !versions.are_text() {
            return Ok(versions.differ().then(|| without_patch(Kind::Binary)));
        }
        let mut patch = Vec::new();
        let (additions, deletions) =
            versions.write(&mut patch, Some(input.context.unwrap_or(3)), &|| call.cancel.has_fired())?;
        let may_fit = call.budget.response_bytes.is_none_or(|budget| self.held + patch.len() <= budget);
        self.is_cut |= !may_fit && !is_first && !input.stat_only;
        let patch = ((may_fit || is_first) && !input.stat_only).then(|| String::from_utf8_lossy(&patch).into_owned());
        self.held += patch.as_ref().filter(|_| may_fit).map_or(0, String::len);
        call.budget.check_string(self.held, self.held, WAY_OUT)?;
        Ok(Some(File { patch, additions, deletions, ..without_patch(Kind::Text) }))
    }
}
