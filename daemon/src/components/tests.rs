//! Every tool against its own shapes, and then the rules that are particular to some.

use std::os::unix::fs::symlink;

use pleat_protocol::component::{
    TOOLS,
    props::Operation,
    shape::{Excess, Prop, Shape},
};
use serde_json::json;

use super::*;
use crate::workspace::tests::{Project, SOURCE};

impl Project {
    async fn call(&self, tool: &str, arguments: Value) -> Result<Drawing, String> {
        prepare(&self.workspace(), tool, &arguments.to_string()).await
    }

    async fn error(&self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).await.err().expect("it was accepted")
    }
}

/// The examples that errors show, with what a shape cannot know.
fn smallest(tool: &Tool) -> Value {
    let mut call = schema::example(&Shape::Record(tool.props));
    match tool.name {
        "render_question" => call["options"][1]["label"] = "Other".into(),
        "render_diff" => call["items"][0]["new"] = "a".into(),
        "render_code" => call["text"] = "a".into(),
        "render_image" => call["path"] = "shot".into(),
        _ => {}
    }
    call
}

/// The place of each capped prop, with its shape.
fn capped(place: &str, shape: &Shape, found: &mut Vec<(String, Shape)>) {
    match shape {
        Shape::Text(_) => found.push((place.into(), *shape)),
        Shape::List(list) => {
            found.push((place.into(), *shape));
            capped(&format!("{place}/0"), list.of, found);
        }
        Shape::Record(props) => {
            props.iter().for_each(|prop| capped(&format!("{place}/{}", prop.name), &prop.shape, found))
        }
        _ => {}
    }
}

/// The least that is valid, with `value` at `place`.
fn with(shape: &Shape, place: &str, value: Value) -> Value {
    let Some(place) = place.strip_prefix('/') else { return value };
    let (step, rest) = place.split_at(place.find('/').unwrap_or(place.len()));
    let mut whole = schema::example(shape);
    match shape {
        Shape::List(list) => whole[0] = with(list.of, rest, value),
        Shape::Record(props) => {
            whole[step] = with(&props.iter().find(|prop| prop.name == step).unwrap().shape, rest, value)
        }
        _ => unreachable!(),
    }
    whole
}

#[tokio::test]
async fn the_smallest_call_is_drawn_and_each_required_prop_is_asked_for_by_name() {
    let project = Project::new();
    for tool in TOOLS {
        let drawing = project
            .call(tool.name, smallest(tool))
            .await
            .unwrap_or_else(|why| panic!("{}: {why}", tool.name));
        assert!(!drawing.text.is_empty() && drawing.remarks.is_empty(), "{}", tool.name);
        assert!(Props::read(tool.name, &drawing.props).is_some());
        for Prop { name, .. } in tool.props.iter().filter(|prop| prop.is_required) {
            let mut call = smallest(tool);
            call[name] = Value::Null;
            assert!(
                project.error(tool.name, call).await.starts_with(&format!("{name} is required, such as "))
            );
        }
    }
}

#[test]
fn every_cap_is_kept_whole_and_one_more_is_cut_or_refused() {
    for tool in TOOLS {
        let mut places = Vec::new();
        tool.all_props().for_each(|prop| capped(&format!("/{}", prop.name), &prop.shape, &mut places));
        for (place, shape) in places {
            let fit = |more: usize| {
                let (value, excess) = match shape {
                    Shape::Text(text) => {
                        (json!(if text.is_bulk { "a" } else { "語" }.repeat(text.most + more)), text.excess)
                    }
                    Shape::List(list) => {
                        (json!(vec![schema::example(list.of); list.most + more]), list.excess)
                    }
                    _ => unreachable!(),
                };
                let prop = tool.all_props().find(|prop| place.split('/').nth(1) == Some(prop.name)).unwrap();
                let (mut call, mut remarks) = (smallest(tool), Remarks::default());
                call[prop.name] = with(&prop.shape, &place[prop.name.len() + 1..], value.clone());
                let kept =
                    conform::call(tool, call, &mut remarks).map(|kept| kept.pointer(&place) == Some(&value));
                (kept, remarks.left_out(), excess)
            };
            assert!(matches!(fit(0), (Ok(true), said, _) if said.is_empty()), "{} {place}", tool.name);
            let is_right = match fit(1) {
                (Ok(false), said, Excess::Cut) => said.starts_with("Left out"),
                (Err(why), _, Excess::Refused) => why.starts_with(place.split('/').nth(1).unwrap()),
                (kept, _, excess) => kept == Ok(true) && excess == Excess::Thinned,
            };
            assert!(is_right, "{} {place}", tool.name);
        }
    }
}

