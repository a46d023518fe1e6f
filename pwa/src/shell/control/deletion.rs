//! Asks before a session is deleted, and names all that would go with its worktree.

use pleat_output::{
    format, reveal, sentences,
    view::{redraw, select, styled},
};
use pleat_protocol::manage::{Answer, Listing, Losses, Query, WorktreeReport};
use sycamore::{
    prelude::*,
    web::{
        events::change,
        tags::{div, h3, input, label, li, p, ul},
    },
};

use super::{ask, cards::Subject, disk_size, sheet::confirmation};
use crate::shell::{
    route::Route,
    session::ARMING_MILLIS,
    widgets::{armed_after, push_button},
};

#[derive(Clone, PartialEq)]
struct Removal {
    bytes: u64,
    worktree: Option<WorktreeReport>,
}

pub fn view(subject: Subject, back: impl Fn() + Copy + 'static) -> View {
    let (machine, problem) = (subject.machine(), subject.fleet.app.problem);
    let (removal, look_again) = (create_signal(None), create_signal(()));
    create_effect(move || {
        look_again.track();
        ask(machine, &Query::Removal { session: subject.id() }, move |answer| match answer {
            Ok(Answer::Removal { bytes, worktree }) => removal.set(Some(Removal { bytes, worktree })),
            other => problem.set(other.err()),
        });
    });
    // What the user agreed to lose of the worktree, while the daemon is at it.
    let request = create_signal(None::<Option<Losses>>);
    create_effect(move || {
        let Some(worktree) = request.get_clone() else { return };
        ask(machine, &Query::Delete { session: subject.id(), worktree }, move |answer| {
            let app = subject.fleet.app;
            sycamore::web::queue_microtask(move || match answer {
                _ if !request.is_alive() => {}
                Ok(_) if app.route.get_clone() == Route::List => subject.close(),
                Ok(_) => {
                    subject.is_open.set(false);
                    app.go(Route::List);
                }
                Err(why) => {
                    problem.set(Some(why));
                    removal.set(None);
                    request.set(None);
                    look_again.set(());
                }
            });
        });
    });
    redraw(
        move || (removal.get_clone(), request.with(Option::is_some)),
        move |standing| match standing {
            (_, true) => p().class("waiting").attr("role", "status").children("Deleting").into(),
            (Some(removal), _) => question(subject, removal, request, back),
            (None, _) => {
                (p().class("waiting").children("Checking what would go"), confirmation(back, View::new()))
                    .into()
            }
        },
    )
}

fn question(
    subject: Subject,
    removal: Removal,
    request: Signal<Option<Option<Losses>>>,
    back: impl Fn() + 'static,
) -> View {
    let losses = removal.worktree.as_ref().and_then(|report| report.losses.clone().ok());
    let takes_worktree = create_signal(losses == Some(Losses::default()));
    let is_armed = armed_after(ARMING_MILLIS);
    let words = format!(
        "Its transcript and attachments ({}) will be deleted from the computer. This cannot be undone. Your project and the agent's own record of the conversation stay.",
        disk_size(removal.bytes)
    );
    // Sent later, it might delete work that has been done since.
    let is_off = select(move || !is_armed.get() || !subject.machine().is_connected());
    let delete = move || {
        let agreed = losses.clone().filter(|_| takes_worktree.get());
        // In a task of its own, since it ends this scope.
        sycamore::web::queue_microtask(move || request.set(Some(agreed)));
    };
    let name = move || if takes_worktree.get() { "Delete session and worktree" } else { "Delete session" };
    let go_on =
        push_button("button danger", delete).bool_attr("disabled", is_off).children(redraw(name, View::from));
    let worktree = removal.worktree.map(|report| worktree(report, takes_worktree));
    (p().children(words), worktree, confirmation(back, go_on.into())).into()
}

fn worktree(WorktreeReport { path, branch, losses }: WorktreeReport, is_taken: Signal<bool>) -> View {
    let losses = match losses {
        Ok(losses) => losses,
        Err(why) => {
            return p().children((format!("The worktree {} stays. ", reveal(&path)), sentences(&why))).into();
        }
    };
    let about =
        if losses == Losses::default() { "All that it holds is merged." } else { "This is lost with them:" };
    let tick = input().attr("type", "checkbox").bool_attr("checked", is_taken.get());
    let option = label().class("option").children((
        tick.on(change, move |_| is_taken.set(!is_taken.get())),
        styled("option-name", format!("Also remove the worktree and the branch {}", reveal(&branch))),
        styled("option-about", format!("{}. {about}", reveal(&path))),
    ));
    let lists = (
        listing(&losses.uncommitted, "uncommitted change", "uncommitted changes"),
        listing(&losses.unmerged, "commit that is not merged", "commits that are not merged"),
        listing(&losses.ignored, "ignored file or folder", "ignored files and folders"),
    );
    let lists = (losses != Losses::default()).then(|| {
        let group = div().class("losses").attr("role", "group").attr("aria-label", "What would be lost");
        View::from(group.attr("tabindex", "0").children(lists))
    });
    (option, lists).into()
}

fn listing(Listing { names, count }: &Listing, one: &str, several: &str) -> View {
    if *count == 0 {
        return View::new();
    }
    let rest = (*count > names.len()).then(|| format!("and {} more", count - names.len()));
    let items = names.iter().map(|name| reveal(name)).chain(rest).map(|name| View::from(li().children(name)));
    (h3().children(format::count(*count as u64, one, several)), ul().children(items.collect::<Vec<_>>()))
        .into()
}
