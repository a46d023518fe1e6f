//! `session.jsonl` was written by the real program. Fields that we skip are left out.

use std::fs;

use expect_test::expect;
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::agents::testing::show;

const SESSION: &str = include_str!("session.jsonl");

fn index(lines: &[&str]) -> Branches {
    let mut branches = Branches::default();
    (0..).zip(lines).for_each(|(at, line)| branches.handle_line(at, line));
    branches
}

fn read(lines: &[&str]) -> Vec<Event> {
    let (mut replay, mut out) =
        (Replay { messages: Messages::default(), has_prompt: false }, Output::default());
    for at in index(lines).live_lines() {
        replay.handle_line(lines[at as usize], &mut out);
    }
    out.events
}

#[test]
fn a_session_reads_as_its_live_branch() {
    let lines: Vec<_> = SESSION.lines().collect();
    expect![[r#"
        > Run two
        Thinking: Two steps.
        Reply: Looking.
        toolu_0_2: bash echo one
        toolu_0_3: edit a.txt
        toolu_0_2: Done "one\n"
        toolu_0_3: Done "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
        Reply: Both ran.
        > /skill:tidy the shed
        Reply: Tidied.
        > !echo mine; exit 3
        b8c897eb: bash echo mine; exit 3
        b8c897eb: Failed "mine\n"
        (The conversation above was compacted into a summary.)
        > Nap
        toolu_6_0: bash echo go; sleep 100
        toolu_6_0: Stopped "go\n\n\nCommand aborted"
        Stopped
        > Fail
        (400 {"error":{"message":"the moon","type":"invalid_request_error"},"type":"error"})
    "#]]
    .assert_eq(&show(read(&lines)));
    let about = index(&lines).about().unwrap();
    assert_eq!([about.folder, about.title], ["/project", "Named"]);
    assert_eq!(index(&lines[..5]).about().unwrap().title, "Run two");
    assert_eq!((index(&lines[..4]).about(), read(&lines[..4])), (None, Vec::new()));
}

#[test]
fn a_broken_line_costs_only_itself() {
    let whole: Vec<_> = SESSION.lines().collect();
    let broken: Vec<_> =
        whole.iter().map(|line| if line.contains("Tidied") { &line[..40] } else { line }).collect();
    assert_eq!(show(read(&broken)), show(read(&whole)).replace("Reply: Tidied.\n", ""));
}

#[test]
fn files_are_found_where_the_settings_or_the_environment_put_them() {
    let home = tempfile::tempdir().unwrap();
    let write = |path: &str, content: &str| {
        let path = home.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    };
    let (usual, named) = (write(".pi/agent/sessions/--a--/1.jsonl", ""), write("日本 [語]/2.jsonl", ""));
    write("moved/settings.json", "\u{feff}{\"sessionDir\": \"~/日本 [語]\"}\r\n");
    let found =
        |name, value| files(&Environment::of(&[("HOME", home.path().to_str().unwrap()), (name, value)]));
    assert_eq!(found("PI_CODING_AGENT_DIR", ""), [usual]);
    assert_eq!(found("PI_CODING_AGENT_DIR", "~/moved"), [named.as_path()]);
    assert_eq!(found("PI_CODING_AGENT_SESSION_DIR", "~/日本 [語]"), [named]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Default::default() })]

    #[test]
    fn lines_in_any_order_are_read_forwards_and_once(
        lines in prop::collection::vec(prop::sample::select(SESSION.lines().collect::<Vec<_>>()), 0..40),
    ) {
        prop_assert!(index(&lines).live_lines().is_sorted_by(|a, b| a < b));
    }
}
