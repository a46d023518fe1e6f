//! Gives a session a git worktree and a branch of its own, and removes them again.
//!
//! A worktree of `~/code/api` is `~/code/api.worktrees/NAME`: where the user finds it, and outside Pleat's state,
//! which agents may not touch.

use std::{path::Path, time::Duration};

use pleat_protocol::{
    command::{Failure, FailureCode},
    id::SessionId,
    limits::label,
    manage::{Listing, Losses},
    workspace::{Mark, legible},
};

use super::{Git, about, git::top_above, names};
use crate::{daemon::Daemon, session::Worktree};

/// For checking out or removing a large repository.
const CHANGE_LIMIT: Duration = Duration::from_secs(300);

const MAX_NAME_WORDS: usize = 4;
const MAX_WORD_LEN: usize = 16;

/// Of each kind of loss. The rest are counted.
const MAX_NAMED: usize = 500;

pub struct Plan {
    git: Git,
    pub worktree: Worktree,
    /// The place within it that matches the folder that it was made from.
    pub folder: String,
}

/// Changes nothing. It is named after `prompt`, or else after the session.
pub async fn plan(daemon: &Daemon, folder: &str, prompt: &str, session: &SessionId) -> Result<Plan, Failure> {
    about(folder, async {
        let top =
            top_above(folder.as_ref()).ok_or("is not in a git repository, so it can have no worktree.")?;
        let git = open(daemon, top).await?;
        let no_commit = |_| "has no commit yet for a worktree to start from. Commit first.";
        git.run(&["rev-parse", "--verify", "HEAD"]).await.map_err(no_commit)?;
        // The folder may itself be a worktree, and be removed before this one.
        let shared = git.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?;
        let repository = shared.strip_suffix("/.git\n").map_or(top.into(), names::decode);
        let repository =
            repository.to_str().ok_or("has a path that is not UTF-8. Rename it first.")?.to_owned();

        let named = |name: &str| Worktree {
            path: format!("{repository}.worktrees/{name}"),
            branch: format!("pleat/{name}"),
            repository: repository.clone(),
        };
        let name = name_from(prompt);
        let mut worktree = named(&name);
        if name.is_empty() || Path::new(&worktree.path).exists() || has_branch(&git, &worktree.branch).await {
            worktree = named(format!("{name}-{session}").trim_start_matches('-'));
        }
        let within = Path::new(folder).strip_prefix(top).ok().and_then(Path::to_str).unwrap_or_default();
        let tree = format!("HEAD:{}", names::encode(within.as_bytes()));
        let is_committed = !within.is_empty()
            && git.run(&["cat-file", "-t", &tree]).await.is_ok_and(|kind| kind == "tree\n");
        let folder = if is_committed { format!("{}/{within}", worktree.path) } else { worktree.path.clone() };
        Ok(Plan { git, worktree, folder })
    })
    .await
}

impl Plan {
    pub async fn carry_out(self) -> Result<Worktree, Failure> {
        let Worktree { path, branch, .. } = &self.worktree;
        let path = names::encode(path.as_bytes());
        let made =
            change(&self.git, "make the worktree", &["worktree", "add", "-b", branch, "--", &path, "HEAD"])
                .await;
        if made.is_err() {
            // Git makes the branch first. This refuses one that has commits of its own.
            self.git.change(&["branch", "--delete", branch]).await.ok();
        }
        made.map(|()| self.worktree)
    }
}

pub async fn losses(daemon: &Daemon, worktree: &Worktree) -> Result<Losses, Failure> {
    about(&worktree.path, async {
        let Worktree { repository, path, branch } = worktree;
        let (is_there, mut losses) = (Path::new(path).exists(), Losses::default());
        let git = open(daemon, if is_there { path } else { repository }.as_ref()).await?;
        if is_there {
            let status = git.status("", &["--untracked-files=all", "--ignored=matching"]).await?;
            for (change, _) in status.changes {
                let listing =
                    if change.mark == Mark::Ignored { &mut losses.ignored } else { &mut losses.uncommitted };
                add(listing, &legible(&change.path));
            }
            // Git is not let into them, since each has a configuration of its own.
            if git.own_folder.join("modules").exists() {
                add(&mut losses.uncommitted, "Whatever was changed or committed in its submodules");
            }
            add_what_status_hides(&git, path.as_ref(), &mut losses.uncommitted).await?;
        } else if is_registered(&git, path).await? {
            // If it was moved, removing git's record of it would cut it off from its commits.
            return Err(
                "is gone. If you moved it, run `git worktree repair` in its new place. If you deleted it, \
                        run `git worktree prune`."
                    .into(),
            );
        }
        let (own, except) = (format!("refs/heads/{branch}"), format!("--exclude={branch}"));
        let tips = [own.as_str(), if is_there { "HEAD" } else { &own }];
        let log = ["log", "--no-show-signature", "--format=%h %s", "--ignore-missing"];
        let elsewhere = ["--not", &except, "--branches", "--remotes", "--tags", "--"];
        let commits = git.run(&[&log[..], &tips, &elsewhere].concat()).await?;
        commits.lines().for_each(|commit| add(&mut losses.unmerged, &legible(commit)));
        Ok(losses)
    })
    .await
}

