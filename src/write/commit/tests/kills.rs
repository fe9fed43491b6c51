//! Kills a real process before each system call of a commit, and then before each one of its repair.

use std::env;
use std::process::{Command, Stdio};

use super::*;
#[cfg(unix)]
use crate::write::commit::{
    disk::Disk,
    journal::{Recorded, decode, set_progress},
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
            repair_once(call.engine, || None, &call.cancel).unwrap();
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
                let killed_again = look(scene.root.path());
                let (warnings, tree) = (scene.repair(), look(scene.root.path()));
                assert!(
                    warnings.is_empty() == (tree == killed_again)
                        && !warnings.contains("since")
                        && (tree == old || tree == new),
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
fn after_later_work_no_whole_file_goes_back_and_none_stays_torn_or_set_aside() {
    let (_, old, new) = attempt(&operations()[0].0, failing(0..0));
    for fatal in 0..CALLS_MADE.get() {
        let scene = Scene::new();
        assert!(!scene.survives(Some(0), fatal));
        crate::clock::file_time_after(crate::clock::system_time());
        fs::write(scene.root.path().join("mode"), "later work").unwrap();
        let killed = look(scene.root.path());
        let (warnings, tree) = (scene.repair(), look(scene.root.path()));
        let context = format!("at {fatal}: {warnings} {tree:?}");
        assert_eq!(text(&tree, "mode"), "later work", "{context}");
        assert!(tree.keys().all(|name| !name.contains(".makaio-")), "{context}");
        let kept = look(scene.state.path());
        for name in ["grows", "shrinks"] {
            assert!([&old, &new].iter().any(|whole| text(whole, name) == text(&tree, name)), "{name} {context}");
            if warnings.contains("since") && text(&killed, name) == text(&new, name) {
                assert_eq!(text(&tree, name), text(&new, name), "{context}");
            }
        }
        for (_, earlier) in FILES.iter().filter(|(name, _)| *name != "mode" && warnings.contains("since")) {
            let has_it = |files: &Snapshot| files.keys().any(|name| text(files, name) == *earlier);
            assert!(has_it(&tree) || has_it(&kept), "{earlier:?} is lost {context}");
        }
    }
}

#[test]
fn a_torn_or_foreign_journal_is_not_replayed() {
    let spoilers: [fn(&mut Vec<u8>); 4] =
        [|bytes| bytes.truncate(bytes.len() - 1), |bytes| bytes[200] ^= 1, |bytes| bytes[0] ^= 1, |bytes| bytes[8] = 3];
    for (index, spoil) in spoilers.into_iter().enumerate() {
        let scene = Scene::killed(0, |tree| !tree.contains_key("gone"));
        let (torn, mut bytes) = (look(scene.root.path()), fs::read(scene.journal()).unwrap());
        spoil(&mut bytes);
        fs::write(scene.journal(), bytes).unwrap();
        assert_eq!((scene.repair().contains("another version"), look(scene.root.path())), (index == 3, torn));
    }
}

/// Each sample is the journal of `PATCH`, with this in place of its root.
#[cfg(unix)]
const SAMPLE_ROOT: &str = "/tmp/journal-v1-sample";

#[test]
#[cfg(unix)]
fn a_journal_of_each_version_is_understood_and_repaired() {
    for (version, header_len) in [(1, 20), (2, 28)] {
        let root = tempfile::Builder::new().prefix("journal-v1-").rand_bytes(6).tempdir_in("/tmp").unwrap();
        let scene = Scene { root, state: tempfile::tempdir().unwrap() };
        let root = scene.root.path().canonicalize().unwrap();
        if root.as_os_str().len() != SAMPLE_ROOT.len() {
            return eprintln!("skipped, since /tmp is a link here");
        }
        plant(&root);
        let old = look(&root);
        let sample = fs::read(format!("{}/__test__/stored/v{version}/journal", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(matches!(decode(&sample, 0), Recorded::Commit(commit) if commit.version == version));
        let mut bytes = bstr::ByteSlice::replace(&sample[..sample.len() - 8], SAMPLE_ROOT, root.to_str().unwrap());
        bytes.extend(xxhash_rust::xxh3::xxh3_64(&bytes[header_len..]).to_le_bytes());

        let Recorded::Commit(commit) = decode(&bytes, 0) else { panic!("the sample did not decode") };
        let mut disk = Disk::new(crate::scope::host::writable_folders());
        assert!(commit.script.steps[..commit.progress].iter().all(|step| step.perform(&mut disk).is_ok()));
        assert_eq!(["left", "folder"].map(|name| text(&look(&root), name).to_owned()), ["R\n", "now a file\n"]);
        fs::write(scene.journal(), &bytes).and_then(|()| fs::write(scene.state.path().join("locks"), [1])).unwrap();
        set_progress(&fs::File::options().write(true).open(scene.journal()).unwrap(), version, commit.progress)
            .unwrap();
        assert_eq!((scene.repair().ends_with("was taken back."), look(&root)), (true, old));
    }
}
