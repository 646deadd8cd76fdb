//! What the engine relies on a [`Store`] for.

use std::path::Path;

use stepwell::store::{Append, Blob, Claim, Query, RunInfo, Store};
use stepwell::{Name, Status, Timestamp};

use super::Storing;

/// Takes run `id` from `from` records to `records`, with those two numbers as the chunk.
fn append(id: &str, from: u8, records: u8) -> Append {
    let (mut run, count) = (RunInfo::new(id, "flow", Timestamp(5), [7; 32]), u64::from(records));
    (run.updated, run.records, run.entries, run.bytes) = (Timestamp(10 + count), count, count * 2, count << 33);
    run.labels.insert("tenant".into(), "é \"'".into());
    Append::new(run, from.into(), vec![from, records])
}

fn changed(mut append: Append, change: impl FnOnce(&mut Append)) -> Append {
    change(&mut append);
    append
}

fn with_snapshot(snapshot: &[u8], append: Append) -> Append {
    changed(append, |append| append.snapshot = Some(snapshot.into()))
}

fn with_status(status: Status, append: Append) -> Append {
    changed(append, |append| append.run.status = status)
}

fn released(status: Status, append: Append) -> Append {
    changed(with_status(status, append), |append| append.release = true)
}

fn make(store: &impl Store, appends: &[Append]) {
    assert_eq!(store.append(appends).unwrap(), vec![true; appends.len()]);
}

fn deaths(claim: Claim) -> u32 {
    let Claim::Claimed(run) = claim else { panic!("expected a claim, but got {claim:?}") };
    run.deaths
}

pub fn what_is_appended_is_read_back_by_a_later_host<S: Storing>(folder: &Path) {
    let mut last = with_snapshot(&[0, 255], append("a", 5, 6));
    last.run.wakes = Some(Timestamp(u64::MAX));
    make(&S::connect(folder), &[append("a", 0, 2), with_snapshot(&[1], append("a", 2, 5)), last.clone()]);
    let store = S::connect(folder);
    assert_eq!(store.run("a").unwrap(), Some(last.run));
    assert_eq!(store.chunks("a", 0, 9).unwrap(), [[0, 2], [2, 5], [5, 6]]);
    assert_eq!(store.chunks("a", 1, 1).unwrap(), [[2, 5]]);
    assert_eq!(store.snapshot("a").unwrap(), Some((6, vec![0, 255])));
}

pub fn what_was_never_stored_is_absent<S: Storing>(folder: &Path) {
    let store = S::connect(folder);
    make(&store, &[append("a", 0, 1)]);
    assert_eq!((store.run("A").unwrap(), store.claim("b").unwrap()), (None, Claim::Missing));
    assert_eq!((store.snapshot("a").unwrap(), store.blob(&[1; 32]).unwrap()), (None, None));
    assert!(store.chunks("b", 0, 9).unwrap().is_empty() && store.chunks("a", 1, 9).unwrap().is_empty());
}

pub fn an_append_with_no_records_keeps_no_chunk<S: Storing>(folder: &Path) {
    let store = S::connect(folder);
    make(&store, &[append("a", 0, 1), append("a", 1, 1), append("a", 1, 2)]);
    assert_eq!(store.chunks("a", 0, 9).unwrap(), [[0, 1], [1, 2]]);
}

pub fn a_refused_append_changes_nothing_and_spares_the_others<S: Storing>(folder: &Path) {
    let (owner, other) = (S::connect(folder), S::connect(folder));
    make(&owner, &[append("a", 0, 2)]);
    let appends = [append("a", 0, 1), append("a", 1, 3), append("b", 0, 1), append("a", 3, 4), append("c", 1, 2)];
    assert_eq!(owner.append(&appends).unwrap(), [false, false, true, false, false]);
    assert_eq!(other.append(&[append("a", 2, 3), append("a", 0, 3)]).unwrap(), [false, false]);
    assert_eq!(other.run("a").unwrap(), Some(append("a", 0, 2).run));
    assert_eq!(other.chunks("a", 0, 9).unwrap(), [[0, 2]]);
}

