//! The read-only operations that a component's control can run. The list is closed.

use pleat_protocol::{
    command::Failure,
    component::props::Operation,
    document::Format,
    limits::label,
    workspace::{Change, Item, legible},
};

use crate::{
    agents::event::Text,
    workspace::{self, Git, Workspace, as_text},
};

const MAX_ENTRIES: usize = 500;
const MAX_TEXT_LEN: usize = 256 << 10;

pub async fn run(workspace: &Workspace, operation: Operation, path: &str) -> Result<Text, Failure> {
    workspace::about(path, attempt(workspace, operation, path)).await
}

async fn attempt(workspace: &Workspace, operation: Operation, path: &str) -> Result<Text, String> {
    let path = &workspace.allowed(path)?;
    let name = |path: &str| label(&legible(path));
    let changed = async || {
        let status = Git::open(workspace, "").await?.status(path, &["--untracked-files=all"]).await?;
        Ok::<_, String>(status.changes.into_iter().map(|(change, _)| change))
    };
    Ok(match operation {
        Operation::ListDir => {
            let (items, _) = workspace::list(workspace, path).await?;
            let line = |item: &Item| name(&item.name) + if item.is_folder { "/" } else { "" };
            listed(items.iter().map(line).collect(), "The folder is empty.")
        }
        Operation::ReadFile => {
            let text = as_text(&workspace.read_start(path, MAX_TEXT_LEN as u64 + 4).await?)?;
            Text::new(Format::Plain, clipped(text))
        }
        Operation::GitStatus => {
            let lines = changed().await?.map(|it| format!("{:8} {}", it.mark.word(), name(&it.path)));
            listed(lines.collect(), "Nothing has changed.")
        }
        Operation::GitDiff => {
            let mut diff = String::new();
            for Change { path, .. } in changed().await? {
                let hunks =
                    workspace::hunks(workspace, &path).await.unwrap_or_else(|why| format!("This file {why}"));
                diff += &format!("Index: {}\n{}\n", name(&path), hunks.trim_end_matches('\n'));
                if diff.len() > MAX_TEXT_LEN {
                    break;
                }
            }
            Text::new(
                Format::Diff,
                if diff.is_empty() { "Nothing has changed.".into() } else { clipped(diff) },
            )
        }
    })
}

fn listed(mut lines: Vec<String>, if_empty: &str) -> Text {
    if lines.len() > MAX_ENTRIES {
        lines.splice(MAX_ENTRIES.., [format!("Only {MAX_ENTRIES} are shown.")]);
    }
    Text::new(Format::Plain, if lines.is_empty() { if_empty.into() } else { lines.join("\n") })
}

fn clipped(mut text: String) -> String {
    if text.len() > MAX_TEXT_LEN {
        text.truncate(text.floor_char_boundary(MAX_TEXT_LEN));
        text += &format!("\nOnly the first {} KiB are shown.", MAX_TEXT_LEN >> 10);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_holds_500_entries_or_256_kibibytes() {
        let has_more = |count: usize| listed(vec!["a".to_owned(); count], "").text.contains("Only 500");
        assert!(!has_more(500) && has_more(501));
        let is_cut = |len: usize| clipped("a".repeat(len)).ends_with("256 KiB are shown.");
        assert!(!is_cut(256 << 10) && is_cut((256 << 10) + 1));
    }
}
