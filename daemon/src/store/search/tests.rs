use pleat_protocol::{
    document::{Change, Format, Patch, Tool, ToolClass, ToolStatus},
    id::{BlobId, CommandId, Seq, SessionId},
};

use super::*;
use crate::{
    session::{Commit, CopyOf, Session},
    store::{Store, session_n},
};

fn creation(id: &str) -> Commit {
    let mut session =
        Session::create(0, id.parse().unwrap(), Default::default(), Default::default(), "/p".into());
    session.handle_creation(0, CommandId::random(), true, None).unwrap();
    session.poll_step(0).unwrap().commit
}

fn put(n: u64, kind: Kind, text: &str) -> Patch {
    let (id, seq) = (EntryId(n), Seq(n));
    let entry = Entry { id, seq, parent: None, at: n, ended_at: Some(n), kind, text: text.into() };
    Patch { seq, change: Change::Put { entry: entry.into() } }
}

fn add_session(store: &mut Store, id: &str, texts: &[impl AsRef<str>]) {
    let patches = (1..).zip(texts).map(|(n, text)| put(n, Kind::Text, text.as_ref())).collect();
    store.commit(&Commit { patches, ..creation(id) }).unwrap();
}

fn matches(store: &Store, query: &str) -> Vec<String> {
    let hits = find(&store.db, query, None).unwrap().hits;
    hits.iter().map(|hit| format!("{}[{}]{}", hit.before, hit.matched, hit.after)).collect()
}

#[test]
fn parts_of_words_short_cjk_words_and_operators_are_all_just_text() {
    let mut store = Store::in_memory().unwrap();
    let texts = [
        "Call parseFrameHeader()\r\n\r\nİ ÜBER",
        "東京都の天気",
        "say \"a OR b\" 100% NEAR(x*) -y",
        "nul\0byte",
        "ΟΔΟΣ",
    ];
    add_session(&mut store, "one", &texts);
    for (query, expected) in [
        ("ameHEAD", "Call parseFr[ameHead]er() İ ÜBER"),
        ("über  call", "Call parseFrameHeader() İ [ÜBER]"),
        ("οδος", "[ΟΔΟΣ]"),
        ("京都", "東[京都]の天気"),
        ("天", "東京都の[天]気"),
        ("a OR b", "say \"[a OR b]\" 100% NEAR(x*) -y"),
        ("\"a", "say [\"a] OR b\" 100% NEAR(x*) -y"),
        ("%", "say \"a OR b\" 100[%] NEAR(x*) -y"),
        ("near(x*", "say \"a OR b\" 100% [NEAR(x*]) -y"),
        ("\0byte", "nul [byte]"),
    ] {
        assert_eq!(matches(&store, query), [expected], "{query}");
    }
    for query in ["", " ", "京天", "parse*Header", "call 天気", "text:call"] {
        assert_eq!(matches(&store, query), [""; 0], "{query}");
    }
}

#[test]
fn it_finds_what_reading_every_entry_would() {
    const PIECES: &[&str] = &["a", "B", "ab", " ", "\n", "\"", "*", "語", "日", "é", "É", "_", "-", "\t"];
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text =
            |most| (0..random.usize(1..most)).map(|_| *random.choice(PIECES).unwrap()).collect::<String>();
        let (texts, mut store) = ((0..40).map(|_| text(30)).collect::<Vec<_>>(), Store::in_memory().unwrap());
        add_session(&mut store, "one", &texts);
        for query in (0..30).map(|_| text(5)).filter(|query| query.split_whitespace().count() == 1) {
            let holds = |text: &String| text.to_lowercase().contains(&query.trim().to_lowercase());
            let expected: Vec<_> = (1..41).rev().filter(|n| holds(&texts[*n as usize - 1])).collect();
            let hits = find(&store.db, &query, Some(1)).unwrap().hits;
            assert_eq!(hits.iter().map(|hit| hit.entry.0).collect::<Vec<_>>(), expected, "{seed}: {query:?}");
        }
    }
}

/// It has one call, which printed `whole`.
fn store_with_output(whole: String) -> Store {
    let mut store = Store::in_memory().unwrap();
    let output =
        Content { format: Format::Plain, preview: "line".into(), size: whole.len(), blob: Some(BlobId(1)) };
    let tool = Tool {
        name: "Run".into(),
        class: ToolClass::Run,
        summary: "make".into(),
        status: ToolStatus::Done,
        input: None,
        output: Some(output),
        images: Vec::new(),
        progress: None,
    };
    let (patches, blobs) = (vec![put(1, Kind::Tool(tool), "")], vec![(BlobId(1), whole)]);
    store.commit(&Commit { patches, blobs, ..creation("one") }).unwrap();
    store
}

#[test]
fn output_is_found_beyond_its_preview_and_through_its_colours() {
    let store = store_with_output(format!("{}\x1b[31mdeep\x1b[0m_down", "line\n".repeat(2_000)));
    assert!(matches(&store, "deep_down")[0].ends_with("line [deep_down]"));
}

#[test]
fn only_the_first_64_kibibytes_of_output_are_searched() {
    let hits = |len: usize| matches(&store_with_output("x".repeat(len - 6) + "needle"), "needle").len();
    assert_eq!([64 << 10, (64 << 10) + 1].map(hits), [1, 0]);
}

