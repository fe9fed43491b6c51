//! Makes each step of a commit fail in turn, which no real disk does on demand.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

use serde_json::{Value, json};

use crate::answer::Budget;
use crate::call::Call;
use crate::engine::Engine;
use crate::error::{Reason, Result};
use crate::json::to_json;
use crate::operation::Operation;
use crate::scope::{Config, Scope};

thread_local! {
    static STEPS_TAKEN: Cell<usize> = const { Cell::new(0) };
    static FAILING: RefCell<Range<usize>> = const { RefCell::new(0..0) };
}

pub fn step() -> io::Result<()> {
    let number = STEPS_TAKEN.replace(STEPS_TAKEN.get() + 1);
    if FAILING.with_borrow(|failing| failing.contains(&number)) { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
}

const FILES: [(&str, &str); 7] = [
    ("grows", "a\n"),
    ("shrinks", "a\nb\nc\n"),
    ("gone", "x\n"),
    ("left", "l\n"),
    ("right", "r\n"),
    ("mode", "m\n"),
    ("folder/only", "o\n"),
];

const PATCH: &str = "\
diff --git a/grows b/grows\n--- a/grows\n+++ b/grows\n@@ -1 +1,2 @@\n-a\n+A\n+more\n\
diff --git a/shrinks b/shrinks\n--- a/shrinks\n+++ b/shrinks\n@@ -1,3 +1 @@\n-a\n-b\n c\n\
diff --git a/gone b/gone\ndeleted file mode 100644\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n\
diff --git a/left b/right\nrename from left\nrename to right\n\
diff --git a/right b/left\nrename from right\nrename to left\n--- a/right\n+++ b/left\n@@ -1 +1 @@\n-r\n+R\n\
diff --git a/mode b/mode\nold mode 100644\nnew mode 100755\n\
diff --git a/folder/only b/new/deep/only\nrename from folder/only\nrename to new/deep/only\n\
diff --git a/folder b/folder\nnew file mode 100644\n--- /dev/null\n+++ b/folder\n@@ -0,0 +1 @@\n+now a file\n";

type Snapshot = BTreeMap<String, (Option<String>, fs::Permissions)>;

fn snapshot(root: &Path, folder: &Path, found: &mut Snapshot) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
        found.insert(name, (fs::read_to_string(&path).ok(), path.metadata().unwrap().permissions()));
        if path.is_dir() {
            snapshot(root, &path, found);
        }
    }
}

/// Returns the outcome, and the files before and after.
fn attempt(operation: &Value, payload: &str, failing: Range<usize>) -> (Result<()>, Snapshot, Snapshot) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    fs::create_dir(root.join("folder")).unwrap();
    FILES.iter().for_each(|(name, text)| fs::write(root.join(name), text).unwrap());
    let (mut before, mut after) = Default::default();
    snapshot(root, root, &mut before);

    let call = call_in(root);
    STEPS_TAKEN.set(0);
    FAILING.set(failing);
    let outcome = serde_json::from_value::<Operation>(operation.clone()).unwrap().run(&call, payload.as_bytes());
    snapshot(root, root, &mut after);
    (outcome.map(drop), before, after)
}

fn operations() -> [(Value, &'static str, usize); 6] {
    [
        (json!({ "apply_patch": {} }), PATCH, 15),
        (json!({ "write_file": { "path": "grows" } }), "a longer text", 2),
        (json!({ "write_file": { "path": "shrinks" } }), "z", 2),
        (json!({ "write_file": { "path": "a/b/new", "createDirectories": true } }), "new", 4),
        (json!({ "edit_file": { "path": "shrinks", "old_string": "a\nb", "new_string": "z" } }), "", 2),
        (json!({ "move_file": { "source": "folder", "destination": "a/b" } }), "", 2),
    ]
}

#[test]
fn a_fault_at_any_step_leaves_every_file_as_it_was() {
    for (operation, payload, least_steps) in operations() {
        let (outcome, before, after) = attempt(&operation, payload, 0..0);
        let steps = STEPS_TAKEN.get();
        assert!(
            outcome.is_ok() && before != after && steps >= least_steps,
            "{operation}: {outcome:?} in {steps} steps"
        );
        for step in 0..steps {
            let (outcome, before, after) = attempt(&operation, payload, step..step + 1);
            assert_eq!(outcome.unwrap_err().reason(), Reason::DiskFull, "{operation} at step {step}");
            assert_eq!(before, after, "{operation} at step {step}");
        }
    }
}

#[test]
fn a_rollback_that_fails_too_names_the_files() {
    let (operation, payload, _) = &operations()[0];
    let (_, _, patched) = attempt(operation, payload, 0..0);
    assert_eq!(
        [&patched["left"].0, &patched["right"].0, &patched["folder"].0].map(|text| text.as_deref().unwrap()),
        ["R\n", "l\n", "now a file\n"]
    );
    for step in 1..STEPS_TAKEN.get() {
        let (outcome, before, after) = attempt(operation, payload, step..usize::MAX);
        let error = outcome.unwrap_err();
        assert_eq!(error.reason(), Reason::OutcomeUnknown, "at step {step}");
        let named = to_json(&error).replace("\\\\", "/");
        for (name, _) in FILES.iter().filter(|(name, _)| before.get(*name) != after.get(*name)) {
            assert!(named.contains(&format!("/{name}\"")), "{name} is not in {named}");
        }
    }
}

#[test]
fn a_delete_that_fails_part_way_says_what_is_left() {
    let (outcome, _, after) = attempt(&json!({ "delete_path": { "path": "folder", "recursive": true } }), "", 0..1);
    let error = outcome.unwrap_err();
    assert!(
        error.reason() == Reason::PartlyDeleted && error.message.contains("only") && after.contains_key("folder/only")
    );
}

#[test]
fn a_target_that_changes_after_it_was_prepared_is_left_alone() {
    use super::{Change, commit};
    use crate::os::Access;
    use crate::scope::{Intent, Links};

    let folder = tempfile::tempdir().unwrap();
    let (path, other) = (folder.path().join("f"), folder.path().join("other"));
    let rewrite = || fs::write(&path, "theirs").unwrap();
    let replace = || fs::write(&other, "theirs").and_then(|()| fs::rename(&other, &path)).unwrap();
    for (interfere, old) in [(&rewrite as &dyn Fn(), Some(&b"old"[..])), (&replace, Some(b"old")), (&replace, None)] {
        fs::write(&path, "old").unwrap();
        let resolved =
            &Scope::unrestricted().resolve(path.to_str().unwrap().as_bytes(), Links::Follow, Intent::Change).unwrap();
        let change = Change::Rewrite { resolved, file: resolved.open(Access::ReadWrite).unwrap().0, old, new: b"ours" };
        interfere();
        assert_eq!(commit(&[change], &call_in(folder.path())).unwrap_err().reason(), Reason::ContentChanged);
        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
    }
}

fn call_in(root: &Path) -> Call {
    let scope =
        Scope::new(&Config { cwd: root.to_str().unwrap().into(), ..Config::default() }, None, &Engine::shared().cache)
            .unwrap();
    let call = Call {
        engine: Engine::shared(),
        scope,
        budget: Budget { response_bytes: None, heap_bytes: usize::MAX },
        cancel: Default::default(),
        handles: Default::default(),
    };
    call
}
