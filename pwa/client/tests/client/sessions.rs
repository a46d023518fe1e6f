//! Watching sessions and their list.

use pleat_client::Event;
use pleat_protocol::{
    command::FailureCode,
    document::{Change, Entry, Kind, Patch, Status, Summary},
    id::{BlobId, EntryId, Seq},
    message::{Page, Reply, Request, Snapshot, ToClient, ToDaemon},
};

use crate::rig::{Rig, session_id};

fn entry(id: u64, text: &str) -> Entry {
    let text = text.into();
    Entry { id: EntryId(id), seq: Seq(id), parent: None, at: 0, ended_at: None, kind: Kind::Text, text }
}

fn append(seq: u64, offset: usize, text: &str) -> ToClient {
    let change = Change::Append { id: EntryId(5), offset, text: text.into(), ended_at: None };
    ToClient::Patches { session: session_id(), patches: vec![Patch { seq: Seq(seq), change }] }
}

fn watching() -> Rig {
    let mut rig = Rig::connected();
    rig.machine().watch(session_id());
    let (id, _) = rig.only_request();
    let snapshot = Snapshot {
        epoch: "e1".parse().unwrap(),
        seq: Seq(5),
        state: Default::default(),
        fresh: true,
        from: EntryId(5),
        entries: vec![entry(5, "Hel")],
        removed: Vec::new(),
    };
    rig.reply(id, Reply::Snapshot(Box::new(snapshot)));
    rig
}

fn texts(rig: &mut Rig) -> Vec<String> {
    let document = rig.machine().session(&session_id()).unwrap().document().unwrap();
    document.entries.values().map(|entry| entry.text.clone()).collect()
}

fn resumed_from(rig: &mut Rig) -> Seq {
    match rig.only_request() {
        (_, Request::Watch { since: Some(cursor), .. }) => cursor.seq,
        other => panic!("expected a resumed watch, and heard {other:?}"),
    }
}

#[test]
fn a_reconnect_or_a_gap_resumes_from_the_last_patch() {
    let mut rig = watching();
    rig.say(&append(6, 3, "lo"));
    rig.say(&append(8, 6, "world"));
    assert_eq!(resumed_from(&mut rig), Seq(6));
    rig.reconnect();
    assert_eq!(resumed_from(&mut rig), Seq(6));
    assert_eq!(texts(&mut rig), ["Hello"]);
}

#[test]
fn an_older_page_is_asked_for_once() {
    let mut rig = watching();
    rig.machine().load_older(&session_id(), pleat_protocol::replica::PAGE_ENTRIES);
    rig.machine().load_older(&session_id(), pleat_protocol::replica::PAGE_ENTRIES);
    let (id, _) = rig.only_request();
    let page = Page { seq: Seq(5), from: EntryId(0), before: EntryId(5), entries: vec![entry(2, "Hi")] };
    rig.reply(id, Reply::Page(page));
    assert_eq!(texts(&mut rig), ["Hi", "Hel"]);
    rig.machine().load_older(&session_id(), pleat_protocol::replica::PAGE_ENTRIES);
    assert_eq!(rig.heard(), []);
}

#[test]
fn an_unknown_session_says_so() {
    let mut rig = Rig::connected();
    rig.machine().watch(session_id());
    let (id, _) = rig.only_request();
    let failure = FailureCode::NotFound.because("No such session.");
    rig.reply(id, Reply::Failed(failure.clone()));
    assert_eq!(rig.machine().session(&session_id()).unwrap().failure(), Some(&failure));
}

#[test]
fn a_blob_goes_on_where_the_link_broke() {
    let mut rig = Rig::connected();
    rig.machine().watch(session_id());
    rig.heard();
    rig.machine().fetch_blob(&session_id(), BlobId(1));
    let (id, _) = rig.only_request();
    rig.reply(id, Reply::Blob { offset: 0, size: 6, text: "abc".into() });
    rig.reconnect();
    let Some(ToDaemon::Request { id, request }) = rig.heard().pop() else { panic!("the blob was forgotten") };
    assert_eq!(request, Request::Blob { session: session_id(), blob: BlobId(1), offset: 3 });
    rig.reply(id, Reply::Blob { offset: 3, size: 6, text: "def".into() });
    let whole = Event::Blob { session: session_id(), blob: BlobId(1), text: Ok("abcdef".into()) };
    assert_eq!(rig.events.last(), Some(&whole));
}

#[test]
fn a_blob_that_makes_no_progress_or_is_too_large_fails() {
    for (size, text) in [(6, ""), (2, "abc"), (usize::MAX, "abc")] {
        let mut rig = watching();
        rig.machine().fetch_blob(&session_id(), BlobId(1));
        let (id, _) = rig.only_request();
        rig.reply(id, Reply::Blob { offset: 0, size, text: text.into() });
        assert!(matches!(rig.events.last(), Some(Event::Blob { text: Err(_), .. })));
        assert_eq!(rig.heard(), []);
    }
}

#[test]
fn a_summary_or_a_deletion_that_overtakes_the_list_is_not_undone_by_it() {
    let summary = |id: &str, seq, title: &str| Summary {
        todos: (0, 0),
        current_todo: None,
        id: id.parse().unwrap(),
        seq: Seq(seq),
        title: title.into(),
        agent: Default::default(),
        folder: "/".into(),
        status: Status::Idle,
        activity: String::new(),
        usage: Default::default(),
        updated_at: seq,
        turn: None,
        ask: None,
        tasks: 0,
        last_end: EntryId(0),
        archived: false,
        worktree: None,
        model: None,
    };
    let mut rig = Rig::connected();
    rig.machine().watch_list();
    let (id, _) = rig.only_request();
    rig.say(&ToClient::Summary { summary: summary("b", 9, "new").into() });
    rig.say(&ToClient::Deleted { session: "c".parse().unwrap() });
    rig.reply(
        id,
        Reply::Sessions {
            sessions: vec![summary("c", 7, "deleted"), summary("a", 5, "other"), summary("b", 3, "old")],
        },
    );
    let titles: Vec<_> = rig.machine().summaries().unwrap().iter().map(|row| row.title.clone()).collect();
    assert_eq!(titles, ["new", "other"]);
}