pub fn a_run_has_one_owner_until_that_gives_it_up<S: Storing>(folder: &Path) {
    let (first, second) = (S::connect(folder), S::connect(folder));
    make(&first, &[append("a", 0, 1)]);
    second.release("a").unwrap();
    assert_eq!((second.claim("a").unwrap(), deaths(first.claim("a").unwrap())), (Claim::Busy, 0));
    first.release("a").unwrap();
    assert_eq!(first.append(&[append("a", 1, 2)]).unwrap(), [false]);
    assert_eq!((deaths(second.claim("a").unwrap()), first.claim("a").unwrap()), (0, Claim::Busy));
    make(&second, &[released(Status::Waiting, append("a", 1, 2))]);
    assert_eq!(deaths(first.claim("a").unwrap()), 0);
}

pub fn of_hosts_that_race_only_one_creates_or_claims<S: Storing>(folder: &Path) {
    let ready = std::sync::Barrier::new(4);
    let race = || {
        let store = S::connect(folder);
        ready.wait();
        let created = store.append(&[released(Status::Waiting, append("a", 0, 1))]).unwrap() == [true];
        (created, store.claim("a").unwrap() != Claim::Busy, store)
    };
    let hosts = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(race)).map(|host| host.join().unwrap()));
    assert_eq!((hosts.iter().filter(|host| host.0).count(), hosts.iter().filter(|host| host.1).count()), (1, 1));
}

pub fn a_dead_owners_run_is_claimed_at_once_and_counts_a_death_if_it_was_running<S: Storing>(folder: &Path) {
    make(&S::connect(folder), &[append("a", 0, 1), with_status(Status::Waiting, append("b", 0, 1))]);
    for count in 1..=3 {
        let store = S::connect(folder);
        assert_eq!(["a", "a", "b"].map(|id| deaths(store.claim(id).unwrap())), [count, count, 0]);
    }
}

pub fn runs_are_listed_newest_first_by_workflow_status_and_page<S: Storing>(folder: &Path) {
    let (store, mut other) = (S::connect(folder), append("b", 0, 1));
    other.run.workflow = "other".into();
    make(&store, &[append("c", 0, 1), with_status(Status::Failed, append("a", 0, 1)), other, append("c", 1, 2)]);
    let ids = |query| store.runs(&query).unwrap().iter().map(|run| &*run.id).collect::<String>();
    assert_eq!(ids(Query::default()), "bac");
    assert_eq!(ids(Query::default().workflow("flow")), "ac");
    assert_eq!(ids(Query::default().status(Status::Running)), "bc");
    assert_eq!(ids(Query::default().before("b").most(1)), "a");
}

