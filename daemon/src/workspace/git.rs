//! Asks git about one folder of a workspace, in whichever repository holds that.
//!
//! Invariant: git runs no program that the repository names, since an agent can write its configuration. And what it
//! says of anything outside the folder goes no further than here.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use pleat_protocol::{
    limits::label,
    workspace::{Change, Mark},
};
use tokio::{io::AsyncReadExt, process::Command};

use super::{jail::Workspace, names};

pub const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Of what git prints: the status of some 50,000 files.
const MAX_OUTPUT_LEN: u64 = 8 << 20;

pub(super) const NO_REPOSITORY: &str = "is not in a git repository that Pleat can read.";

const NO_GIT: &str = "needs git, which could not be run.";

const VARIABLES: [(&str, &str); 4] = [
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", "none"),
];

/// The daemon may have been started from a hook, where these name that hook's repository.
const INHERITED: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

pub struct Git {
    folder: PathBuf,
    /// The folder's path in the repository, with its slash.
    prefix: String,
    /// Where the repository keeps `HEAD` and its index.
    pub(super) own_folder: PathBuf,
    /// Settings that overrule the repository's.
    disarmed: Vec<(OsString, &'static str)>,
}

#[derive(Default)]
pub struct Status {
    pub branch: String,
    /// Relative to the folder, each with its content's id in `HEAD`. A folder's path ends in a slash, and the empty
    /// one is the folder itself.
    pub changes: Vec<(Change, String)>,
}

impl Git {
    pub async fn open(workspace: &Workspace, folder: &str) -> Result<Self, String> {
        let folder = workspace.resolve(folder).await?;
        let top = top_above(&folder).ok_or(NO_REPOSITORY)?.to_owned();
        let within = folder.strip_prefix(&top).unwrap_or(&folder).join("");
        let prefix = names::encode(within.as_os_str().as_encoded_bytes());
        let mut git = Self { folder, prefix, own_folder: PathBuf::new(), disarmed: Vec::new() };
        if !workspace.allowed_repositories.contains(&top) {
            git.disarm().await?;
        }
        // `core.worktree` could have git read another folder.
        let places = git.run(&["rev-parse", "--show-toplevel", "--absolute-git-dir"]).await?;
        let own = places.strip_prefix(&format!("{}\n", names::encode(top.as_os_str().as_encoded_bytes())));
        git.own_folder = names::decode(own.ok_or(NO_REPOSITORY)?.trim_end_matches('\n'));
        Ok(git)
    }

    async fn disarm(&mut self) -> Result<(), String> {
        // No flag turns filters off, and git runs them to see whether a file has changed.
        let keys = self.run(&["config", "--list", "--name-only", "-z"]).await?;
        let filters = keys.split('\0').filter(|key| key.starts_with("filter."));
        let off = filters.map(|key| (key, if key.ends_with(".required") { "false" } else { "" }));
        let all = off.chain([("core.fsmonitor", "false"), ("core.hooksPath", "/dev/null")]);
        self.disarmed = all.map(|(key, value)| (names::decode(key).into(), value)).collect();
        // An older git ignores the variables that carry these.
        let obeys = self.run(&["config", "core.hooksPath"]).await.is_ok_and(|path| path == "/dev/null\n");
        if obeys {
            Ok(())
        } else {
            Err("needs git 2.31 or later, to be read without running its programs.".into())
        }
    }

    /// Of all that is under `path`.
    pub async fn status(&self, path: &str, flags: &[&str]) -> Result<Status, String> {
        let fixed = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--renames",
            "--ignore-submodules=dirty",
        ];
        let listed =
            self.run(&[&fixed, flags, &["--", if path.is_empty() { "." } else { path }]].concat()).await?;
        Ok(parse(&listed, &self.prefix))
    }

    /// A file as it was committed, or nothing if it was not.
    pub(super) async fn committed(&self, path: &str) -> Result<Vec<u8>, String> {
        match self.bytes(&["cat-file", "blob", &format!("HEAD:./{path}")]).await {
            Err(why) if why == NO_REPOSITORY => Ok(Vec::new()),
            read => read,
        }
    }

