//! Real folders and real repositories.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::symlink},
    process::Command,
};

use pleat_protocol::workspace::{Change, FileContent, Mark, Position};
use tempfile::TempDir;

use super::*;

pub const SOURCE: &str = "one\r\ntwo\r\nthree\r\n";

pub struct Project(pub TempDir);

impl Project {
    pub fn new() -> Self {
        let project = Self(tempfile::Builder::new().prefix("日本 語").tempdir().unwrap());
        project.write("src/main.rs", format!("\u{feff}{SOURCE}"));
        image::RgbImage::new(3, 2)
            .save_with_format(project.0.path().join("shot"), image::ImageFormat::Png)
            .unwrap();
        project
    }

    pub fn folder(&self) -> String {
        self.0.path().canonicalize().unwrap().to_str().unwrap().into()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn git(&self, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=A", "-c", "user.email=a@example.com"])
            .args(arguments)
            .current_dir(self.0.path());
        assert!(git.env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap().status.success());
    }

    pub fn workspace(&self) -> Workspace {
        Workspace::new(self.0.path())
    }
}

impl Project {
    fn commit(&self) {
        [&["init", "-b", "trunk"][..], &["add", "."], &["commit", "-m", "First"]]
            .iter()
            .for_each(|it| self.git(it));
    }

    async fn content(&self, path: &str, from: Position, line: u32) -> Result<FileContent, String> {
        let Answer::File { content, .. } = files::read(&self.workspace(), path, from, line, 0).await? else {
            unreachable!()
        };
        Ok(content)
    }
}

async fn changed(workspace: &Workspace) -> Vec<String> {
    let overview = changes::overview(workspace, &Git::open(workspace, "").await.unwrap()).await.unwrap();
    let line = |Change { path, mark, from }| {
        format!("{} {}{path}", mark.word(), from.map_or(String::new(), |it| it + " > "))
    };
    overview.changes.into_iter().map(line).collect()
}

async fn marked(workspace: &Workspace, folder: &str) -> String {
    let mut marks: Vec<_> = changes::marks(workspace, folder)
        .await
        .unwrap()
        .iter()
        .map(|(name, mark)| format!("{name}:{}", mark.word()))
        .collect();
    marks.sort();
    marks.join(" ")
}

#[tokio::test]
async fn pages_add_up_to_the_file_however_its_lines_fall() {
    let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(1));
    for longest in [3, 200, 90_000] {
        let mut whole = String::new();
        while whole.len() < 250_000 {
            whole += &("語".repeat(random.usize(..longest)) + "\n");
        }
        project.write("long", &whole);
        let (mut read, mut from) = (String::new(), Some(Position::default()));
        while let Some(position) = from {
            let Ok(FileContent::Page { text, at, next, .. }) = project.content("long", position, 0).await
            else {
                unreachable!()
            };
            assert_eq!(at.lines_before as usize, read.matches('\n').count());
            (read, from) = (read + &text, next);
        }
        assert!(read == whole);
    }
}

#[tokio::test]
async fn a_line_is_found_and_no_page_shows_part_of_a_key() {
    let project = Project::new();
    project.write(
        "log",
        "line\n".repeat(1_499) + "-----BEGIN RSA PRIVATE KEY-----\nsecret\n" + &"line\n".repeat(9_000),
    );
    assert!(project.content("log", Position::default(), 1_501).await.unwrap_err().contains("secrets"));
    let Ok(FileContent::Page { at, earlier, .. }) = project.content("log", Position::default(), 9_000).await
    else {
        unreachable!()
    };
    assert_eq!((at.lines_before, earlier.len()), (7_500, 5));
}

#[tokio::test]
async fn what_is_pleats_own_or_leads_out_is_listed_and_never_opened() {
    let (project, outside) = (Project::new(), Project::new());
    project.write("state/pleat.db", "sessions");
    symlink("state/pleat.db", project.0.path().join("alias")).unwrap();
    symlink(outside.0.path(), project.0.path().join("out")).unwrap();
    fs::write(project.0.path().join(OsStr::from_bytes(b"caf\xe9")), "latin").unwrap();
    let workspace = project.workspace().without(&[&project.0.path().join("state")]);
    let (items, _) = list(&workspace, "").await.unwrap();
    let allowed: Vec<_> =
        items.iter().filter(|item| item.is_allowed).map(|item| legible(&item.name)).collect();
    assert_eq!((items.len(), allowed), (6, ["src", "caf\\xe9", "shot"].map(String::from).into()));
    assert_eq!(workspace.read_text("caf\u{f7e9}", 9).await.unwrap(), "latin");
    for path in ["state", "state/pleat.db", "alias", "out", "out/src", "..", "/etc"] {
        assert!(list(&workspace, path).await.is_err() && workspace.open(path).await.is_err(), "{path}");
    }
}

