use super::Mode::{Change, Read, Walk};
use super::*;

fn path(text: &str) -> AbsPath {
    AbsPath::parse(text.as_bytes()).unwrap()
}

fn claim(mode: Mode, paths: &[&str]) -> Claim {
    Claim::new(mode, paths.iter().map(|text| path(text)))
}

/// Returns the call's ticket, and whether it may start at once.
fn join(queue: &mut Queue<()>, mode: Mode, paths: &[&str]) -> (Ticket, bool) {
    let ticket = queue.arrive();
    (ticket, !queue.claim(ticket, claim(mode, paths), Some(())).is_empty())
}

fn tickets(ready: Ready<()>) -> Vec<Ticket> {
    ready.into_iter().map(|(ticket, ())| ticket).collect()
}

#[test]
fn a_call_waits_only_for_related_calls_that_it_conflicts_with() {
    for (first, second, waits) in [
        ((Change, "/d/keep"), (Change, "/d"), true),
        ((Change, "/d"), (Change, "/d/new"), true),
        ((Change, "/d"), (Read, "/D/f"), true),
        ((Read, "/d/f"), (Change, "/d"), true),
        ((Change, "/d/f"), (Walk, "/"), true),
        ((Change, "/d"), (Walk, "/d/e"), true),
        ((Walk, "/d"), (Change, "/d/f"), false),
        ((Read, "/f"), (Read, "/f"), false),
        ((Change, "/d"), (Change, "/d.txt"), false),
        ((Change, "/d/a"), (Change, "/d/ab"), false),
    ] {
        let mut queue = Queue::default();
        let (earlier, _) = join(&mut queue, first.0, &[first.1]);
        let (later, has_started) = join(&mut queue, second.0, &[second.1]);
        assert_eq!(has_started, !waits, "{first:?}, then {second:?}");
        assert_eq!(tickets(queue.finish(earlier)), if waits { vec![later] } else { vec![] });
    }
}

#[test]
fn a_call_whose_paths_are_not_known_yet_keeps_its_turn() {
    let mut queue = Queue::default();
    let patch = queue.arrive();
    let [(related, has_started), (unrelated, _)] = ["/f", "/g"].map(|file| join(&mut queue, Read, &[file]));
    assert!(!has_started);
    assert_eq!(tickets(queue.claim(patch, claim(Change, &["/f"]), Some(()))), [patch, unrelated]);
    assert_eq!(tickets(queue.finish(patch)), [related]);
}

#[test]
fn a_postponed_call_resumes_after_the_earlier_changes_in_its_folder() {
    let mut queue = Queue::default();
    let [first, _, second, _] = ["/d/a", "/e/a", "/d/b", "/d/c"].map(|file| join(&mut queue, Change, &[file]).0);
    let earlier = queue.earlier_changes_in(second, &path("/d"));
    assert_eq!(earlier, [first]);
    assert!(queue.postpone(second, earlier, ()).is_empty());
    assert_eq!(tickets(queue.finish(first)), [second]);
}

#[test]
fn random_calls_never_pass_an_earlier_conflicting_one_and_all_end() {
    const PATHS: [&str; 7] = ["/", "/a", "/a/a", "/a/b", "/a/b/c", "/ab", "/b"];
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    let is_related = |one: &&str, other: &&str| path(one).holds(&path(other)) || path(other).holds(&path(one));
    for _ in 0..2000 {
        let mut queue = Queue::default();
        let mut unfinished: BTreeMap<Ticket, (Mode, Vec<&str>)> = BTreeMap::new();
        let (mut running, mut left) = (Vec::new(), 12);
        while left > 0 || !running.is_empty() {
            let ready = if left > 0 && (running.is_empty() || below(3) > 0) {
                left -= 1;
                let mode = [Read, Change, Change, Walk][below(4)];
                let paths: Vec<&str> = (0..=below(2)).map(|_| PATHS[below(PATHS.len())]).collect();
                let ticket = queue.arrive();
                let ready = queue.claim(ticket, claim(mode, &paths), Some(()));
                // Some calls are aborted while they wait.
                if below(4) > 0 || queue.withdraw(ticket).is_none() {
                    unfinished.insert(ticket, (mode, paths));
                }
                ready
            } else {
                let ticket = running.swap_remove(below(running.len()));
                unfinished.remove(&ticket);
                queue.finish(ticket)
            };
            for ticket in tickets(ready) {
                let (mode, paths) = &unfinished[&ticket];
                for (earlier_mode, earlier_paths) in unfinished.range(..ticket).map(|(_, call)| call) {
                    let conflicts = *earlier_mode == Change || (*earlier_mode == Read && *mode == Change);
                    let overlaps = paths.iter().any(|one| earlier_paths.iter().any(|other| is_related(one, other)));
                    assert!(!(conflicts && overlaps), "{ticket:?} started too early in {unfinished:?}");
                }
                running.push(ticket);
            }
        }
        assert!(unfinished.is_empty() && queue.calls.is_empty() && queue.tails.is_empty());
    }
}
