//! What the parts of the map share, and what the user can do to it. It outlasts the panel's closing.

use std::{collections::BTreeMap, ops::Range, rc::Rc};

use pleat_output::view::{select, set_if_changed};
use pleat_protocol::context::{
    map::{Answer, Card, Deed, Form, Head, Map, Query, Wish},
    op::{Clamp, Op},
};
use sycamore::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{FocusOptions, HtmlElement};

use super::{
    asking::ask_once,
    editor::Draft,
    picture::{Picture, Spot},
    wording::Look,
};
use crate::shell::{session::store::Store, shell_command::tab};

#[derive(Clone, Copy)]
pub struct Model {
    pub store: Store,
    pub scope: NodeHandle,
    pub panel: NodeRef,
    pub is_full: Signal<bool>,
    pub picture: Signal<Rc<Picture>>,
    /// What the replay shows in its place.
    pub past: Signal<Option<Rc<Picture>>>,
    /// Why there is no newer picture.
    pub failure: Signal<Option<String>>,
    pub spots: ReadSignal<Rc<Vec<Spot>>>,
    /// The folded groups whose members show, by their first place.
    pub peeked: Signal<Vec<u32>>,
    pub cursor: Signal<Option<Spot>>,
    /// Where a selection of several began.
    pub anchor: Signal<Option<Spot>>,
    pub span: ReadSignal<Option<Range<u32>>>,
    /// Whether a plain press extends the selection, since a finger has no Shift.
    pub is_extending: Signal<bool>,
    pub hovered: Signal<Option<Spot>>,
    /// By place, each with the version for which it was asked.
    pub cards: Signal<BTreeMap<u32, (u64, Rc<Card>)>>,
    /// The places that the list of cards shows.
    pub listed: Signal<Vec<u32>>,
    pub draft: Signal<Option<Draft>>,
    pub typed: Signal<String>,
    /// Who steers, if another tab or device does.
    pub controller: Signal<Option<String>>,
    /// Setting it asks about the lease at once.
    pub wish: Signal<Wish>,
    /// Whether the question about turning steering on is open.
    pub asks_consent: Signal<bool>,
    /// Why the latest deed was refused.
    pub notice: Signal<Option<String>>,
}

impl Model {
    pub fn new(store: Store) -> Self {
        let (picture, peeked) = (create_signal(Rc::<Picture>::default()), create_signal(Vec::new()));
        let (cursor, anchor, past) =
            (create_signal(None), create_signal(None), create_signal(None::<Rc<Picture>>));
        Self {
            store,
            scope: use_current_scope(),
            panel: create_node_ref(),
            is_full: create_signal(false),
            picture,
            past,
            failure: create_signal(None),
            spots: select(move || {
                Rc::new(past.get_clone().unwrap_or_else(|| picture.get_clone()).spots(&peeked.get_clone()))
            }),
            peeked,
            cursor,
            anchor,
            span: select(move || Some(picture.get_clone().span(anchor.get()?, cursor.get()?))),
            is_extending: create_signal(false),
            hovered: create_signal(None),
            cards: create_signal(BTreeMap::new()),
            listed: create_signal(Vec::new()),
            draft: create_signal(None),
            typed: create_signal(String::new()),
            controller: create_signal(None),
            wish: create_signal(Wish::Keep),
            asks_consent: create_signal(false),
            notice: create_signal(None),
        }
    }

    pub fn picture(self) -> Rc<Picture> {
        self.past.get_clone().unwrap_or_else(|| self.picture.get_clone())
    }

    pub fn is_past(self) -> bool {
        self.past.with(Option::is_some)
    }

    pub fn head<T>(self, pick: impl FnOnce(&Head) -> T) -> T {
        pick(&self.picture().head)
    }

    pub fn look(self, spot: Spot) -> Look {
        Look::of(&self.picture(), spot)
    }

    pub fn card(self, at: u32) -> Option<Rc<Card>> {
        self.cards.with(|cards| Some(cards.get(&at)?.1.clone()))
    }

    pub fn is_loaded(self) -> bool {
        self.picture().version > 0
    }

    /// Whether any tab could steer it.
    pub fn is_steerable(self) -> bool {
        self.is_loaded() && self.head(|head| head.steering.refusal.is_none())
    }

    pub fn can_steer(self) -> bool {
        self.is_steerable()
            && !self.is_past()
            && self.controller.with(Option::is_none)
            && self.store.app.is_connected()
    }