#[tokio::test]
async fn every_kind_of_change_is_found_and_line_ends_are_no_change_of_a_line() {
    let project = Project::new();
    ["gone/away", "moved", "staged", "ends"].iter().for_each(|name| project.write(name, format!("{name}\n")));
    project.commit();
    fs::remove_dir_all(project.0.path().join("gone")).unwrap();
    fs::rename(project.0.path().join("moved"), project.0.path().join("a \"b\" 語")).unwrap();
    project.git(&["mv", "staged", "./-dash"]);
    project.write("ends", "ends\r\n");
    project.write("src/main.rs", SOURCE.replace("two", "2"));
    symlink("/etc/passwd", project.0.path().join("link")).unwrap();

    let workspace = project.workspace();
    let expected = [
        "renamed staged > -dash",
        "renamed moved > a \"b\" 語",
        "edited ends",
        "deleted gone/away",
        "new link",
        "edited src/main.rs",
    ];
    assert_eq!(changed(&workspace).await, expected);
    assert_eq!(hunks(&workspace, "ends").await.unwrap(), "Only the line ends have changed.");
    assert_eq!(hunks(&workspace, "src/main.rs").await.unwrap(), "@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n");
    assert!(hunks(&workspace, "gone/away").await.unwrap().contains("-gone/away"));
    assert!(hunks(&workspace, "link").await.unwrap().contains("+/etc/passwd"));
}

#[tokio::test]
async fn nothing_above_the_workspace_is_told() {
    let project = Project::new();
    project.write("above", "a private plan\n");
    project.commit();
    project.git(&["mv", "above", "src/below"]);
    project.write("src/below", "rewritten\n");
    project.write("beside", "new");
    let workspace = Workspace::new(&project.0.path().join("src"));
    assert_eq!(changed(&workspace).await, ["new below"]);
    assert!(!hunks(&workspace, "below").await.unwrap().contains("private"));
    let forged = Change { path: "below".into(), mark: Mark::Renamed, from: Some("../above".into()) };
    assert!(changes::diff(&workspace, &forged).await.is_err());
}

#[tokio::test]
async fn a_nested_repository_has_its_own_marks_and_rules() {
    let project = Project::new();
    project.write(".gitignore", "target\r\n");
    project.commit();
    ["target/deep/out", "inner/kept", "inner/a.log", "src/new"]
        .iter()
        .for_each(|name| project.write(name, "a"));
    project.write("inner/.gitignore", "*.log");
    [&["-C", "inner", "init"][..], &["-C", "inner", "add", "."], &["-C", "inner", "commit", "-m", "A"]]
        .iter()
        .for_each(|it| project.git(it));
    project.write("inner/kept", "b");
    let workspace = project.workspace();
    assert_eq!(marked(&workspace, "").await, "inner:new src:edited target:ignored");
    assert_eq!(marked(&workspace, "target/deep").await, ":ignored");
    assert_eq!(marked(&workspace, "inner").await, "a.log:ignored kept:edited");
    assert!(hunks(&workspace, "inner/kept").await.unwrap().contains("+b"));
}

#[tokio::test]
async fn a_repositorys_programs_run_only_once_it_is_allowed() {
    let project = Project::new();
    project.commit();
    project.git(&["config", "core.fsmonitor", "touch ran; false"]);
    changed(&project.workspace()).await;
    assert!(!project.0.path().join("ran").exists());
    changed(&project.workspace().allowing_programs_in(vec![project.0.path().into()])).await;
    assert!(project.0.path().join("ran").exists());
}

#[tokio::test]
async fn a_folder_lists_5000_items() {
    let project = Project::new();
    (0..5_000).for_each(|n| project.write(&format!("many/{n}"), ""));
    for is_over in [false, true] {
        let (items, is_cut) = list(&project.workspace(), "many").await.unwrap();
        assert_eq!((items.len(), is_cut), (5_000, is_over));
        project.write("many/more", "");
    }
}

#[tokio::test]
async fn a_thousand_changed_files_are_listed_and_the_rest_are_counted() {
    let project = Project::new();
    project.commit();
    (0..1_000).for_each(|n| project.write(&format!("new{n}"), ""));
    let workspace = project.workspace();
    let git = Git::open(&workspace, "").await.unwrap();
    for count in [1_000, 1_001] {
        let overview = changes::overview(&workspace, &git).await.unwrap();
        assert_eq!((overview.changes.len(), overview.count), (1_000, count));
        project.write("more", "");
    }
}

#[tokio::test]
async fn a_diff_holds_3000_lines_of_a_file_of_4_mebibytes() {
    let project = Project::new();
    project.commit();
    // The hunk's header is a line too.
    for (lines, end) in [(2_999, "+a\n"), (3_000, "\n2 more lines are not shown.")] {
        project.write("new", "a\n".repeat(lines));
        let diff = hunks(&project.workspace(), "new").await.unwrap();
        assert!(diff.lines().count() == 3_000 && diff.ends_with(end), "{lines}");
    }
    for (len, why) in [(4 << 20, "not a text file"), ((4 << 20) + 1, "over 4 MiB")] {
        project.write("new", vec![0_u8; len]);
        assert!(hunks(&project.workspace(), "new").await.unwrap_err().contains(why), "{why}");
    }
}
