//! Files as they are really found. `session::tests::terminal` has the stories of changes to them.

use std::{
    fs::File,
    io::{Seek, SeekFrom, Write},
};

use super::*;
use crate::{
    agents::{
        event::Event,
        records::toy::{self, header, line, turn},
    },
    process::MAX_LINE_LEN,
};

/// The texts that one round tells, step by step, and how it ends.
fn round(path: &Path) -> (Vec<Vec<String>>, Reach) {
    let (mut follower, mut steps) = (toy::shelf(path).follower(Held::default()), Vec::new());
    loop {
        let Reading { events, reach, .. } = follower.step(path);
        let text = |(_, event)| match event {
            Event::Prompted { text, .. } | Event::Block { text, .. } => Some(text),
            _ => None,
        };
        steps.push(events.into_iter().filter_map(text).collect());
        if !matches!(reach, Reach::Part(_)) {
            return (steps, reach);
        }
    }
}

fn check(path: &Path, texts: &[&str], skipped: u64) {
    let (steps, reach) = round(path);
    assert_eq!(steps.concat(), texts);
    assert!(matches!(reach, Reach::Whole { seen, .. } if seen.skipped == skipped), "{reach:?}");
}

#[test]
fn damage_costs_only_the_lines_that_have_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let whole = header("c") + &turn(1, "a\u{2028}語");
    let both = ["a\u{2028}語", "re a\u{2028}語"];
    let cases: [(Vec<u8>, &[&str], u64); 5] = [
        (format!("\u{feff}{}\r\n", whole.replace('\n', "\r\n")).into(), &both, 0),
        (whole.trim_end().into(), &both, 0),
        (format!("{whole}{{\"id\":3,\"x\":{{}}").into(), &both, 0),
        (format!("\0\0\0\n{{\"torn\n{whole}[1]\n").into(), &both, 3),
        (
            [header("c").as_bytes(), b"{\"id\":1,\"kind\":\"prompt\",\"text\":\"caf\xe9\"}\n"].concat(),
            &["caf\u{fffd}"],
            0,
        ),
    ];
    for (content, texts, skipped) in cases {
        std::fs::write(&file, content).unwrap();
        check(file.path(), texts, skipped);
    }
}

#[test]
fn an_enormous_line_is_skipped() {
    let path = tempfile::NamedTempFile::new().unwrap();
    let mut file = File::create(&path).unwrap();
    write!(file, "{}{}{{", header("c"), turn(1, "before")).unwrap();
    file.seek(SeekFrom::Current(MAX_LINE_LEN as i64)).unwrap();
    write!(file, "}}\n{}", turn(3, "after")).unwrap();
    check(path.path(), &["before", "re before", "after", "re after"], 1);
}

#[test]
fn no_step_holds_much_of_a_long_record() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let long = (2..100).map(|id| line(id, "reply", &"x".repeat(100 << 10)));
    let short = (100..2_000).map(|id| line(id, "reply", "x"));
    std::fs::write(&file, header("c") + &line(1, "prompt", "go") + &long.chain(short).collect::<String>())
        .unwrap();
    let steps = round(file.path()).0;
    assert_eq!(steps.concat().len(), 1_999);
    assert!(steps.iter().all(|texts| texts.len() <= 200 && texts.concat().len() < 1_200_000));
}

#[test]
fn a_record_may_have_a_million_lines() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, header("c")).unwrap();
    for (earlier_lines, is_read) in [(999_999, true), (1_000_000, false)] {
        let index = (toy::shelf(file.path()).records.index)(file.path());
        let mut indexed = Indexed { index, inode: 0, end: 0, seam: None, lines: earlier_lines, skipped: 0 };
        assert_eq!(indexed.extend(&mut RecordFile::open(file.path()).unwrap()).is_ok(), is_read);
    }
}

#[test]
fn what_is_no_record_is_explained() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("empty"), "").unwrap();
    for (name, why) in
        [("gone", "No such file"), ("", "not a plain file"), ("empty", "holds no conversation")]
    {
        let reach = round(&folder.path().join(name)).1;
        assert!(matches!(&reach, Reach::Failed(message) if message.contains(why)), "{reach:?}");
    }
}
