//! Uncommitted changes against `HEAD`. The differences are worked out here, so no diff driver can matter.

use std::collections::HashMap;

use pleat_protocol::workspace::{Change, Mark, Overview};

use super::{
    git::{Git, NO_REPOSITORY, Status},
    jail::{Workspace, as_text},
    names,
};
use crate::agents::diff;

const MAX_LISTED: usize = 1_000;

/// Of either side of a diff.
const MAX_FILE_LEN: u64 = 4 << 20;
const MAX_DIFF_LINES: usize = 3_000;

/// With more new files than this, none is read to see whether it is a deleted one.
const MAX_RENAME_CANDIDATES: usize = 100;

pub async fn overview(workspace: &Workspace, git: &Git) -> Result<Overview, String> {
    let Status { branch, mut changes } = git.status("", &["--untracked-files=all"]).await?;
    find_renames(workspace, git, &mut changes).await;
    changes.sort_by(|(a, _), (b, _)| a.path.cmp(&b.path));
    let (count, listed) = (changes.len(), changes.into_iter().take(MAX_LISTED).map(|(change, _)| change));
    Ok(Overview { branch: Some(branch), count, changes: listed.collect(), ..Overview::default() })
}

/// Git sees a rename only once it is staged, and agents use `mv`.
async fn find_renames(workspace: &Workspace, git: &Git, changes: &mut Vec<(Change, String)>) {
    let marked = |mark| changes.iter().filter(move |(change, _)| change.mark == mark);
    let mut deleted: HashMap<_, _> =
        marked(Mark::Deleted).map(|(it, id)| (id.clone(), it.path.clone())).collect();
    if deleted.is_empty() || marked(Mark::New).count() > MAX_RENAME_CANDIDATES {
        return;
    }
    let mut paths = Vec::new();
    for (change, _) in marked(Mark::New) {
        let is_small =
            workspace.open(&change.path).await.is_ok_and(|(_, size)| (1..=MAX_FILE_LEN).contains(&size));
        paths.extend(is_small.then_some(change.path.as_str()));
    }
    let ids = git.ids(&paths).await.unwrap_or_default();
    let pair = |(path, id): (&str, String)| {
        Some((path.to_owned(), deleted.remove(&id).filter(|from| from != path)?))
    };
    let renamed: HashMap<_, _> = paths.into_iter().zip(ids).filter_map(pair).collect();
    changes.retain_mut(|(change, _)| {
        if let Some(from) = renamed.get(&change.path) {
            (change.mark, change.from) = (Mark::Renamed, Some(from.clone()));
        }
        change.mark != Mark::Deleted || renamed.values().all(|from| *from != change.path)
    });
}

/// A folder is marked for what it holds.
pub async fn marks(workspace: &Workspace, folder: &str) -> Result<Vec<(String, Mark)>, String> {
    let git = match Git::open(workspace, folder).await {
        Err(why) if why == NO_REPOSITORY => return Ok(Vec::new()),
        git => git?,
    };
    let mut marks = HashMap::new();
    for (Change { path, mark, .. }, _) in
        git.status("", &["--untracked-files=normal", "--ignored=matching"]).await?.changes
    {
        match path.trim_end_matches('/').split_once('/') {
            None => _ = marks.insert(path.trim_end_matches('/').to_owned(), mark),
            Some((inner, _)) if mark != Mark::Ignored => {
                _ = marks.entry(inner.to_owned()).or_insert(Mark::Edited)
            }
            Some(_) => {}
        }
    }
    Ok(marks.into_iter().collect())
}

/// The changes to one file, in whichever repository holds it.
pub async fn hunks(workspace: &Workspace, path: &str) -> Result<String, String> {
    let path = workspace.allowed(path)?;
    let (git, name) = nearest(workspace, &path).await?;
    match &git.status(name, &["--untracked-files=all"]).await?.changes[..] {
        [] => Err("has no uncommitted changes.".into()),
        [(only, _)] if only.path == name => {
            diff(workspace, &Change { path: path.clone(), ..only.clone() }).await
        }
        _ => Err("must be one file.".into()),
    }
}

/// Git in the deepest folder on the way to `path` that still exists, and the rest of the way.
async fn nearest<'a>(workspace: &Workspace, path: &'a str) -> Result<(Git, &'a str), String> {
    for (slash, _) in path.rmatch_indices('/') {
        if workspace.resolve(&path[..slash]).await.is_ok_and(|real| real.is_dir()) {
            return Ok((Git::open(workspace, &path[..slash]).await?, &path[slash + 1..]));
        }
    }
    Ok((Git::open(workspace, "").await?, path))
}

pub async fn diff(workspace: &Workspace, change: &Change) -> Result<String, String> {
    let (path, was) =
        (workspace.allowed(&change.path)?, workspace.allowed(change.from.as_ref().unwrap_or(&change.path))?);
    if change.mark != Mark::Deleted
        && workspace.resolve(&path).await.is_ok_and(|real| real.join(".git").exists())
    {
        return Err("is a repository of its own. Its changes are marked under Files.".into());
    }
    let (git, name) = nearest(workspace, &was).await?;
    let old = git.committed(name).await?;
    if old.len() as u64 > MAX_FILE_LEN {
        return Err(format!("is over {} MiB.", MAX_FILE_LEN >> 20));
    }
    let new = match link_target(workspace, &path).await {
        _ if change.mark == Mark::Deleted => String::new(),
        Some(target) => target,
        None => workspace.read_text(&path, MAX_FILE_LEN).await?,
    };
    let old = as_text(&old)?;
    let is_same = old == new;
    let found = tokio::task::spawn_blocking(move || {
        diff::between(&old.replace("\r\n", "\n"), &new.replace("\r\n", "\n"))
    });
    let Some(found) = found.await.map_err(|error| error.to_string())? else {
        return Ok(if is_same { "No line has changed." } else { "Only the line ends have changed." }.into());
    };
    let count = found.text.lines().count();
    if count <= MAX_DIFF_LINES {
        return Ok(found.text);
    }
    // The note takes the last line.
    let shown: String = found.text.split_inclusive('\n').take(MAX_DIFF_LINES - 1).collect();
    Ok(format!("{shown}{} more lines are not shown.", count - (MAX_DIFF_LINES - 1)))
}

/// What git takes for a link's content.
async fn link_target(workspace: &Workspace, path: &str) -> Option<String> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let target =
        tokio::fs::read_link(workspace.resolve(folder).await.ok()?.join(names::decode(name))).await.ok()?;
    Some(target.to_string_lossy().into())
}