    pub fn take(self, map: Map) {
        let mut picture = Picture::clone(&self.picture.get_clone());
        let has_moved = picture.layout != map.layout;
        let picked = self.cursor.get().and_then(|spot| Some((spot, self.card(spot.at)?.id.clone())));
        picture.take(map);
        let peeked = if has_moved { Vec::new() } else { self.peeked.get_clone() };
        let kept =
            |spot: Signal<Option<Spot>>| picture.square_of(spot.get().filter(|_| !has_moved)?, &peeked);
        let (cursor, anchor) = (kept(self.cursor), kept(self.anchor));
        batch(|| {
            if has_moved {
                self.cards.set(BTreeMap::new());
            }
            self.picture.set(Rc::new(picture));
            set_if_changed(self.peeked, peeked);
            set_if_changed(self.cursor, cursor);
            set_if_changed(self.anchor, anchor);
        });
        if let Some((spot, id)) = picked.filter(|_| has_moved) {
            ask_once(self, &Query::Place(id), move |answer| {
                if let (Ok(Answer::Block(Some(at))), None) = (answer, self.cursor.get()) {
                    self.cursor.set(self.picture().square_of(Spot { at, ..spot }, &[]));
                }
            });
        }
    }

    /// With `extends`, it selects all from the square that was picked before.
    pub fn pick(self, spot: Spot, extends: bool) {
        let goes_on = self.is_extending.get() && self.anchor.get().is_some();
        let anchor = self.anchor.get().or(self.cursor.get()).filter(|_| extends || goes_on);
        batch(|| {
            set_if_changed(self.is_extending, goes_on);
            set_if_changed(self.anchor, anchor);
            set_if_changed(self.cursor, Some(spot));
            set_if_changed(self.notice, None);
        });
    }

    /// Picks a block, and peeks into the group that hides it.
    pub fn go_to(self, at: u32) {
        if let Some(group) = self.picture().square_of(Spot::block(at), &self.peeked.get_clone()) {
            if !group.is_block {
                self.toggle_peek(group.at);
            }
            self.anchor.set(None);
            self.pick(Spot::block(at), false);
        }
    }

    pub fn toggle_peek(self, from: u32) {
        self.peeked.update(|peeked| match peeked.iter().position(|it| *it == from) {
            Some(index) => _ = peeked.swap_remove(index),
            None => peeked.push(from),
        });
    }

    /// Groups a selection of several, and otherwise folds or unfolds what is picked.
    pub fn activate(self) {
        let (picture, Some(Spot { at: id, is_block })) = (self.picture(), self.cursor.get()) else { return };
        self.apply(vec![match self.span.get_clone() {
            Some(span) => Op::Group { first: span.start, last: span.end - 1, summary: None },
            None if is_block && picture.tile(id).is_some_and(|tile| tile.form == Form::Folded) => {
                Op::Unfold { id }
            }
            None if is_block => Op::Fold { id, digest: None },
            None if picture.group_at(id).is_some_and(|group| group.is_folded) => Op::UnfoldGroup { id },
            None => Op::FoldGroup { id },
        }]);
    }

    pub fn apply(self, ops: Vec<Op<u32>>) {
        let anchor = self.anchor.get();
        self.steer_then(
            Deed::Ops(ops),
            Box::new(move |is_done| {
                if is_done && anchor.is_some() && self.anchor.get() == anchor {
                    self.focus();
                    self.anchor.set(None);
                }
            }),
        );
    }

    pub fn steer(self, deed: Deed<u32>) {
        self.steer_then(deed, Box::new(|_| {}));
    }

    /// `ended` is told whether it was done. If not, the notice says why.
    pub fn steer_then(self, deed: Deed<u32>, ended: Box<dyn Fn(bool)>) {
        let refusal = match self.controller.with(Option::is_some) {
            true => Some(Clamp::ReadOnly.why().into()),
            false if self.is_past() => {
                Some("This is how the context was. Slide back to now to change it.".into())
            }
            false if self.store.app.is_connected() => self.head(|head| head.steering.refusal.clone()),
            false => Some("Nothing can be changed until your computer answers.".into()),
        };
        set_if_changed(self.notice, refusal.clone());
        if refusal.is_some() {
            return ended(false);
        }
        let picture = self.picture();
        let query = Query::Steer { surface: tab(), layout: picture.layout, rev: picture.head.rev, deed };
        ask_once(self, &query, move |answer| {
            let refusal = match answer {
                Ok(Answer::Steered(clamps)) => clamps
                    .into_iter()
                    .flatten()
                    .find(|clamp| *clamp != Clamp::Noop)
                    .map(|clamp| clamp.why().into()),
                answer => {
                    // Somebody may have taken control.
                    self.wish.set(Wish::Keep);
                    answer.err()
                }
            };
            let is_done = refusal.is_none();
            set_if_changed(self.notice, refusal);
            ended(is_done);
        });
    }

    /// Gives the keys to the blocks, as when the button that had them is about to go.
    pub fn focus(self) {
        let Some(panel) = self.panel.try_get().map(JsCast::unchecked_into::<HtmlElement>) else { return };
        let blocks = panel.query_selector("[role=listbox]").ok().flatten();
        let options = FocusOptions::new();
        options.set_prevent_scroll(true);
        _ = blocks.map_or(panel, JsCast::unchecked_into).focus_with_options(&options);
    }
}
