//! Makes each system call of a commit fail in turn, which no real disk does on demand.

#![allow(clippy::disallowed_methods, reason = "the tests set up and inspect their own files")]

mod kills;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::answer::Budget;
use crate::call::Call;
use crate::catalog::OPERATIONS;
use crate::engine::Engine;
use crate::error::{Reason, Result};
use crate::json::to_json;
use crate::scope::{Config, Links};
use crate::state::State;
use crate::write::Change;

type Hook = Box<dyn Fn(usize) -> io::Result<()>>;

thread_local! {
    static CALLS_MADE: Cell<usize> = const { Cell::new(0) };
    static HOOK: RefCell<Hook> = RefCell::new(Box::new(|_| Ok(())));
}

pub fn before_change() -> io::Result<()> {
    let number = CALLS_MADE.replace(CALLS_MADE.get() + 1);
    HOOK.with_borrow(|hook| hook(number))
}

fn failing(calls: std::ops::Range<usize>) -> Hook {
    Box::new(move |number| if calls.contains(&number) { Err(ErrorKind::StorageFull.into()) } else { Ok(()) })
}

/// Too large to be saved whole.
const LARGE: &str = match str::from_utf8(&[b'x'; 20_000]) {
    Ok(text) => text,
    Err(_) => unreachable!(),
};

const FILES: [(&str, &str); 10] = [
    ("grows", "a\n"),
    ("shrinks", "a\nb\nc\n"),
    ("gone", "x\n"),
    ("left", "l\n"),
    ("right", "r\n"),
    ("mode", "m\n"),
    ("folder/only", "o\n"),
    ("large", LARGE),
    ("tree/a", "1\n"),
    ("tree/deep/b", "2\n"),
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

fn look(root: &Path) -> Snapshot {
    let mut found = Snapshot::new();
    snapshot(root, root, &mut found);
    found
}

/// The files all get one time, so that a stored journal can know them.
fn plant(root: &Path) {
    for (name, text) in FILES {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)).unwrap();
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
        fs::File::options().write(true).open(path).and_then(|file| file.set_modified(time)).unwrap();
    }
}

fn planted() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    plant(folder.path());
    folder
}

/// With an engine of its own, as another process would have.
fn call_in(root: &Path, state: &Path) -> Call {
    let engine: &Engine = Box::leak(Box::new(Engine::new(State::at(state))));
    let config = Config { cwd: root.to_str().unwrap().into(), ..Config::default() };
    Call {
        engine,
        scope: engine.scope(&config, None).unwrap(),
        budget: Budget {
            counted_matches: None,
            image_side: None,
            image_bytes: None,
            response_bytes: None,
            heap_bytes: usize::MAX,
        },
        cancel: Default::default(),
        ticket: None,
        expected_preview: None,
        write_rules: Default::default(),
        handles: Default::default(),
    }
}