#[tokio::test]
async fn what_has_one_reading_is_repaired_and_said() {
    let call = json!({"type": "BAR", "points": r#"{"x": 2026, "y": "12.5", "series": null}"#, "colour": "red", "stacked": "true"});
    let drawing = Project::new().call("render_chart", call).await.unwrap();
    assert_eq!(
        drawing.props,
        r#"{"buttons":[],"type":"bar","points":[{"x":"2026","y":12.5}],"stacked":true}"#
    );
    assert_eq!(drawing.remarks, "Repaired the type of points, stacked, type, x. Ignored colour.");
}

#[tokio::test]
async fn a_rejection_names_the_field_and_what_would_do() {
    let chart = |kind: &str, points: Value| ("render_chart", json!({"type": kind, "points": points}));
    let card = |more: &str, value: Value| ("render_card", json!({"text": "a", more: value}));
    let edges: String = (0..301).map(|n| format!("a{n} --> b\n")).collect();
    let cases = [
        (chart("bar", json!([{"x": "a", "y": "fast"}])), "points[0].y must be a number, such as 12.5."),
        (chart("donut", json!([])), "type must be one of: line, area, bar, pie, scatter."),
        (chart("line", json!([{"x": "1", "y": 1}, {"x": "1.0", "y": 2}])), "points[1].x is repeated"),
        (chart("scatter", json!([{"x": "a", "y": 1}])), "points[0].x must be a number"),
        (chart("pie", json!([{"x": "a", "y": -1}])), "points[0].y must not be negative"),
        (chart("pie", json!([{"x": "a", "y": 0}])), "points must add up"),
        (chart("bar", (0..9).map(|n| json!({"x": "a", "y": 1, "series": n})).collect()), "points[8].series"),
        (("render_table", json!({"headers": ["a"], "rows": [["1", "2"]]})), "rows[0] has 2 cells"),
        (
            ("render_links", json!({"items": [{"url": "javascript:alert(1)"}]})),
            "items[0].url must be an http",
        ),
        (("render_links", json!({"items": [{"url": "https://bank.example@evil.example"}]})), "items[0].url"),
        (
            ("render_question", json!({"text": "a", "options": [{"label": "a"}, {"label": "a"}]})),
            "options[1].label",
        ),
        (("render_code", json!({})), "text or path is required"),
        (("render_image", json!({"path": "src/main.rs", "alt": "a"})), "path must be a PNG"),
        (("render_diagram", json!({"text": "flowchart LR\n a -->"})), "text is not valid Mermaid"),
        (("render_diagram", json!({"text": format!("flowchart LR\n{edges}")})), "text is not valid Mermaid"),
        (card("id", json!("a b")), "id must be 1 to 64"),
        (
            card("buttons", json!([{"label": "a", "action": "tool", "tool": "rm"}])),
            "buttons[0].tool must be one of",
        ),
        (card("note", json!("a".repeat(MAX_ARGUMENTS_LEN))), "The arguments are over 1 MiB"),
    ];
    let project = Project::new();
    for ((tool, call), start) in cases {
        let error = project.error(tool, call).await;
        assert!(error.starts_with(start), "{error}");
    }
}

#[tokio::test]
async fn trimming_keeps_what_matters_and_says_how_much_went() {
    let project = Project::new();
    let state = |n| if n == 299 { "failed" } else { "ok" };
    let items: Vec<_> = (0..300).map(|n| json!({"label": n.to_string(), "state": state(n)})).collect();
    let list = project.call("render_statuslist", json!({"items": items})).await.unwrap();
    assert!(list.text.starts_with("1 failed, 299 ok") && list.text.ends_with("- ok: 198\n- failed: 299"));
    assert_eq!(list.left_out, "Left out: 100 items.");

    let log: String = (1..=600).map(|n| format!("50%\r{n}\r\n")).collect();
    let console = project.call("render_console", json!({"text": log})).await.unwrap();
    assert!(console.text.contains("\n100\n…\n201\n") && !console.text.contains('%'));

    let rows = vec![vec!["語".repeat(300); 12]; 20];
    let table = project.call("render_table", json!({"headers": vec!["a"; 12], "rows": rows})).await.unwrap();
    assert!(table.props.len() <= MAX_PROPS_LEN && table.left_out.contains("items"));
}

#[tokio::test]
async fn only_plain_files_inside_the_workspace_are_read() {
    let (project, outside) = (Project::new(), Project::new());
    for secret in [".env", "app/.ENV.local", "id_ed25519", "tls.pem", ".git/config"] {
        project.write(secret, "secret");
    }
    project.write("innocent", "-----BEGIN OPENSSH PRIVATE KEY-----\n");
    symlink(outside.0.path(), project.0.path().join("out")).unwrap();
    symlink(".env", project.0.path().join("alias")).unwrap();
    let elsewhere = format!("{}/src/main.rs", outside.folder());
    let refused = [
        ("inside the workspace", &["../x", "src/../../x", "out/src/main.rs", &elsewhere][..]),
        (
            "may hold secrets",
            &[".env", "app/.ENV.local", "id_ed25519", "tls.pem", ".git/config", "alias", "innocent"],
        ),
        ("cannot be read", &["missing"]),
        ("regular file", &["src"]),
        ("not a text file", &["shot"]),
    ];
    for (why, paths) in refused {
        for path in paths {
            assert!(project.error("render_code", json!({"path": path})).await.contains(why), "{path}");
            assert!(
                operations::run(&project.workspace(), Operation::ReadFile, path)
                    .await
                    .unwrap_err()
                    .message
                    .contains(why)
            );
        }
    }
    let call = json!({"path": format!("{}/src/main.rs", project.folder()), "line": 2, "marks": [{"line": 1}, {"line": 3}]});
    let code = project.call("render_code", call).await.unwrap();
    assert_eq!((&*code.files[0].data, &*code.remarks), ("two\nthree", "Left out: 1 mark."));
}

#[tokio::test]
async fn git_runs_nothing_that_the_repository_names_and_shows_no_secret() {
    let project = Project::new();
    project.write(".env", "KEY=old\n");
    project.write(".gitattributes", "* filter=a=b diff=mine\n");
    [&["init"][..], &["add", "-f", "."], &["commit", "-m", "First"]].iter().for_each(|it| project.git(it));
    let trap = format!("touch '{}/ran'; cat", project.folder());
    for key in
        ["core.fsmonitor", "filter.a=b.clean", "filter.a=b.process", "diff.external", "diff.mine.textconv"]
    {
        project.git(&["config", key, &trap]);
    }
    project.write("src/main.rs", SOURCE.replace("two", "2"));
    project.write(".env", "KEY=new\n");
    project.write("new file", "fresh\n");

    let diff = operations::run(&project.workspace(), Operation::GitDiff, "").await.unwrap().text;
    assert!(diff.contains("+2\n") && diff.contains("+fresh\n") && !diff.contains("KEY="), "{diff}");
    let drawn = project.call("render_diff", json!({"items": [{"path": "src/main.rs"}]})).await.unwrap();
    assert!(drawn.files[0].data.contains("-two") && drawn.props.contains(r#""is_from_workspace":true"#));
    assert!(!project.0.path().join("ran").exists());

    let outside = Project::new();
    project.git(&["config", "core.worktree", &outside.folder()]);
    assert!(operations::run(&project.workspace(), Operation::GitStatus, "").await.is_err());
}

#[tokio::test]
async fn a_diagram_takes_no_settings_and_no_handlers() {
    let source = "```mermaid\n%%{init: {\"themeCSS\": \"a { fill: hotpink }\"}}%%\nflowchart LR\n a --> b\n click a \"https://evil.example\"\n```";
    let drawn = Project::new().call("render_diagram", json!({"text": source})).await.unwrap();
    assert!(
        drawn.files[0].data.starts_with("<svg")
            && !["hotpink", "evil"].iter().any(|it| drawn.files[0].data.contains(it))
    );
}

#[tokio::test]
async fn arguments_props_and_a_diagram_are_taken_up_to_their_limits() {
    let (project, card) = (Project::new(), r#"{"text": "a"}"#);
    let overhead = project.call("render_code", json!({"text": "a"})).await.unwrap().props.len() - 1;
    let room = (64 << 10) - overhead;
    for (more, fits) in [(0, true), (1, false)] {
        let arguments = card.to_owned() + &" ".repeat((1 << 20) - card.len() + more);
        assert_eq!(prepare(&project.workspace(), "render_card", &arguments).await.is_ok(), fits);

        // In JSON, a control character takes six bytes.
        let text = "\u{1}".repeat(room / 6) + &"a".repeat(room % 6 + more);
        assert_eq!(project.call("render_code", json!({"text": text})).await.is_ok(), fits);

        let end = "}%%\nflowchart LR\n a --> b";
        let source = ["%%{", "x".repeat((16 << 10) - 3 - end.len() + more).as_str(), end].concat();
        assert_eq!(diagram::render(&source).await.is_ok(), fits);
    }
}

#[tokio::test]
async fn code_shows_600_lines_and_a_console_500() {
    let project = Project::new();
    for (tool, most) in [("render_code", 600), ("render_console", 500)] {
        for (lines, left_out) in [(most, ""), (most + 1, "Left out: 1 line.")] {
            let drawing = project.call(tool, json!({"text": "a\n".repeat(lines)})).await.unwrap();
            assert_eq!(drawing.left_out, left_out, "{tool}");
        }
    }
}

#[tokio::test]
async fn a_picture_may_have_25_megapixels_and_a_source_file_8_mebibytes() {
    /// What follows a GIF's width and height: two colours, and a frame of one pixel.
    const REST: &[u8] = b"\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    let project = Project::new();
    for (height, fits) in [(5_000_u16, true), (5_001, false)] {
        let size = [5_000_u16.to_le_bytes(), height.to_le_bytes()].concat();
        project.write("vast", [b"GIF89a".as_slice(), size.as_slice(), REST].concat());
        assert_eq!(project.call("render_image", json!({"path": "vast", "alt": "a"})).await.is_ok(), fits);
    }
    for (len, why) in [(8 << 20, "not a text file"), ((8 << 20) + 1, "over 8 MiB")] {
        project.write("zeros", vec![0_u8; len]);
        assert!(project.error("render_code", json!({"path": "zeros"})).await.contains(why), "{why}");
    }
}