pub fn runs_are_found_by_the_start_of_their_id_taken_as_plain_text<S: Storing>(folder: &Path) {
    let store = S::connect(folder);
    make(&store, &["a:2", "a", "A:1", "a:3", "ab:1", "a_:1", "b:a:", "a:"].map(|id| append(id, 0, 1)));
    make(&store, &[with_status(Status::Failed, append("a:1", 0, 1))]);
    let ids = |prefix: &str, query: Query| {
        let runs = store.runs(&query.prefix(prefix)).unwrap();
        runs.iter().map(|run| &*run.id).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(["a:", "a_", "%", "c"].map(|prefix| ids(prefix, Query::default())), ["a:1 a: a:3 a:2", "a_:1", "", ""]);
    assert_eq!(ids("a:", Query::default().most(1)), "a:1");
    assert_eq!(ids("a:", Query::default().before("ab:1")), "a:3 a:2");
    assert_eq!(ids("a:", Query::default().status(Status::Failed)), "a:1");
    assert_eq!(ids("a:", Query::default().workflow("other")), "");
}

pub fn only_ended_runs_with_no_owner_are_deleted<S: Storing>(folder: &Path) {
    let store = S::connect(folder);
    let statuses = [Status::Running, Status::Waiting, Status::Completed, Status::Failed, Status::Cancelled];
    let snapped = |id: &str| with_snapshot(&[1], append(id, 0, 1));
    make(&store, &statuses.map(|status| released(status, snapped(&status.to_string()))));
    make(&store, &[with_status(Status::Failed, append("owned", 0, 1))]);
    let ids = ["running", "waiting", "owned", "unknown", "completed", "failed", "cancelled"].map(Name::from);
    assert_eq!(store.delete(&ids).unwrap(), ids[4..]);
    assert_eq!(store.runs(&Query::default()).unwrap().len(), 3);
    make(&store, &[append("failed", 0, 2)]);
    assert_eq!((store.chunks("failed", 0, 9).unwrap(), store.snapshot("failed").unwrap()), (vec![vec![0, 2]], None));
}

pub fn a_blob_lasts_as_long_as_a_run_that_refers_to_it<S: Storing>(folder: &Path) {
    // The SHA-256 of "abc".
    let hex = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let digest = std::array::from_fn(|at| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap());
    let (store, blob) = (S::connect(folder), Blob { digest, bytes: b"abc"[..].into() });
    for id in ["a", "b"] {
        let ended = released(Status::Completed, append(id, 0, 1));
        make(&store, &[changed(ended, |append| append.blobs = vec![blob.clone(); 2])]);
    }
    for (id, left) in [("a", Some(b"abc".to_vec())), ("b", None)] {
        store.delete(&[id.into()]).unwrap();
        assert_eq!(store.blob(&digest).unwrap(), left);
    }
}

pub fn a_message_reaches_the_owner_until_it_is_replied_to<S: Storing>(folder: &Path) {
    let (owner, sender) = (S::connect(folder), S::connect(folder));
    make(&owner, &[append("a", 0, 1)]);
    let number = sender.post("a", b"hello").unwrap();
    let reply = |from| changed(append("a", from, from), |append| append.replies = vec![(number, b"done".into())]);
    assert_eq!(owner.append(&[reply(9)]).unwrap(), [false]);
    for _ in 0..2 {
        assert_eq!(owner.news().unwrap().messages, [(number, "a".into(), b"hello".into())]);
    }
    assert!(sender.news().unwrap().messages.is_empty() && !sender.is_replied(number).unwrap());
    make(&owner, &[reply(1)]);
    assert!(owner.news().unwrap().messages.is_empty() && sender.is_replied(number).unwrap());
    assert_eq!([(); 2].map(|()| sender.withdraw(number).unwrap()), [Some(b"done".into()), None]);
}

pub fn a_message_that_is_withdrawn_or_whose_sender_died_is_not_delivered<S: Storing>(folder: &Path) {
    let (owner, sender) = (S::connect(folder), S::connect(folder));
    make(&owner, &[append("a", 0, 1)]);
    let first = sender.post("a", b"withdrawn").unwrap();
    assert_eq!(sender.withdraw(first).unwrap(), None);
    assert_ne!(S::connect(folder).post("a", b"orphaned").unwrap(), first, "a late reply must not find another message");
    assert_eq!(owner.news().unwrap().messages, []);
}

pub fn another_hosts_append_is_news_even_between_ones_own<S: Storing>(folder: &Path) {
    let (store, other) = (S::connect(folder), S::connect(folder));
    for from in 0..3 {
        make(&store, &[append("own", 2 * from, 2 * from + 1)]);
        make(&other, &[append("a", from, from + 1)]);
        make(&store, &[append("own", 2 * from + 1, 2 * from + 2)]);
        assert!(store.news().unwrap().changed.contains(&append("a", from, from + 1).run));
    }
}
