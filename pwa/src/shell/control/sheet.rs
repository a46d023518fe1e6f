//! What can be done to a session as a whole.

use pleat_output::view::{live_text, redraw, select, styled};
use pleat_protocol::{command::Action, id::SessionId, manage::ExportFormat};
use sycamore::{
    prelude::*,
    web::{
        events::submit as on_submit,
        tags::{div, form, label, p},
    },
};
use web_sys::SubmitEvent;

use super::{
    cards::{Card, Opener, Subject},
    deletion, export,
    fleet::{Fleet, Key},
};
use crate::shell::{
    app::App,
    dialog::focus_close_button,
    widgets::{push_button, text_field},
};

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Choosing,
    Ending,
    Deleting,
}

/// For the session's own page.
pub fn of_page(app: &'static App, id: SessionId, is_open: Signal<bool>) -> View {
    view(Subject::new(Fleet::watch(app), Key(0, id), is_open), None)
}

pub fn view(subject: Subject, opener: Option<Opener>) -> View {
    let step = create_signal(Step::Choosing);
    let is_known = subject.part(|_| true);
    let back = move || {
        focus_close_button();
        step.set(Step::Choosing);
    };
    subject.frame(redraw(
        move || (step.get(), is_known.get() || step.get() == Step::Deleting),
        move |standing| match standing {
            (_, false) => p().class("waiting").children("Waiting for your computer").into(),
            (Step::Choosing, _) => choices(subject, opener, step),
            (Step::Ending, _) => ending(subject, back),
            (Step::Deleting, _) => deletion::view(subject, back),
        },
    ))
}

fn choices(subject: Subject, opener: Option<Opener>, step: Signal<Step>) -> View {
    let submit = move |action| subject.machine().submit_action(&subject.id(), action);
    let is_archived = subject.part(|summary| summary.archived);
    let wanted = create_signal(None);
    // It closes only once the row has moved, which it may not do under the pointer.
    create_effect(move || _ = (wanted.get() == Some(is_archived.get())).then(|| subject.close()));
    let archiving = move |is_archived: bool| {
        let archive = move || {
            wanted.set(Some(!is_archived));
            submit(Action::Archive { archived: !is_archived });
        };
        if is_archived {
            choice("", "Unarchive", "Put it back among the others.", archive)
        } else {
            choice("", "Archive", "Put it out of the way, until its next prompt.", archive)
        }
    };
    let prompt = opener.map(|opener| {
        let open = move || opener.open(subject.key.get_clone(), Card::Prompt);
        choice("for-phones", "Send a prompt", "Without opening the session.", open)
    });
    let parts = vec![
        prompt.into(),
        redraw(move || is_archived.get(), archiving),
        export::choice(subject, ExportFormat::Markdown),
        export::choice(subject, ExportFormat::Json),
        choice("", "End", "Close the agent and all that it runs.", move || step.set(Step::Ending)),
        choice("danger", "Delete", "Remove it from the computer for good.", move || step.set(Step::Deleting)),
    ];
    (renaming(subject), div().class("sheet-choices").children(parts)).into()
}

pub fn choice(
    tone: &'static str,
    name: &'static str,
    about: impl Into<View>,
    press: impl Fn() + 'static,
) -> View {
    push_button("sheet-choice", press)
        .attr("data-tone", tone)
        .children((styled("option-name", name), " ", styled("option-about", about)))
        .into()
}

fn renaming(subject: Subject) -> View {
    let title = subject.part(|summary| summary.title.clone());
    let typed = create_signal(title.get_clone());
    let mut before = title.get_clone();
    create_effect(move || {
        let is_untouched = typed.get_clone_untracked() == std::mem::replace(&mut before, title.get_clone());
        is_untouched.then(|| typed.set(before.clone()));
    });
    let is_same = select(move || [title.get_clone().as_str(), ""].contains(&typed.get_clone().trim()));
    let rename = move |event: SubmitEvent| {
        event.prevent_default();
        if !is_same.get() {
            focus_close_button();
            subject.machine().submit_action(&subject.id(), Action::Rename { title: typed.get_clone() });
        }
    };
    let field = label()
        .class("field")
        .children(text_field(typed).attr("aria-label", "Name").attr("maxlength", "200"));
    let save =
        sycamore::web::tags::button().class("button").bool_attr("disabled", is_same).children("Rename");
    form().class("renaming").on(on_submit, rename).children((field, save)).into()
}

fn ending(subject: Subject, back: impl Fn() + 'static) -> View {
    let is_busy = subject.part(|summary| summary.turn.is_some());
    let words = live_text(move || {
        let turn = if is_busy.get() { "The turn that is running will be cut short. " } else { "" };
        format!(
            "{turn}The agent, its background tasks and the session's terminals will end. The conversation stays, and your next prompt resumes it."
        )
    });
    let end = move || {
        subject.machine().submit_action(&subject.id(), Action::End);
        subject.close();
    };
    // Sent later, it would end whatever runs by then.
    let is_off = move || !subject.machine().is_connected();
    let go_on = push_button("button danger", end).bool_attr("disabled", is_off).children("End session");
    (p().children(words), confirmation(back, go_on.into())).into()
}

/// Focus starts on the way back.
pub fn confirmation(back: impl Fn() + 'static, go_on: View) -> View {
    let node = create_node_ref();
    on_mount(move || _ = wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlElement>(node.get()).focus());
    div().class("go-on").children((push_button("button", back).r#ref(node).children("Cancel"), go_on)).into()
}