    /// The ids that the files' contents would have.
    pub(super) async fn ids(&self, paths: &[&str]) -> Result<Vec<String>, String> {
        Ok(self
            .run(&[&["hash-object", "--no-filters", "--"], paths].concat())
            .await?
            .lines()
            .map(Into::into)
            .collect())
    }

    /// For a command that changes something. The error is git's own last line.
    pub(super) async fn change(&self, arguments: &[&str]) -> Result<(), String> {
        let output = self.command(arguments).output().await.map_err(|_| NO_GIT)?;
        let said = String::from_utf8_lossy(&output.stderr);
        let reason = said.lines().find(|line| line.starts_with("fatal: ")).or(said.lines().last());
        output.status.success().then_some(()).ok_or_else(|| label(reason.unwrap_or_default()))
    }

    pub(super) async fn run(&self, arguments: &[&str]) -> Result<String, String> {
        Ok(names::encode(&self.bytes(arguments).await?))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.args(arguments.iter().map(|it| names::decode(it))).current_dir(&self.folder).envs(VARIABLES);
        INHERITED.iter().for_each(|name| _ = git.env_remove(name));
        // Through variables, since `-c` cannot name a key that has `=` in it.
        git.env("GIT_CONFIG_COUNT", self.disarmed.len().to_string());
        for (index, (key, value)) in self.disarmed.iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        git.kill_on_drop(true).stdin(Stdio::null());
        git
    }

    async fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>, String> {
        let git = self.command(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let (mut git, mut printed) = (git.map_err(|_| NO_GIT)?, Vec::new());
        if let Some(output) = git.stdout.take() {
            output.take(MAX_OUTPUT_LEN + 1).read_to_end(&mut printed).await.ok();
        }
        if printed.len() as u64 > MAX_OUTPUT_LEN {
            Err(format!(
                "has over {} MiB for git to say, which is more than Pleat reads.",
                MAX_OUTPUT_LEN >> 20
            ))
        } else if git.wait().await.is_ok_and(|status| status.success()) {
            Ok(printed)
        } else {
            Err(NO_REPOSITORY.into())
        }
    }
}

/// The top of the repository that holds `folder`.
pub(super) fn top_above(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|it| it.join(".git").exists())
}

fn parse(listed: &str, prefix: &str) -> Status {
    let (mut status, mut records) = (Status::default(), listed.split('\0'));
    let within = |path: &str| {
        let holds_folder = path.ends_with('/') && prefix.starts_with(path);
        path.strip_prefix(prefix).or(holds_folder.then_some("")).map(str::to_owned)
    };
    while let Some(record) = records.next() {
        let count = match record.split(' ').next() {
            Some("#") => 3,
            Some("1") => 9,
            Some("2") => 10,
            Some("u") => 11,
            _ => 2,
        };
        let fields: Vec<_> = record.splitn(count, ' ').collect();
        let from = (count == 10).then(|| records.next().and_then(within)).flatten();
        let mark = match fields[..] {
            ["#", "branch.oid", id] => {
                status.branch = id.chars().take(7).collect();
                continue;
            }
            ["#", "branch.head", name] if name != "(detached)" => {
                status.branch = name.into();
                continue;
            }
            ["?", _] => Mark::New,
            ["!", _] => Mark::Ignored,
            ["u", ..] => Mark::Conflict,
            ["1", "AD", ..] => continue,
            ["1" | "2", letters, ..] if letters.contains('D') => Mark::Deleted,
            ["2", ..] if from.is_some() => Mark::Renamed,
            ["2", ..] => Mark::New,
            ["1", letters, ..] if letters.contains('A') => Mark::New,
            ["1", ..] => Mark::Edited,
            _ => continue,
        };
        let id = fields.get(6).copied().unwrap_or_default().to_owned();
        status
            .changes
            .extend(fields.last().copied().and_then(within).map(|path| (Change { path, mark, from }, id)));
    }
    status
}
