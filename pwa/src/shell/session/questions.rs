//! The questions within an ask, and the user's replies to them.

use std::rc::Rc;

use pleat_output::{reveal, view::styled};
use pleat_protocol::document::{Question, QuestionOption, QuestionReply};
use sycamore::{
    prelude::*,
    web::{
        document,
        events::{change, click, keydown},
        tags::{HtmlFieldset, div, fieldset, input, label, legend},
    },
};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, HtmlElement, KeyboardEvent, MouseEvent};

use super::ask::{MAX_TYPED_LEN, is_enter};
use crate::{browser::jottings::Jottings, shell::widgets::text_field};

/// One for each question, in order.
#[derive(Clone, Copy)]
pub struct Replies(Signal<Vec<Reply>>);

#[derive(Clone, Copy)]
struct Reply {
    multiple: bool,
    picked: Signal<Vec<usize>>,
    text: Signal<String>,
}

impl Replies {
    pub fn new(questions: &[Question], jottings: &Jottings) -> Self {
        let begun = |(number, question): (usize, &Question)| Reply {
            multiple: question.multiple,
            picked: create_signal(Vec::new()),
            text: jottings.field(number.to_string()),
        };
        Self(create_signal(questions.iter().enumerate().map(begun).collect()))
    }

    pub fn read(self) -> Vec<QuestionReply> {
        self.0.get_clone().into_iter().map(Reply::read).collect()
    }

    pub fn are_complete(self) -> bool {
        self.unanswered().is_empty()
    }

    /// For several questions, of which a small screen shows only one.
    pub fn progress(self) -> Option<String> {
        let count = self.0.with(Vec::len);
        (count > 1).then(|| format!("{} of {count} answered", count - self.unanswered().len()))
    }

    /// Enter leads to the next unanswered question, and after the last it calls `answer`.
    pub fn view(self, questions: &[Question], answer: Option<Rc<dyn Fn()>>) -> View {
        let draw = |(number, (reply, question)): (usize, (Reply, &Question))| -> View {
            let answer = answer.clone();
            let on_key = move |event: KeyboardEvent| {
                if is_enter(&event) {
                    event.prevent_default();
                    match self.bring_next_into_view() {
                        Some(next) => {
                            let control = next.query_selector("input").ok().flatten();
                            _ = control.map(|control| control.unchecked_into::<HtmlElement>().focus());
                        }
                        None => _ = answer.as_ref().map(|answer| answer()),
                    }
                }
            };
            reply.view(number, question, self).on(keydown, on_key).into()
        };
        self.0.get_clone().into_iter().zip(questions).enumerate().map(draw).collect::<Vec<_>>().into()
    }

    fn unanswered(self) -> Vec<usize> {
        let replies = self.read().into_iter().enumerate();
        replies
            .filter(|(_, reply)| reply.picked.is_empty() && reply.text.is_empty())
            .map(|(number, _)| number)
            .collect()
    }

    fn bring_next_into_view(self) -> Option<Element> {
        let next = document().get_element_by_id(&format!("question-{}", self.unanswered().first()?))?;
        next.scroll_into_view();
        Some(next)
    }
}

impl Reply {
    /// Where only one answer is wanted, the user's own words take the place of a picked option.
    fn read(self) -> QuestionReply {
        let text = self.text.with(|text| text.trim().to_owned());
        let picked = if self.multiple || text.is_empty() { self.picked.get_clone() } else { Vec::new() };
        QuestionReply { picked, text }
    }

    fn toggle(self, option: usize) {
        if self.multiple {
            self.picked.update(|picked| match picked.binary_search(&option) {
                Ok(position) => _ = picked.remove(position),
                Err(position) => picked.insert(position, option),
            });
        } else {
            self.picked.set(vec![option]);
            self.text.set(String::new());
        }
    }

    fn view(self, number: usize, question: &Question, all: Replies) -> HtmlFieldset {
        let option = |(index, option): (usize, &QuestionOption)| -> View {
            let control = input()
                .attr("type", if self.multiple { "checkbox" } else { "radio" })
                .attr("name", format!("question-{number}"))
                .prop("checked", move || JsValue::from(self.read().picked.contains(&index)))
                .on(change, move |_| self.toggle(index));
            // An arrow key also clicks, with a count of zero, and must leave its question in view.
            let move_on = move |event: MouseEvent| {
                if !self.multiple && event.detail() > 0 {
                    self.toggle(index);
                    all.bring_next_into_view();
                }
            };
            let name = styled("option-name", option.label.clone());
            label()
                .class("option")
                .on(click, move_on)
                .children((control, name, styled("option-about", reveal(&option.description))))
                .into()
        };
        let options: Vec<_> = question.options.iter().enumerate().map(option).collect();
        let own_words = text_field(self.text)
            .attr("aria-label", "Your own answer")
            .attr("placeholder", "Your own answer")
            .attr("maxlength", MAX_TYPED_LEN);
        let any_number = self.multiple.then(|| styled("hint", " Pick any number."));
        let parts = (
            legend().children((styled("label", question.header.clone()), reveal(&question.text), any_number)),
            div().class("options").children(options),
            div().class("field").children(own_words),
        );
        fieldset().id(format!("question-{number}")).class("question").children(parts)
    }
}
