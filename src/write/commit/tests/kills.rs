//! Kills a real process before each system call of a commit, and then before each one of its repair.

use std::env;
use std::process::{Command, Stdio};

use super::*;
#[cfg(unix)]
use crate::write::commit::{
    disk::Disk,
    journal::{Recorded, decode},
};
use crate::write::repair_once;

const TASK: &str = "MAKAIO_FS_TEST_TASK";

/// Runs an operation, or else only repairs.
#[test]
#[ignore = "the other tests run it in a process of its own"]
fn child() {
    let task = env::var(TASK).unwrap();
    let (root, state, operation, fatal): (String, String, Option<usize>, usize) = serde_json::from_str(&task).unwrap();
    let call = call_in(Path::new(&root), Path::new(&state));
    let hook: Hook = Box::new(move |number| if number == fatal { die() } else { Ok(()) });
    match operation {
        Some(index) => run(&call, &operations()[index].0, hook).unwrap(),
        None => {
            HOOK.set(hook);
            repair_once(call.engine, &call.cancel).unwrap();
        }
    }
    fs::write(Path::new(&state).join("warnings"), call.engine.state.take_warnings().join("\n")).unwrap();
}

fn die() -> ! {
    // SAFETY: it takes no pointers.
    #[cfg(unix)]
    unsafe {
        libc::raise(libc::SIGKILL);
    }
    std::process::abort()
}

struct Scene {
    root: tempfile::TempDir,
    state: tempfile::TempDir,
}

impl Scene {
    fn new() -> Self {
        Self { root: planted(), state: tempfile::tempdir().unwrap() }
    }

    /// Whether the process came to its end before the system call `fatal`.
    fn survives(&self, operation: Option<usize>, fatal: usize) -> bool {
        let task = json!([self.root.path(), self.state.path(), operation, fatal]).to_string();
        let mut command = Command::new(env::current_exe().unwrap());
        let status =
            command.args(["--ignored", "kills::child"]).env(TASK, task).stdout(Stdio::null()).status().unwrap();
        assert_ne!(status.code(), Some(101), "the child panicked");
        status.success()
    }

    /// Returns the warnings.
    fn repair(&self) -> String {
        assert!(self.survives(None, usize::MAX));
        fs::read_to_string(self.state.path().join("warnings")).unwrap()
    }

    fn journal(&self) -> std::path::PathBuf {
        self.state.path().join("journal-0")
    }

    /// Killed as soon as the tree is as `is_far_enough` wants it.
    fn killed(operation: usize, is_far_enough: impl Fn(&Snapshot) -> bool) -> Self {
        let kill = |fatal| Some(Self::new()).filter(|scene| !scene.survives(Some(operation), fatal)).unwrap();
        (0..).map(kill).find(|scene| is_far_enough(&look(scene.root.path()))).unwrap()
    }
}

fn text<'a>(tree: &'a Snapshot, name: &str) -> &'a str {
    tree.get(name).and_then(|entry| entry.0.as_deref()).unwrap_or_default()
}

#[test]
fn a_kill_at_any_step_and_at_any_step_of_its_repair_leaves_the_old_or_the_new_tree() {
    for (index, (operation, least_calls)) in operations().iter().enumerate() {
        let (_, old, new) = attempt(operation, failing(0..0));
        let calls = CALLS_MADE.get();
        assert!(calls >= *least_calls);
        for fatal in 0..calls {
            for fatal_in_repair in 0.. {
                let scene = Scene::new();
                assert!(!scene.survives(Some(index), fatal));
                let is_repaired = scene.survives(None, fatal_in_repair);
                let (warnings, tree) = (scene.repair(), look(scene.root.path()));
                assert!(
                    warnings.is_empty() && (tree == old || tree == new),
                    "{operation:?} at {fatal}, {fatal_in_repair}: {warnings} {tree:?}"
                );
                assert!(fs::read(scene.journal()).unwrap_or_default().iter().all(|&byte| byte == 0));
                if is_repaired {
                    break;
                }
            }
        }
    }
}

#[test]
fn what_was_changed_after_the_kill_is_left_alone_and_the_rest_goes_back() {
    let old = look(planted().path());
    for name in ["grows", "gone", "folder", "new/deep/only"] {
        let scene = Scene::killed(0, |tree| text(tree, "grows") == "A\nmore\n");
        fs::write(scene.root.path().join(name), "later work").unwrap();
        let (warnings, tree) = (scene.repair(), look(scene.root.path()));
        assert_eq!(text(&tree, name), "later work");
        assert!(["shrinks", "left", "right", "mode"].iter().all(|name| tree[*name] == old[*name]), "{tree:?}");
        assert!(warnings.replace('\\', "/").contains(&format!("/{name} has been changed since")), "{warnings}");
        if let Some((_, earlier)) = FILES.iter().find(|(file, _)| *file == name) {
            let kept = warnings.split_once("kept as ").unwrap().1.trim_end_matches('.');
            assert_eq!(fs::read_to_string(kept).unwrap(), *earlier);
        }
    }
}

#[test]
fn a_torn_or_foreign_journal_is_not_replayed() {
    let spoilers: [fn(&mut Vec<u8>); 4] =
        [|bytes| bytes.truncate(bytes.len() - 1), |bytes| bytes[200] ^= 1, |bytes| bytes[0] ^= 1, |bytes| bytes[8] = 2];
    for (index, spoil) in spoilers.into_iter().enumerate() {
        let scene = Scene::killed(0, |tree| !tree.contains_key("gone"));
        let (torn, mut bytes) = (look(scene.root.path()), fs::read(scene.journal()).unwrap());
        spoil(&mut bytes);
        fs::write(scene.journal(), bytes).unwrap();
        assert_eq!((scene.repair().contains("another version"), look(scene.root.path())), (index == 3, torn));
    }
}

/// The sample is the journal of `PATCH`, with this in place of its root.
#[cfg(unix)]
const SAMPLE_ROOT: &str = "/tmp/journal-v1-sample";

#[test]
#[cfg(unix)]
fn a_version_1_journal_is_understood_and_repaired() {
    let root = tempfile::Builder::new().prefix("journal-v1-").rand_bytes(6).tempdir_in("/tmp").unwrap();
    let scene = Scene { root, state: tempfile::tempdir().unwrap() };
    let root = scene.root.path().canonicalize().unwrap();
    if root.as_os_str().len() != SAMPLE_ROOT.len() {
        return eprintln!("skipped, since /tmp is a link here");
    }
    plant(&root);
    let old = look(&root);
    let sample = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/__test__/stored/v1/journal")).unwrap();
    assert!(matches!(decode(&sample), Recorded::Script { .. }));
    let mut bytes = bstr::ByteSlice::replace(&sample[..sample.len() - 8], SAMPLE_ROOT, root.to_str().unwrap());
    bytes.extend(xxhash_rust::xxh3::xxh3_64(&bytes[20..]).to_le_bytes());

    let Recorded::Script { script, progress } = decode(&bytes) else { panic!("the sample did not decode") };
    let mut disk = Disk::new(crate::scope::host::writable_folders());
    assert!(script.steps[..progress].iter().all(|step| step.perform(&mut disk).is_ok()));
    assert_eq!(["left", "folder"].map(|name| text(&look(&root), name).to_owned()), ["R\n", "now a file\n"]);
    fs::write(scene.journal(), &bytes).and_then(|()| fs::write(scene.state.path().join("locks"), [1])).unwrap();
    assert_eq!((scene.repair(), look(&root)), (String::new(), old));
}
