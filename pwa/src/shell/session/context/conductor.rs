//! The conductor: picking one, agreeing to its locks, and what it is doing.

use pleat_output::{
    format::count,
    reveal,
    view::{icon, live_text, redraw, select, set_if_changed, styled},
};
use pleat_protocol::context::{
    Locks,
    conducting::{Conducting, Consent, Offer},
    map::{Answer, Query},
};
use sycamore::{
    prelude::*,
    web::tags::{div, li, p, section, span, ul},
};

use super::{
    access::confirmation,
    asking::{ask, ask_once},
    model::Model,
    wording::number,
};
use crate::shell::{
    dialog::modal,
    shell_command::tab,
    widgets::push_button,
    words::{dollars, dotted, tokens},
};

const CHEVRON: &str = "m7 10 5 5 5-5";

const ON_DETACHING: &str =
    "You can detach it at any time. What it has folded then stays folded, and becomes yours.";

#[derive(Clone, Copy)]
struct Picker {
    model: Model,
    is_open: Signal<bool>,
    /// The conductor that is starting, which may take seconds.
    starting: Signal<Option<String>>,
    wanted: Signal<Option<(Offer, Consent)>>,
    asks_consent: Signal<bool>,
}

pub fn view(model: Model) -> View {
    let picker = Picker {
        model,
        is_open: create_signal(false),
        starting: create_signal(None),
        wanted: create_signal(None),
        asks_consent: create_signal(false),
    };
    let attached = select(move || model.head(|head| head.conductor.clone()));
    let told = move |tell: fn(&Conducting) -> String| attached.with(|it| it.as_ref().map(tell));
    let name = live_text(move || told(|it| reveal(&it.id)).unwrap_or("none".into()));
    let button = push_button("map-conductor-name", move || picker.is_open.set(true))
        .attr("aria-haspopup", "dialog")
        .bool_attr("disabled", move || !model.can_steer())
        .children((styled("map-facts", "Conductor "), styled("map-name", name), icon("", CHEVRON)));
    let status = live_text(move || match (picker.starting.get_clone(), told(|it| reveal(&it.status))) {
        (Some(id), _) => format!("Starting {id}."),
        (_, Some(_)) if !model.head(|head| head.steering.is_on) => {
            "Only a preview until steering is on.".into()
        }
        (_, status) => status.unwrap_or_default(),
    });
    let figures = p()
        .class("map-facts")
        .bool_attr("data-late", move || attached.with(|it| it.as_ref().is_some_and(|it| it.timeouts > 0)))
        .children(live_text(move || told(figures).unwrap_or_default()));
    let agree = move || {
        if let Some((offer, consent)) = picker.wanted.get_clone() {
            picker.attach(Some(offer), consent.locks);
        }
    };
    let terms = move || picker.wanted.with(|wanted| wanted.as_ref().map(terms).unwrap_or_default());
    section()
        .class("map-conductor")
        .attr("aria-label", "Conductor")
        .children((
            button,
            p().class("hint").attr("role", "status").children(status),
            figures,
            modal(picker.is_open, "Pick a conductor", move || picker.offers()),
            confirmation(picker.asks_consent, "Let it take over?", terms, "Attach", agree),
        ))
        .into()
}

impl Picker {
    fn offers(self) -> View {
        let offers = create_signal(None);
        ask(self.model, &Query::Conductors, move |answer| offers.set(Some(answer)));
        let list = move |answer| match answer {
            Some(Ok(Answer::Conductors(offers))) => {
                let all = offers.into_iter().map(Some).chain([None]);
                View::from(ul().children(all.map(|offer| self.offer(offer)).collect::<Vec<_>>()))
            }
            Some(Err(why)) => p().class("waiting").attr("role", "alert").children(why).into(),
            _ => p().class("waiting").children("Loading the conductors").into(),
        };
        let about =
            p().class("hint").children("A conductor folds by itself, to keep the context under its budget.");
        div().class("map-offers").children((about, redraw(move || offers.get_clone(), list))).into()
    }

    fn offer(self, offer: Option<Offer>) -> View {
        let none = || Offer { id: "none".into(), about: "You fold by hand.".into(), ..Offer::default() };
        let Offer { id, about, is_recommended, calls_model, limit } = offer.clone().unwrap_or_else(none);
        let attached =
            self.model.picture.with_untracked(|it| it.head.conductor.as_ref().map(|it| it.id.clone()));
        let is_attached = attached.as_ref() == offer.as_ref().map(|offer| &offer.id);
        let pick = move || {
            // Closing it ends the scope of this button.
            let offer = offer.clone();
            self.is_open.set(false);
            if !is_attached {
                self.attach(offer, Locks::default());
            }
        };
        let tag = dotted(&[
            is_recommended.then(|| "recommended".into()),
            calls_model.then(|| "calls the model".into()),
        ]);
        let limit = limit.map(|limit| styled("map-offer-limit", limit));
        let words = (
            styled("map-name", reveal(&id)),
            styled("item-tag", tag),
            span().class("item-about").children(about),
            limit,
        );
        li().children(
            push_button("map-offer", pick).attr("aria-current", is_attached.to_string()).children(words),
        )
        .into()
    }

    fn attach(self, offer: Option<Offer>, agreed: Locks) {
        let (model, conductor) = (self.model, offer.as_ref().map(|offer| offer.id.clone()));
        set_if_changed(model.notice, None);
        self.starting.set(conductor.clone());
        ask_once(model, &Query::Conduct { surface: Some(tab()), conductor, agreed }, move |answer| {
            if !self.starting.is_alive() {
                return;
            }
            self.starting.set(None);
            match answer {
                Ok(Answer::Consent(Some(consent))) => {
                    self.wanted.set(offer.clone().zip(Some(consent)));
                    self.asks_consent.set(true);
                }
                answer => set_if_changed(model.notice, answer.err()),
            }
        });
    }
}

fn terms((offer, consent): &(Offer, Consent)) -> Vec<String> {
    let opening = format!("While {} is attached:", reveal(&offer.id));
    let cost =
        offer.calls_model.then(|| "It has the session's model write summaries, which you pay for.".into());
    [opening].into_iter().chain(consent.terms()).chain(cost).chain([ON_DETACHING.into()]).collect()
}

/// "held 3 of 1,000 ms · 0 time-outs · 2 model calls, 24k tokens, $0.12".
fn figures(Conducting { hold_ms, last_hold_ms, timeouts, spent, .. }: &Conducting) -> String {
    let calls = (spent.completions > 0).then(|| {
        let (calls, cost) =
            (count(spent.completions, "model call", "model calls"), spent.micro_usd.map(dollars));
        let cost = cost.map(|cost| format!(", {cost}")).unwrap_or_default();
        format!("{calls}, {} tokens{cost}", tokens(spent.input_tokens.saturating_add(spent.output_tokens)))
    });
    let hold = match hold_ms {
        0 => "holds no request".into(),
        _ => format!("held {} of {} ms", number(*last_hold_ms), number(*hold_ms)),
    };
    dotted(&[Some(hold), (*hold_ms > 0).then(|| count(*timeouts, "time-out", "time-outs")), calls])
}
