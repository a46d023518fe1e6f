//! A question that the agent drew. Its answer is an ordinary prompt.

use pleat_output::{
    component, reveal,
    view::{redraw, styled},
};
use pleat_protocol::component::{
    Control,
    props::{Answer, Question},
};
use sycamore::{
    prelude::*,
    web::{
        events::submit,
        tags::{button, div, form, p},
    },
};
use web_sys::SubmitEvent;

use super::Shown;
use crate::shell::widgets::{push_button, text_field};

pub fn view(shown: Shown, Question { text, options, multiple, suggested }: Question) -> View {
    let is_open = move || shown.store.state.with(|state| state.board.questions.contains(&shown.entry));
    let jottings = move || shown.store.jottings().on_question(shown.entry);
    let (picked, own) = (create_signal(Vec::new()), jottings().field("answer".into()));
    let answer_with = move |picked, words| {
        if !shown.must_wait() {
            jottings().discard();
            shown.submit(Control::Answer(picked, words));
        }
    };
    let option = |(index, Answer { label, detail }): (usize, Answer)| {
        let is_picked = move || picked.get_clone().contains(&index);
        let press = move || match multiple {
            true if is_picked() => picked.update(|all| all.retain(|it| *it != index)),
            true => picked.update(|all| all.push(index)),
            false => answer_with(vec![index], String::new()),
        };
        let tag = (suggested.as_ref() == Some(&label)).then(|| styled("tag", "suggested"));
        let choice =
            push_button("answer", press).bool_attr("disabled", move || !is_open() || shown.must_wait());
        let choice = choice
            .attr("aria-pressed", move || multiple.then(|| is_picked().to_string()))
            .children((reveal(&label), tag));
        View::from(div().children((choice, detail.map(|detail| styled("detail", component::line(&detail))))))
    };
    let send = move |event: SubmitEvent| {
        event.prevent_default();
        answer_with(picked.get_clone(), own.get_clone());
    };
    let ending = move |(is_open, answer): (bool, Option<String>)| -> View {
        match answer {
            Some(answer) => {
                p().class("answered").children(format!("You answered: {}", reveal(&answer))).into()
            }
            None if !is_open => p().class("answered").children("Closed without an answer").into(),
            None => {
                let is_empty = move || picked.get_clone().is_empty() && own.get_clone().trim().is_empty();
                let field = text_field(own)
                    .attr("aria-label", "Your own answer")
                    .attr("placeholder", "Your own answer");
                let go = button()
                    .class("button")
                    .bool_attr("disabled", move || is_empty() || shown.must_wait())
                    .children("Send answer");
                form()
                    .class("own-answer")
                    .on(submit, send)
                    .children((div().class("field").children(field), go))
                    .into()
            }
        }
    };
    // As it will be sent, so with no markup that could hide a word.
    let asked = p().class("asked").attr("dir", "auto").children(reveal(&text));
    let options =
        div().class("answers").children(options.into_iter().enumerate().map(option).collect::<Vec<_>>());
    (asked, options, redraw(move || (is_open(), shown.component.get_clone().answer), ending)).into()
}
