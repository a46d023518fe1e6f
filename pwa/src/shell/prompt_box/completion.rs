//! The list that offers commands after `/`, and file names after `@`.

use std::rc::Rc;

use pleat_output::view::{live_text, redraw, select, set_if_changed, when};
use pleat_protocol::{
    menu::SlashCommand,
    message::{Reply, Request},
};
use sycamore::{
    prelude::*,
    web::{
        events::mousedown,
        tags::{div, p},
    },
};
use web_sys::MouseEvent;

use super::{Field, token::Token};
use crate::shell::{
    listbox::{Item, Listbox},
    menu::{Offered, Place, failure_in},
};

/// More than this are found sooner by typing another letter.
const MAX_COMMANDS: usize = 100;

/// A query, and its paths or the reason why there are none.
type Found = Option<(String, Result<Vec<String>, String>)>;

#[derive(Clone, Copy)]
pub struct Completion {
    pub list: Listbox,
    /// Whether the list for what is typed is on its way.
    pub is_waiting: ReadSignal<bool>,
    place: Place,
    field: Field,
    token: Signal<Option<Token>>,
    offered: ReadSignal<Offered>,
    found: Signal<Found>,
}

impl Completion {
    pub fn new(place: Place, field: Field) -> Self {
        let (token, found): (Signal<Option<Token>>, Signal<Found>) =
            (create_signal(None), create_signal(None));
        let offered = place.menu(select(move || token.get_clone().is_some_and(|token| token.is_command)));
        create_effect(move || match token.get_clone() {
            Some(Token { is_command: false, query, .. }) => {
                let request = Request::Files { folder: place.folder.get_clone(), query: query.clone() };
                place.app.query(request, move |reply| {
                    let paths = if let Reply::Files { paths } = reply {
                        Ok(paths.clone())
                    } else {
                        Err(failure_in(reply))
                    };
                    found.set(Some((query.clone(), paths)));
                });
            }
            _ => set_if_changed(found, None),
        });
        let items = select(move || match (token.get_clone(), offered.get_clone(), found.get_clone()) {
            (Some(token), Some(Ok(menu)), _) if token.is_command => commands(&menu.commands, &token.query),
            (Some(token), _, Some((_, Ok(paths)))) if !token.is_command => paths
                .into_iter()
                .map(|path| Item { value: path.clone(), name: path, ..Item::default() })
                .collect(),
            _ => Vec::new(),
        });
        let is_waiting = select(move || {
            let is_unanswered = token.get_clone().is_some_and(|token| {
                if token.is_command {
                    offered.with(Option::is_none)
                } else {
                    found.with(|found| found.as_ref().is_none_or(|(query, _)| *query != token.query))
                }
            });
            is_unanswered && place.app.is_connected()
        });
        let list = Listbox { id: "completions", items, active: create_signal(0) };
        create_effect(move || {
            items.track();
            list.active.set(0);
        });
        Self { list, is_waiting, place, field, token, offered, found }
    }

    pub fn is_open(self) -> bool {
        self.token.with(Option::is_some)
    }

    /// If the caret is in something that can be completed.
    pub fn open(self) {
        set_if_changed(self.token, self.field.around_caret().and_then(|(before, _)| Token::ending(&before)));
    }

    /// Only typing opens it again.
    pub fn close(self) {
        set_if_changed(self.token, None);
    }

    pub fn follow_caret(self) {
        if self.is_open() {
            self.open();
        }
    }

    pub fn is_typed(self, item: &Item) -> bool {
        self.token.get_clone().is_some_and(|token| token.query == item.value)
    }

    /// The text on either side of the caret, with `item` put in.
    pub fn completed_by(self, item: &Item) -> Option<(String, String)> {
        let (before, after) = self.field.around_caret()?;
        Some(Token::ending(&before)?.completed(&item.value, &before, &after))
    }

    pub fn needs_terminal(self, name: &str) -> bool {
        let menu = self.offered.get_clone().and_then(Result::ok);
        menu.is_some_and(|menu| {
            menu.commands.iter().any(|command| command.terminal_only && command.name == name)
        })
    }

    pub fn view(self, pick: Rc<dyn Fn(Item)>) -> View {
        let draw = move || {
            let pick = pick.clone();
            let options = redraw(
                move || self.list.items.with(|items| !items.is_empty()).then(|| self.title()),
                move |title| title.map(|title| View::from(self.list.view(title, pick.clone()))),
            );
            div()
                .class("completions")
                // Focus stays in the box, and a phone's keyboard stays up.
                .on(mousedown, |event: MouseEvent| event.prevent_default())
                .children((p().attr("role", "status").children(live_text(move || self.title())), options))
        };
        when(move || self.is_open(), draw)
    }

    fn title(self) -> String {
        let is_command = self.token.get_clone().is_some_and(|token| token.is_command);
        let answer = if is_command {
            self.offered.get_clone().map(Result::err)
        } else {
            self.found.get_clone().map(|(_, paths)| paths.err())
        };
        match (answer, is_command, self.list.items.with(Vec::is_empty)) {
            (None, false, _) if self.place.app.is_connected() => "Looking for files".into(),
            (None, ..) => self.place.waiting_words(),
            (Some(Some(failure)), ..) => failure,
            (_, true, false) => format!("{}'s commands and skills", self.place.agent_name()),
            (_, true, true) => "No command matches".into(),
            (_, false, false) => "Files".into(),
            (_, false, true) => "No file matches".into(),
        }
    }
}

/// The name itself comes first, then names that begin so, then those that hold it anywhere.
fn commands(all: &[SlashCommand], query: &str) -> Vec<Item> {
    let query = query.to_ascii_lowercase();
    let mut ranks: [Vec<&SlashCommand>; 3] = Default::default();
    for command in all {
        match command.name.to_ascii_lowercase().find(&query) {
            Some(0) if command.name.len() == query.len() => ranks[0].push(command),
            Some(0) => ranks[1].push(command),
            Some(_) => ranks[2].push(command),
            None => {}
        }
    }
    let item = |command: &SlashCommand| Item {
        value: command.name.clone(),
        name: format!("/{}", command.name),
        hint: command.hint.clone(),
        about: command.description.clone(),
        tag: if command.terminal_only { "terminal only" } else { "" },
        ..Item::default()
    };
    ranks.concat().into_iter().take(MAX_COMMANDS).map(item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn up_to_100_commands_are_listed() {
        let command = SlashCommand {
            name: "a".into(),
            description: String::new(),
            hint: String::new(),
            terminal_only: false,
        };
        assert_eq!([100, 101].map(|count| commands(&vec![command.clone(); count], "").len()), [100, 100]);
    }
}
