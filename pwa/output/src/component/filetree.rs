//! Paths as a tree.

use pleat_protocol::component::props::{FileTree, Operation, TreeItem};
use sycamore::{
    prelude::*,
    web::tags::{li, ul},
};

use super::{Host, Kept, detail, press};
use crate::{reveal, view::styled};

/// Deeper names run together, so that no path can nest the page without end.
const MAX_DEPTH: usize = 16;

#[derive(Default)]
struct Branch {
    name: String,
    item: Option<TreeItem>,
    is_folder: bool,
    children: Vec<Branch>,
}

pub fn view(FileTree { items }: FileTree, kept: Kept, host: &Host) -> View {
    branches(grow(items).children, "", kept, host)
}

fn grow(items: Vec<TreeItem>) -> Branch {
    let mut root = Branch::default();
    for item in items {
        let mut branch = &mut root;
        for name in item.path.trim_end_matches('/').splitn(MAX_DEPTH, '/') {
            branch.is_folder = true;
            let known = branch.children.iter().position(|child| child.name == name).unwrap_or_else(|| {
                branch.children.push(Branch { name: name.into(), ..Branch::default() });
                branch.children.len() - 1
            });
            branch = &mut branch.children[known];
        }
        branch.is_folder |= item.path.ends_with('/');
        branch.item = Some(item);
    }
    root.children.iter_mut().for_each(join_chains);
    root
}

fn join_chains(branch: &mut Branch) {
    while branch.item.is_none() && matches!(&branch.children[..], [only] if only.is_folder) {
        let only = branch.children.remove(0);
        *branch = Branch { name: format!("{}/{}", branch.name, only.name), ..only };
    }
    branch.children.iter_mut().for_each(join_chains);
}

fn branches(mut children: Vec<Branch>, within: &str, kept: Kept, host: &Host) -> View {
    children.sort_by_key(|child| !child.is_folder);
    let row = |Branch { name, item, is_folder, children }| {
        let TreeItem { path, change, detail: more } = item.unwrap_or_default();
        let tag = change.map(|change| {
            View::from(
                sycamore::web::tags::span()
                    .class("tag")
                    .attr("data-change", change.word())
                    .children(change.word()),
            )
        });
        let row: View = if is_folder {
            let whole = format!("{within}{name}/");
            let inside = branches(children, &whole, kept, host);
            let heading = (styled("path", reveal(&name) + "/"), tag).into();
            kept.fold(whole, heading, true, (detail(&more), inside).into())
        } else {
            let (open, operation) =
                (host.open.clone(), if change.is_some() { Operation::GitDiff } else { Operation::ReadFile });
            let file = press("leaf path", move || open.iter().for_each(|open| open(operation, path.clone())))
                .attr("title", operation.word());
            (file.children(reveal(&name)), tag, detail(&more)).into()
        };
        View::from(li().children(row))
    };
    ul().class("tree").children(children.into_iter().map(row).collect::<Vec<_>>()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(branch: &Branch) -> String {
        let inside: Vec<_> = branch.children.iter().map(outline).collect();
        if branch.is_folder { format!("{}({})", branch.name, inside.join(" ")) } else { branch.name.clone() }
    }

    #[test]
    fn repeats_merge_and_chains_of_single_folders_join() {
        let paths = ["a/b/c/d.rs", "a/b/c/e.rs", "a/b/c/d.rs", "empty/", "top"];
        let items = paths.map(|path| TreeItem { path: path.into(), ..TreeItem::default() });
        assert_eq!(outline(&grow(items.into())), "(a/b/c(d.rs e.rs) empty() top)");
    }

    #[test]
    fn names_past_the_16th_run_together() {
        for (names, end) in [(16, "(b))"), (17, "(a/b))")] {
            let item = TreeItem { path: "a/".repeat(names - 1) + "b", ..TreeItem::default() };
            assert!(outline(&grow(vec![item])).ends_with(end), "{names}");
        }
    }
}
