//! A conductor's end of the contract: keeps its view, gives it one thing at a time, and releases each hold once it has
//! nothing more to propose.

use std::collections::VecDeque;

use pleat_protocol::context::op::Op;

use crate::{
    view::View,
    wire::{Completion, Declaration, Departure, FromConductor, MAX_OPS, ToConductor},
};

/// How many proposals may follow from one piece of news, so that no strategy can go round for ever.
const MAX_ROUNDS: usize = 6;

pub trait Conductor: Send {
    fn declare(&self) -> Declaration;
    /// It is called again with the verdict of each proposal, and with nothing else until then.
    fn handle(&mut self, view: &View, news: &ToConductor, desk: &mut Desk);
}

pub struct Seat {
    conductor: Box<dyn Conductor>,
    view: View,
    desk: Desk,
    waiting: VecDeque<ToConductor>,
    is_lost: bool,
}

/// What a conductor acts through.
#[derive(Default)]
pub struct Desk {
    /// Present while a request waits for it.
    pub departure: Option<Departure>,
    messages: Vec<FromConductor>,
    last_id: u64,
    is_proposing: bool,
    rounds_left: usize,
    status: String,
}

impl Seat {
    pub fn new(conductor: Box<dyn Conductor>) -> Self {
        Self {
            conductor,
            view: View::default(),
            desk: Desk::default(),
            waiting: VecDeque::new(),
            is_lost: false,
        }
    }

    pub fn hello(&self) -> FromConductor {
        FromConductor::Hello(self.conductor.declare())
    }

    pub fn handle(&mut self, message: ToConductor) -> Vec<FromConductor> {
        match message {
            ToConductor::Update(update) => {
                let was_lost = std::mem::replace(&mut self.is_lost, self.view.apply(*update).is_err());
                self.desk.messages.extend((self.is_lost && !was_lost).then_some(FromConductor::Resync));
            }
            ToConductor::Verdict { ref clamps, .. } => {
                self.desk.is_proposing = false;
                self.desk.rounds_left *= usize::from(clamps.contains(&None));
                self.tell(&message);
            }
            ToConductor::Unknown => {}
            news => self.waiting.push_back(news),
        }
        while !self.desk.is_proposing
            && let Some(news) = self.waiting.pop_front()
        {
            self.desk.rounds_left = MAX_ROUNDS;
            if let ToConductor::WireDeparting(departure) = &news {
                self.desk.departure = Some(departure.clone());
            }
            self.tell(&news);
        }
        std::mem::take(&mut self.desk.messages)
    }

    fn tell(&mut self, news: &ToConductor) {
        self.desk.rounds_left *= usize::from(!self.is_lost);
        self.conductor.handle(&self.view, news, &mut self.desk);
        let ended = self.desk.departure.take_if(|_| !self.desk.is_proposing);
        self.desk.messages.extend(ended.map(|departure| FromConductor::Release { hold: departure.hold }));
    }
}

impl Desk {
    /// Returns whether it did. It does not if there is nothing to propose, or the last proposal came to nothing.
    pub fn propose(&mut self, view: &View, mut ops: Vec<Op>) -> bool {
        if ops.is_empty() || self.rounds_left == 0 || self.is_proposing {
            return false;
        }
        ops.truncate(MAX_OPS);
        (self.is_proposing, self.rounds_left, self.last_id) = (true, self.rounds_left - 1, self.last_id + 1);
        self.messages.push(FromConductor::Propose { id: self.last_id, base_rev: view.head.rev, ops });
        true
    }

    /// Returns the id that its answer will have.
    pub fn complete(&mut self, request: Completion) -> u64 {
        self.last_id += 1;
        self.messages.push(FromConductor::Complete { id: self.last_id, request });
        self.last_id
    }

    pub fn cancel(&mut self, id: u64) {
        self.messages.push(FromConductor::Cancel { id });
    }

    pub fn status(&mut self, text: impl Into<String>) {
        let text = text.into();
        if text != self.status {
            self.status.clone_from(&text);
            self.messages.push(FromConductor::Status { text });
        }
    }
}
