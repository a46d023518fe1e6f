//! Attaches a conductor to a context, and keeps it from doing harm.
//!
//! Invariant: a conductor is never waited for under the context's lock, and a request waits for it no longer than its
//! hold. However it leaves, what it folded is frozen as it stands.

mod link;
mod serving;

use std::time::Duration;

use pleat_conductors::{
    BUILT_IN,
    host::Host,
    wire::{Declaration, Reach, ToConductor},
};
use pleat_protocol::{
    Millis,
    command::{Failure, FailureCode},
    context::{
        Change, Claim, Locks,
        conducting::{Conducting, Consent, Offer, Spent},
        history::Text,
        op::Actor,
    },
    limits::label,
};
use serde::{Deserialize, Serialize};
use tokio::{sync::mpsc, time::timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use self::link::Link;
use super::{Handle, state::Context};
use crate::{clock, config::Config};

/// What is stored about the attached conductor, so that it is started again after a restart. Fields may only be added.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attached {
    declared: Declaration,
    timeouts: u64,
    spent: Spent,
}

/// A running conductor. Dropping it ends that.
pub struct Podium {
    host: Host,
    to: mpsc::Sender<ToConductor>,
    /// Cancelled if it stops reading.
    stuck: CancellationToken,
    /// Tells this run from a later one.
    ended: CancellationToken,
    _ends: DropGuard,
}

/// One that has said hello, and is not attached yet.
pub struct Candidate {
    id: String,
    declared: Declaration,
    link: Link,
}

impl Handle {
    pub async fn audition(&self, id: &str) -> Result<Candidate, Failure> {
        let mut link = Link::start(self, id).await.map_err(|why| FailureCode::Invalid.because(why))?;
        let declared = link.hello().await.map_err(|why| {
            FailureCode::Invalid.because(format!("The conductor {} {why}. Check its command in the configuration.", label(id)))
        })?;
        Ok(Candidate { id: id.into(), declared, link })
    }

    /// Returns once the conductor has released the request that the context now ends with, or its time is up.
    pub async fn hold(&self, reach: Reach) -> Result<(), Failure> {
        let mut changed = self.slot.changed.subscribe();
        self.lock().await?.begin_hold(reach);
        loop {
            let mut context = self.lock().await?;
            let Some(left) = context.time_left() else { return Ok(()) };
            drop(context);
            timeout(Duration::from_millis(left), changed.changed()).await.ok();
        }
    }
}

impl Context {
    /// Gives what the user has yet to agree to, or else attaches it.
    pub fn attach(&mut self, handle: &Handle, who: &str, candidate: Candidate, agreed: Locks) -> Option<Consent> {
        let Candidate { id, declared, link } = candidate;
        if declared.locks != Locks::default() && declared.locks != agreed {
            let owners = self.engine.blocks().iter().filter_map(|block| block.overlay().by());
            let owners = owners.chain(self.engine.groups().iter().map(|group| group.by));
            let clears = owners.filter(|&by| declared.locks.human_steering && by == Actor::Human).count();
            return Some(Consent { label: declared.label, locks: declared.locks, clears });
        }
        self.log(Some(Actor::Human), who, format!("attached {id}"));
        self.change(Change::Attach(Claim { conductor: id, locks: declared.locks }));
        self.extras.attached = Some(Attached { declared, ..Attached::default() });
        self.seat(handle, link, true);
        None
    }

    /// `who` is absent if it failed.
    pub fn detach(&mut self, who: Option<&str>) {
        let Some(Claim { conductor, .. }) = self.engine.conductor().cloned() else { return };
        self.change(Change::Detach);
        (self.podium, self.extras.attached) = (None, None);
        self.log(who.map(|_| Actor::Human), who.unwrap_or("Pleat"), format!("detached {conductor}, and kept its folds"));
    }

    /// Starts the conductor that the store says is attached, and ends one that is not.
    pub async fn resume_conductor(&mut self, handle: &Handle) {
        let Some(id) = self.engine.conductor().map(|claim| claim.conductor.clone()) else { return self.podium = None };
        match Link::start(handle, &id).await {
            Ok(link) => self.seat(handle, link, false),
            Err(why) => {
                self.detach(None);
                handle.warn(format!("The conductor was detached, and its folds stay as they are. {why}")).await;
            }
        }
    }

    fn seat(&mut self, handle: &Handle, link: Link, has_said_hello: bool) {
        let Attached { declared, timeouts, .. } = self.extras.attached.clone().unwrap_or_default();
        let (mut host, stuck, ended) = (Host::new(&self.engine, declared.hold_ms), CancellationToken::new(), CancellationToken::new());
        host.holds.timeouts = timeouts;
        let _ends = ended.clone().drop_guard();
        self.podium = Some(Podium { host, to: link.to.clone(), stuck: stuck.clone(), ended: ended.clone(), _ends });
        serving::spawn(handle, link, (!has_said_hello).then_some(declared.locks), stuck, ended);
    }

    /// Tells the conductor what has changed. Call it only once that is stored.
    pub fn tell_conductor(&mut self) {
        let Some(Podium { host, to, stuck, .. }) = &mut self.podium else { return };
        host.follow(&self.engine);
        if host.poll_messages().into_iter().any(|message| to.try_send(message).is_err()) {
            stuck.cancel();
        }
    }

    pub fn tell_of_deed(&mut self, actor: Actor, recalled: Vec<Text>) {
        self.podium.iter_mut().for_each(|podium| podium.host.handle_deed(&self.engine, actor, recalled.clone()));
        self.tell_conductor();
    }

    fn begin_hold(&mut self, reach: Reach) {
        let now = clock::now();
        let idle = self.extras.departed_at.replace(now).map(|last| now.saturating_sub(last));
        if let Some(podium) = self.podium.as_mut().filter(|_| self.engine.is_steering()) {
            podium.host.begin_hold(clock::steady(), &self.engine, idle, reach);
            self.tell_conductor();
        }
    }

    /// Of the hold. Absent once it has ended.
    fn time_left(&mut self) -> Option<Millis> {
        let (host, now) = (&mut self.podium.as_mut()?.host, clock::steady());
        host.handle_timeout(now);
        self.extras.attached.as_mut()?.timeouts = host.holds.timeouts;
        Some(host.deadline()? - now)
    }

    pub fn conducting(&self) -> Option<Conducting> {
        let (claim, Attached { declared, timeouts, spent }) = self.engine.conductor().zip(self.extras.attached.as_ref())?;
        let host = &self.podium.as_ref()?.host;
        Some(Conducting {
            id: claim.conductor.clone(),
            label: declared.label.clone(),
            locks: claim.locks,
            status: host.status.clone(),
            hold_ms: host.hold_ms(),
            last_hold_ms: host.holds.last,
            timeouts: *timeouts,
            spent: *spent,
        })
    }

    pub fn conductors(&self, config: &Config) -> Vec<Offer> {
        let limit = |calls_model, edits_history| (self.source.route?.conductor_limit)(calls_model, edits_history).map(Into::into);
        let built_in = BUILT_IN.iter().enumerate().map(|(n, it)| Offer {
            id: it.id.into(),
            about: it.about.into(),
            is_recommended: n == 0,
            calls_model: it.calls_model,
            limit: limit(it.calls_model, it.edits_history),
        });
        let added = config.conductors.iter().filter(|(_, it)| !it.command.is_empty()).map(|(id, _)| Offer {
            id: id.clone(),
            about: "From your configuration.".into(),
            limit: limit(false, true),
            ..Offer::default()
        });
        built_in.chain(added).collect()
    }
}
