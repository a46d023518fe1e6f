use super::*;
use crate::document::{Change, Kind, State};

fn entry(id: u64, seq: u64, text: &str) -> Entry {
    Entry {
        id: EntryId(id),
        seq: Seq(seq),
        parent: None,
        at: 0,
        ended_at: None,
        kind: Kind::Text,
        text: text.into(),
    }
}

fn append(seq: u64, id: u64, offset: usize, text: &str) -> Patch {
    Patch {
        seq: Seq(seq),
        change: Change::Append { id: EntryId(id), offset, text: text.into(), ended_at: None },
    }
}

fn snapshot(seq: u64, from: u64, entries: Vec<Entry>) -> Snapshot {
    let (epoch, state) = ("e1".parse().unwrap(), State::default());
    Snapshot { epoch, seq: Seq(seq), state, fresh: true, from: EntryId(from), entries, removed: vec![] }
}

/// Holds entry 3 of three, at sequence number 10.
fn replica() -> Replica {
    let mut replica = Replica::default();
    assert_eq!(replica.watch(), None);
    replica.handle_snapshot(snapshot(10, 3, vec![entry(3, 10, "c")]));
    replica
}

fn texts(replica: &Replica) -> Vec<&str> {
    replica.document().unwrap().entries.values().map(|entry| entry.text.as_str()).collect()
}

#[test]
fn patches_that_overtake_the_snapshot_apply_once() {
    let mut replica = Replica::default();
    replica.watch();
    replica.handle_patch(append(2, 1, 1, "b"));
    replica.handle_patch(append(3, 1, 2, "c"));
    replica.handle_snapshot(snapshot(2, 0, vec![entry(1, 2, "ab")]));
    assert_eq!(texts(&replica), ["abc"]);
}

#[test]
fn a_late_page_undoes_neither_an_append_nor_a_removal() {
    let mut replica = replica();
    let query = replica.request_older(PAGE_ENTRIES).unwrap();
    replica.handle_patch(append(11, 1, 1, "!"));
    replica.handle_patch(Patch { seq: Seq(12), change: Change::Remove { id: EntryId(2) } });
    let entries = vec![entry(1, 1, "a"), entry(2, 2, "b")];
    replica.handle_page(query, Some(Page { seq: Seq(10), from: EntryId(0), before: EntryId(3), entries }));
    assert_eq!(texts(&replica), ["a!", "c"]);
    assert!(!replica.has_older());
}

#[test]
fn what_was_forgotten_comes_back_as_it_now_is() {
    let mut replica = Replica::default();
    replica.handle_snapshot(snapshot(10, 0, vec![entry(1, 1, "a"), entry(2, 2, "b"), entry(3, 10, "c")]));
    let removed = [1, 2].map(|id| Update::Changed(Applied::Removed(EntryId(id))));
    assert_eq!(replica.forget_before(EntryId(3)), removed);
    assert_eq!(replica.handle_patch(append(11, 1, 1, "!")), []);

    let query = replica.request_older(PAGE_ENTRIES).unwrap();
    assert_eq!(replica.forget_before(EntryId(4)), []);
    let entries = vec![entry(1, 11, "a!"), entry(2, 2, "b")];
    replica.handle_page(query, Some(Page { seq: Seq(11), from: EntryId(0), before: EntryId(3), entries }));
    assert_eq!(texts(&replica), ["a!", "b", "c"]);
}

#[test]
fn an_append_that_does_not_fit_refetches_its_entry_once() {
    let mut replica = replica();
    let query = PageQuery { before: EntryId(4), limit: 1 };
    assert_eq!(replica.handle_patch(append(11, 3, 2, "e")), [Update::Fetch(query)]);
    assert_eq!(replica.handle_patch(append(12, 3, 3, "f")), []);
    let entries = vec![entry(3, 11, "cde")];
    replica.handle_page(query, Some(Page { seq: Seq(11), from: EntryId(3), before: EntryId(4), entries }));
    assert_eq!(texts(&replica), ["cdef"]);
}

#[test]
fn a_damaged_copy_is_not_resumed() {
    let mut replica = replica();
    replica.handle_patch(append(11, 3, 2, "e"));
    assert_eq!(replica.watch(), None);
}

#[test]
fn a_gap_resumes_from_before_it() {
    let mut replica = replica();
    assert_eq!(replica.handle_patch(append(12, 3, 1, "x")), [Update::Resync]);
    assert_eq!(replica.watch().unwrap().seq, Seq(10));
}

#[test]
fn a_fresh_page_wins_even_with_lower_numbers() {
    let mut replica = replica();
    replica.watch();
    let updates = replica.handle_snapshot(snapshot(2, 0, vec![entry(1, 2, "restored")]));
    assert_eq!(texts(&replica), ["restored"]);
    assert!(updates.contains(&Update::Changed(Applied::Removed(EntryId(3)))));
}

#[test]
fn a_snapshot_that_over_20_000_patches_overtake_is_asked_for_again() {
    let mut replica = Replica::default();
    replica.watch();
    assert!((1..=20_000).all(|seq| replica.handle_patch(append(seq, 1, 0, "")).is_empty()));
    assert_eq!(replica.handle_patch(append(20_001, 1, 0, "")), [Update::Resync]);
}