type Operation = (&'static str, Value);

fn run(call: &Call, (name, input): &Operation, hook: Hook) -> Result<()> {
    CALLS_MADE.set(0);
    HOOK.set(hook);
    let declaration = OPERATIONS.iter().find(|declaration| declaration.name == *name).unwrap();
    declaration.task(&input.to_string(), None, false)?.run(call).map(drop)
}

/// Returns the outcome, and the files before and after.
fn attempt(operation: &Operation, hook: Hook) -> (Result<()>, Snapshot, Snapshot) {
    let (folder, state) = (planted(), tempfile::tempdir().unwrap());
    let before = look(folder.path());
    let call = call_in(folder.path(), state.path());
    let outcome = run(&call, operation, hook);
    // The engine is never freed, so its handles are closed here.
    drop(call.engine.state.take_slot());
    (outcome, before, look(folder.path()))
}

/// One of every kind of plan, each with the least number of system calls that it must be able to undo.
fn operations() -> Vec<(Operation, usize)> {
    vec![
        (("apply_patch", json!({ "patch": PATCH })), 30),
        (("write_file", json!({ "path": "grows", "content": "a longer text" })), 4),
        (("write_file", json!({ "path": "shrinks", "content": "short" })), 3),
        (("write_file", json!({ "path": "grows", "content": "some more", "append": true })), 3),
        (("write_file", json!({ "path": "a/b/new", "content": "new text", "createDirectories": true })), 5),
        (("edit_file", json!({ "path": "shrinks", "old_string": "a\nb", "new_string": "z" })), 2),
        (("edit_file", json!({ "path": "shrinks", "old_string": "a\nb\nc", "new_string": "A\nB\nC" })), 2),
        (("write_file", json!({ "path": "large", "content": "far shorter" })), 4),
        (("apply_patch", json!({ "patch": "*** Begin Patch\n*** Update File: large\n+a new line\n*** End Patch" })), 3),
        (("move_file", json!({ "source": "folder", "destination": "a/b" })), 2),
        (("delete_file", json!({ "path": "gone" })), 1),
        (("delete_path", json!({ "path": "tree", "recursive": true })), 1),
    ]
}

/// Every call that fails or panics must leave the old tree, until the point from which the new one is certain.
fn check_each_call(fault: fn(usize) -> Hook, reason: Reason) {
    for (operation, least_undone) in operations() {
        let (outcome, before, whole) = attempt(&operation, failing(0..0));
        assert!(outcome.is_ok() && before != whole, "{operation:?}: {outcome:?}");
        let mut undone = 0;
        for number in 0..CALLS_MADE.get() {
            let (outcome, before, mut after) = attempt(&operation, fault(number));
            if after == before {
                assert_eq!((outcome.unwrap_err().reason(), undone), (reason, number), "{operation:?}");
                undone += 1;
            } else if !outcome.is_err_and(|error| error.reason() == Reason::PartlyDeleted) {
                after.retain(|name, _| !name.starts_with(".makaio-"));
                assert_eq!(after, whole, "{operation:?} at call {number}");
            }
        }
        assert!(undone >= least_undone, "{operation:?}: only {undone}");
    }
}

#[test]
fn a_fault_at_any_step_leaves_every_file_as_it_was() {
    check_each_call(|number| failing(number..number + 1), Reason::DiskFull);
}

#[test]
fn a_panic_at_any_step_rolls_back() {
    check_each_call(
        |chosen| Box::new(move |number| if number == chosen { panic!("on purpose") } else { Ok(()) }),
        Reason::Panic,
    );
}

#[test]
fn a_rollback_that_fails_too_names_the_files() {
    let (operation, undoable) = &operations()[0];
    let (_, _, patched) = attempt(operation, failing(0..0));
    let texts = ["left", "right", "folder"].map(|name| patched[name].0.as_deref().unwrap());
    assert_eq!(texts, ["R\n", "l\n", "now a file\n"]);
    for number in 0..*undoable {
        let (outcome, before, after) = attempt(operation, failing(number..usize::MAX));
        let error = outcome.unwrap_err();
        if before == after {
            continue;
        }
        assert_eq!(error.reason(), Reason::OutcomeUnknown, "at call {number}");
        let named = to_json(&error).replace("\\\\", "/");
        for (name, _) in FILES.iter().filter(|(name, _)| before.get(*name) != after.get(*name)) {
            assert!(named.contains(&format!("/{name}\"")), "{name} is not in {named}");
        }
    }
}

#[test]
fn a_delete_that_fails_part_way_puts_the_rest_back_and_names_it() {
    let (outcome, _, after) = attempt(&("delete_path", json!({ "path": "tree", "recursive": true })), failing(5..6));
    let error = outcome.unwrap_err();
    assert!(
        error.reason() == Reason::PartlyDeleted && error.message.replace('\\', "/").contains("tree/a"),
        "{error:?}"
    );
    assert!(after.contains_key("tree/a") && !after.contains_key("tree/deep"));
}

#[test]
fn a_file_that_appears_in_a_tree_is_never_deleted_unseen() {
    let (folder, state) = (planted(), tempfile::tempdir().unwrap());
    let late = folder.path().join("tree/deep/.git");
    let interfere = Box::new(move |number| if number == 0 { fs::write(&late, "theirs") } else { Ok(()) });
    let outcome = run(
        &call_in(folder.path(), state.path()),
        &("delete_path", json!({ "path": "tree", "recursive": true })),
        interfere,
    );
    assert_eq!(outcome.unwrap_err().reason(), Reason::ProtectedPath);
    assert!(["tree/a", "tree/deep/b", "tree/deep/.git"].iter().all(|name| look(folder.path()).contains_key(*name)));
}

#[test]
fn a_target_that_changes_after_it_was_prepared_is_left_alone() {
    let [folder, state] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (call, path, other) =
        (call_in(folder.path(), state.path()), folder.path().join("f"), folder.path().join("other"));
    let rewrite = || fs::write(&path, "theirs").unwrap();
    let replace = || fs::write(&other, "theirs").and_then(|()| fs::rename(&other, &path)).unwrap();
    for (interfere, old) in [(&rewrite as &dyn Fn(), Some(b"old")), (&replace, Some(b"old")), (&replace, None)] {
        fs::write(&path, "old").unwrap();
        let target = call.scope.resolve_for_change(b"f", Links::Follow).unwrap();
        let change = Change::rewrite(target, old.map(|old| Arc::new(old.into())), Arc::new(b"ours".into()));
        interfere();
        assert_eq!(super::commit(&call, change.into(), None).unwrap_err().reason(), Reason::ContentChanged);
        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
    }
}
