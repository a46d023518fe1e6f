use pleat_protocol::{
    command::Action,
    context::map::Logged,
    document::AgentLabel,
    id::{CommandId, EntryId},
    keys::Bytes,
    message::Cursor,
    replica::PAGE_ENTRIES,
};

use super::*;
use crate::session::Session;

fn id() -> SessionId {
    "one".parse().unwrap()
}

fn create(store: &mut Store) {
    let mut session = Session::create(0, id(), AgentLabel::default(), Default::default(), "/project".into());
    session.handle_creation(0, CommandId::random(), true, None).unwrap();
    store.commit(&session.poll_step(0).unwrap().commit).unwrap();
}

/// Each adds two entries: a prompt, and the end of its turn.
fn add_turns(store: &mut Store, count: usize) {
    for _ in 0..count {
        let mut session = Session::restore(0, id(), Default::default(), store.load(&id()).unwrap());
        session.handle_command(0, CommandId::random(), Action::prompt("hello"), Default::default());
        session.handle_shutdown(0);
        store.commit(&session.poll_step(0).unwrap().commit).unwrap();
    }
}

fn cursor(store: &Store) -> Cursor {
    let snapshot = store.snapshot(&id(), None).unwrap();
    Cursor { epoch: snapshot.epoch, seq: snapshot.seq, from: snapshot.from }
}

/// Whether the viewer is given a fresh page, and how many entries.
fn catch_up(store: &Store, cursor: &Cursor) -> (bool, usize) {
    let snapshot = store.snapshot(&id(), Some(cursor)).unwrap();
    (snapshot.fresh, snapshot.entries.len())
}

#[test]
fn a_viewer_gets_what_it_missed_across_a_restart_or_a_page_if_that_is_less() {
    let mut store = Store::in_memory().unwrap();
    create(&mut store);
    add_turns(&mut store, 3);
    let held = cursor(&store);
    let mut store = store.reopen().unwrap();
    add_turns(&mut store, 1);
    assert_eq!(catch_up(&store, &held), (false, 2));
    add_turns(&mut store, PAGE_ENTRIES);
    assert_eq!(catch_up(&store, &held), (true, PAGE_ENTRIES));
}

#[test]
fn a_restored_backup_forces_a_fresh_page_even_once_it_has_caught_up_in_numbers() {
    let folder = tempfile::tempdir().unwrap();
    let backup = folder.path().join("日本 語.db");
    let mut store = Store::in_memory().unwrap();
    create(&mut store);
    add_turns(&mut store, 1);
    store.db.execute("VACUUM INTO ?1", [backup.to_str().unwrap()]).unwrap();
    add_turns(&mut store, 1);
    let from_a_lost_future = cursor(&store);

    let mut restored = Store::open(&backup).unwrap();
    assert_eq!(catch_up(&restored, &from_a_lost_future), (true, 2));
    add_turns(&mut restored, 2);
    assert_eq!(catch_up(&restored, &from_a_lost_future), (true, 6));
}

#[test]
fn any_number_from_a_peer_is_safe() {
    let mut store = Store::in_memory().unwrap();
    create(&mut store);
    add_turns(&mut store, 1);
    let wild = Cursor { seq: pleat_protocol::id::Seq(u64::MAX), from: EntryId(u64::MAX), ..cursor(&store) };
    assert_eq!(catch_up(&store, &wild), (true, 2));
    assert_eq!(store.entry(&id(), EntryId(u64::MAX)).unwrap(), None);
    let blob = store.blob_part(&id(), pleat_protocol::id::BlobId(u64::MAX), usize::MAX);
    assert!(matches!(blob, Err(StoreError::NoSuchBlob)));
}

#[test]
fn a_database_from_a_newer_version_is_refused() {
    let store = Store::in_memory().unwrap();
    store.db.pragma_update(None, "user_version", MIGRATIONS.len() + 1).unwrap();
    assert!(matches!(store.reopen(), Err(StoreError::TooNew)));
}

#[test]
fn pairing_again_keeps_the_device() {
    let (mut store, key) = (Store::in_memory().unwrap(), Bytes([1; 32]));
    let first = store.pair_device(0, &key, "Laptop", true).unwrap();
    assert_eq!(store.pair_device(1, &key, "Laptop", false).unwrap(), first);
    assert_eq!(store.device(&Bytes([2; 32])).unwrap(), None);
}

#[test]
fn once_damage_is_found_nothing_more_is_written_and_the_rest_can_be_read() {
    use std::os::unix::fs::FileExt;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pleat.db");
    let mut store = Store::open(&path).unwrap();
    create(&mut store);
    add_turns(&mut store, 1);
    let root = "SELECT rootpage FROM sqlite_schema WHERE name = 'devices'";
    let page: u64 = store.db.query_one(root, [], |row| row.get(0)).unwrap();
    drop(store);
    std::fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .write_all_at(&[0xAA; 4096], (page - 1) * 4096)
        .unwrap();

    assert!(matches!(Reader::open(&path).unwrap().check(), Err(StoreError::Damaged)));
    let mut store = Store::open(&path).unwrap();
    let pair = |store: &mut Store| store.pair_device(0, &Bytes([1; 32]), "Laptop", true);
    assert!(matches!(store.guarded(pair), Err(StoreError::Damaged)));
    assert!(matches!(store.guarded(|store| store.delete(&id())), Err(StoreError::Damaged)));
    assert_eq!(store.snapshot(&id(), None).unwrap().entries.len(), 2);
}

#[test]
fn an_emptied_database_does_not_take_its_last_commits_with_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pleat.db");
    std::fs::write(&path, "").unwrap();
    std::fs::write(write_ahead_log(&path), "commits").unwrap();
    assert!(matches!(Store::open(&path), Err(StoreError::Damaged)));
    assert_eq!(std::fs::read(write_ahead_log(&path)).unwrap(), b"commits");
}

#[test]
fn a_contexts_log_keeps_its_last_thousand_lines() {
    let mut store = Store::in_memory().unwrap();
    create(&mut store);
    let line = |n: u64| (n, Logged { at: n, actor: None, who: String::new(), what: String::new() });
    for (numbers, oldest) in [(1..=1_000, 1), (1_001..=1_001, 2)] {
        let commit = ContextCommit {
            state: String::new(),
            preamble: None,
            kept: 0,
            messages: Vec::new(),
            lines: numbers.map(line).collect(),
            is_synced: false,
        };
        store.commit_context(&id(), &commit).unwrap();
        let log = store.context_log(&id()).unwrap();
        assert_eq!((log.len(), log[999].at), (1_000, oldest));
    }
}