#[test]
fn words_after_the_sixteenth_are_ignored() {
    let words = |before: usize| Words::of(&("here ".repeat(before) + "absent")).unwrap();
    assert_eq!([15, 16].map(|before| words(before).locate("here").is_some()), [false, true]);
}

#[test]
fn it_says_that_there_are_more_only_past_its_limits() {
    for (sessions, each, within, shown, has_more) in [
        (20, 3, None, 60, false),
        (21, 1, None, 20, true),
        (1, 4, None, 3, true),
        (1, 100, Some(1), 100, false),
        (1, 101, Some(1), 100, true),
    ] {
        let mut store = Store::in_memory().unwrap();
        for n in 0..sessions {
            add_session(&mut store, &format!("s{n}"), &vec!["needle"; each]);
        }
        let Found { hits, note } = find(&store.db, "needle", within).unwrap();
        assert_eq!((hits.len(), note.contains("matches")), (shown, has_more), "{sessions} of {each}");
    }
}

#[test]
fn one_busy_session_does_not_crowd_out_the_others_and_what_is_left_out_is_said() {
    let mut store = Store::in_memory().unwrap();
    add_session(&mut store, "quiet", &["needle"]);
    add_session(&mut store, "busy", &["needle"; 150]);
    add_session(&mut store, "vast", &vec!["needle"; MAX_PASSED_OVER + 200]);
    let all = find(&store.db, "needle", None).unwrap();
    assert_eq!(
        all.hits.iter().map(|hit| hit.session.as_str()).collect::<Vec<_>>(),
        ["vast", "vast", "vast", "busy", "busy", "busy", "quiet"]
    );
    assert!(all.note.contains("more matches"));
    let within =
        |id: &str| find(&store.db, "needle", session_n(&store.db, &id.parse().unwrap()).ok()).unwrap();
    assert_eq!((within("busy").hits.len(), within("quiet").hits.len()), (MAX_HITS_IN_ONE_SESSION, 1));
    assert!(within("busy").note.contains("earlier") && within("quiet").note.is_empty());
}

#[test]
fn a_deleted_session_leaves_neither_rows_nor_room_nor_words_behind() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pleat.db");
    let mut store = Store::open(&path).unwrap();
    add_session(&mut store, "kept", &["a needle to keep"]);
    store.checkpoint().unwrap();
    let small = path.metadata().unwrap().len();
    let texts: Vec<_> = (0..2_000).map(|n| format!("needle {n} {}", "confidential ".repeat(20))).collect();
    add_session(&mut store, "gone", &texts);
    let gone: SessionId = "gone".parse().unwrap();

    store.delete(&gone).unwrap();
    while store.do_chore().unwrap() {}
    assert_eq!(matches(&store, "needle"), ["a [needle] to keep"]);
    assert_eq!(store.db.query_one("SELECT count(*) FROM search", [], |row| row.get(0)), Ok(1));
    let file = std::fs::read(&path).unwrap();
    assert!(file.len() as u64 <= small + 16_384, "{} from {small}", file.len());
    assert_eq!(memchr::memmem::find(&file, b"confidential"), None);
}

#[test]
fn a_small_session_among_large_ones_leaves_the_index_too() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pleat.db");
    let mut store = Store::open(&path).unwrap();
    let texts: Vec<_> = (0..3_000).map(|n| format!("needle {n} {}", n * 7_919)).collect();
    add_session(&mut store, "kept", &texts);
    add_session(&mut store, "gone", &["ξжա"]);
    store.db.execute("INSERT INTO search (search) VALUES ('optimize')", []).unwrap();
    let holds_it = |store: &Store| {
        let mut blocks = store.db.prepare("SELECT 1 FROM search_data WHERE instr(block, ?1)").unwrap();
        blocks.exists(["ξжա".as_bytes()]).unwrap()
    };
    assert!(holds_it(&store));

    store.delete(&"gone".parse().unwrap()).unwrap();
    let mut store = store.reopen().unwrap();
    while store.do_chore().unwrap() {}
    assert!(!holds_it(&store));
    assert_eq!(memchr::memmem::find(&std::fs::read(&path).unwrap(), "ξжա".as_bytes()), None);
    assert_eq!(matches(&store, "23749081"), ["needle 2999 [23749081]"]);
}

#[test]
fn a_fork_is_indexed_in_steps_that_outlast_a_restart() {
    let mut store = Store::in_memory().unwrap();
    add_session(&mut store, "source", &(1..=2_000).map(|n| format!("line {n}.")).collect::<Vec<_>>());
    let copy_of = CopyOf { session: "source".parse().unwrap(), end: EntryId(2_001), last_blob: BlobId(0) };
    store.commit(&Commit { copy_of: Some(copy_of), ..creation("fork") }).unwrap();
    assert!(store.do_chore().unwrap());
    assert_eq!(matches(&store, "2000.").len(), 1);

    let mut store = store.reopen().unwrap();
    while store.do_chore().unwrap() {}
    assert_eq!(matches(&store, "2000.").len(), 2);
}