/// Repositories that were committed as a whole, and files that git was told not to look at.
async fn add_what_status_hides(git: &Git, top: &Path, listing: &mut Listing) -> Result<(), String> {
    let index = git.run(&["ls-files", "-v", "--stage", "--abbrev=4", "-z"]).await?;
    for (about, name) in index.split('\0').filter_map(|record| record.split_once('\t')) {
        let path = top.join(names::decode(name));
        if about.get(2..8) == Some("160000") && path.join(".git").exists() {
            add(listing, &format!("{}/, a repository of its own", legible(name)));
        } else if about.starts_with(|tag: char| tag == 'S' || tag.is_lowercase()) && path.exists() {
            add(listing, &format!("{}, whose changes git is told to overlook", legible(name)));
        }
    }
    Ok(())
}

async fn is_registered(git: &Git, path: &str) -> Result<bool, String> {
    let wanted = format!("worktree {}", names::encode(path.as_bytes()));
    Ok(git.run(&["worktree", "list", "--porcelain"]).await?.lines().any(|line| line == wanted))
}

/// Unless something is `agreed` to be lost, git makes its own check too.
pub async fn remove(daemon: &Daemon, worktree: &Worktree, agreed: &Losses) -> Result<(), Failure> {
    let Worktree { repository, path, branch } = worktree;
    let git = about(repository, open(daemon, repository.as_ref())).await?;
    let force: &[_] = if *agreed == Losses::default() { &[] } else { &["--force"] };
    let encoded = names::encode(path.as_bytes());
    let removal = [&["worktree", "remove"], force, &["--", &encoded]].concat();
    change(&git, "remove the worktree", &removal)
        .await
        .or_else(|why| if Path::new(path).exists() { Err(why) } else { Ok(()) })?;
    // Git keeps a branch that the user has checked out elsewhere, and the system a folder that holds other worktrees.
    git.change(&["branch", "-D", branch]).await.ok();
    Path::new(path).parent().map(std::fs::remove_dir);
    Ok(())
}

/// `top` must be the top of a repository. A worktree that has lost its `.git` would pass for part of one above it.
async fn open(daemon: &Daemon, top: &Path) -> Result<Git, String> {
    if top_above(top) != Some(top) {
        return Err("is no longer a git repository.".into());
    }
    Git::open(&super::of(daemon, top), "").await
}

async fn has_branch(git: &Git, branch: &str) -> bool {
    git.run(&["show-ref", "--verify", &format!("refs/heads/{branch}")]).await.is_ok()
}

async fn change(git: &Git, purpose: &str, arguments: &[&str]) -> Result<(), Failure> {
    let done = tokio::time::timeout(CHANGE_LIMIT, git.change(arguments)).await;
    done.unwrap_or_else(|_| Err(format!("it took over {} s", CHANGE_LIMIT.as_secs()))).map_err(|why| {
        FailureCode::Invalid.because(format!("Git could not {purpose} ({why}). Fix that, and try again."))
    })
}

fn add(listing: &mut Listing, name: &str) {
    listing.count += 1;
    listing.names.extend((listing.count <= MAX_NAMED).then(|| label(name)));
}

/// Safe as a folder and as a branch. It may be empty.
fn name_from(prompt: &str) -> String {
    let words = prompt.split(|c: char| !c.is_alphanumeric());
    let plain = words.filter(|word| word.is_ascii() && (1..=MAX_WORD_LEN).contains(&word.len()));
    plain.take(MAX_NAME_WORDS).collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_prompt_gives_a_plain_name() {
        let names = ["Fix the flaky upload test", "--force ../../x; `rm`", "日本語", "café au lait"];
        assert_eq!(names.map(super::name_from), ["fix-the-flaky-upload", "force-x-rm", "", "au-lait"]);
    }

    #[test]
    fn five_hundred_losses_are_named_and_the_rest_are_counted() {
        for count in [500, 501] {
            let mut listing = super::Listing::default();
            (0..count).for_each(|_| super::add(&mut listing, "a"));
            assert_eq!((listing.names.len(), listing.count), (500, count));
        }
    }
}
