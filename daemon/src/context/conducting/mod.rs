//! Attaches a conductor to a context, and keeps it from doing harm.
//!
//! Invariant: a conductor is never waited for under the context's lock, and a request waits for it no longer than its
//! hold. However it leaves, what it folded is frozen as it stands.

mod link;
mod serving;

use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;
use pleat_conductors::{
    BUILT_IN,
    host::Host,
    wire::{Declaration, Reach, ToConductor},
};
use pleat_protocol::{
    Millis,
    command::{Failure, FailureCode},
    context::{
        Change, Claim, Engine, Locks, Reasoning,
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
pub use self::link::SUBCOMMAND;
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
    /// Its token tells this run from a later one.
    _ends: DropGuard,
}

/// One that has said hello, and is not attached yet.
struct Candidate {
    id: String,
    declared: Declaration,
    link: Link,
}

impl Handle {
    /// Gives what the user has yet to agree to, or else attaches the conductor. With none, it detaches.
    pub async fn conduct(
        &self,
        who: &str,
        id: Option<String>,
        agreed: Locks,
    ) -> Result<Option<Consent>, Failure> {
        let candidate = OptionFuture::from(id.as_deref().map(|id| self.audition(id))).await.transpose()?;
        let mut context = self.current().await?;
        let before = context.checkpoint();
        match (candidate, context.source.refusal().filter(|_| !context.engine.is_steering())) {
            (Some(_), Some(why)) => return Err(FailureCode::Forbidden.because(why)),
            (Some(candidate), None) if let Some(consent) = context.consent_for(&candidate, agreed) => {
                return Ok(Some(consent));
            }
            (Some(candidate), None) => context.attach(self, who, candidate),
            (None, _) => context.detach(Some(who)),
        }
        self.slot.heard.send_replace(());
        if let Err(failure) = context.commit_or_undo(self, before).await {
            context.resume_conductor(self).await;
            return Err(failure);
        }
        context.wake_agent(self).await;
        Ok(None)
    }

    async fn audition(&self, id: &str) -> Result<Candidate, Failure> {
        let mut link = Link::start(self, id).await.map_err(|why| FailureCode::Invalid.because(why))?;
        let declared = link.hello().await.map_err(|why| {
            FailureCode::Invalid.because(format!(
                "The conductor {} {why}. Check its command in the configuration.",
                label(id)
            ))
        })?;
        Ok(Candidate { id: id.into(), declared, link })
    }

    /// Waits until the conductor has released the request that the context now ends with, or its time is up. Gives how
    /// long that took.
    pub(super) async fn hold(&self, reach: Reach) -> Result<Duration, Failure> {
        let (mut heard, began) = (self.slot.heard.subscribe(), Instant::now());
        // The hold of a parallel result takes this one's place, and must not prolong it.
        let own_deadline = self.lock().await?.begin_hold(reach);
        loop {
            let now = clock::steady();
            let deadline = self.lock().await?.hold_deadline(now).min(own_deadline);
            let Some(deadline) = deadline.filter(|&deadline| now < deadline) else {
                return Ok(began.elapsed());
            };
            timeout(Duration::from_millis(deadline - now), heard.changed()).await.ok();
        }
    }
}

impl Context {
    fn consent_for(&self, Candidate { id, declared, .. }: &Candidate, agreed: Locks) -> Option<Consent> {
        // Those of the conductor before become the user's first.
        let users = |engine: &Engine| {
            let owners = engine.blocks().iter().filter_map(|block| block.overlay().by());
            owners
                .chain(engine.groups().iter().map(|group| group.by))
                .filter(|&by| by != Actor::Agent)
                .count()
        };
        // A longer tail clears some too.
        let before = self.with_batch().0;
        let mut attached = before.clone();
        attached.change(Change::Attach(Claim { conductor: id.clone(), locks: declared.locks })).ok();
        let clears = users(&before).saturating_sub(users(&attached));
        let consent = Consent { label: declared.label.clone(), locks: declared.locks, clears };
        Some(consent).filter(|consent| ![Locks::default(), agreed].contains(&consent.locks))
    }

    fn attach(&mut self, handle: &Handle, who: &str, Candidate { id, declared, link }: Candidate) {
        self.log(Some(Actor::Human), who, format!("attached {id}"));
        self.change(Change::Attach(Claim { conductor: id, locks: declared.locks }));
        self.extras.attached = Some(Attached { declared, ..Attached::default() });
        // It is noted only while one is attached.
        self.extras.departed_at = None;
        self.seat(handle, link, true);
    }

    /// `who` is absent if it failed.
    pub fn detach(&mut self, who: Option<&str>) {
        let Some(Claim { conductor, .. }) = self.engine.conductor().cloned() else { return };
        self.change(Change::Detach);
        (self.podium, self.extras.attached) = (None, None);
        self.log(
            who.map(|_| Actor::Human),
            who.unwrap_or("Pleat"),
            format!("detached {conductor}, and kept its folds"),
        );
    }

    /// Starts the conductor that the store says is attached, and ends one that is not.
    pub async fn resume_conductor(&mut self, handle: &Handle) {
        let Some(id) = self.engine.conductor().map(|claim| claim.conductor.clone()) else {
            return self.podium = None;
        };
        match Link::start(handle, &id).await {
            Ok(link) => self.seat(handle, link, false),
            Err(why) => {
                self.detach(None);
                handle
                    .warn(format!("The conductor was detached, and its folds stay as they are. {why}"))
                    .await;
            }
        }
    }

    fn seat(&mut self, handle: &Handle, link: Link, has_said_hello: bool) {
        let Attached { declared, timeouts, .. } = self.extras.attached.clone().unwrap_or_default();
        let (mut host, stuck, ended) =
            (Host::new(&self.engine, declared.hold_ms), CancellationToken::new(), CancellationToken::new());
        host.holds.timeouts = timeouts;
        let _ends = ended.clone().drop_guard();
        self.podium = Some(Podium { host, to: link.to.clone(), stuck: stuck.clone(), _ends });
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
        self.podium
            .iter_mut()
            .for_each(|podium| podium.host.handle_deed(&self.engine, actor, recalled.clone()));
        self.tell_conductor();
    }

    /// Gives its deadline, if there is anybody to wait for.
    fn begin_hold(&mut self, reach: Reach) -> Option<Millis> {
        let now = clock::now();
        let idle = self.extras.departed_at.replace(now).map(|last| now.saturating_sub(last));
        let host = &mut self.podium.as_mut().filter(|_| self.engine.is_steering())?.host;
        host.begin_hold(clock::steady(), &self.engine, idle, reach);
        let deadline = host.deadline();
        self.tell_conductor();
        deadline
    }

    /// Absent once the hold has ended.
    fn hold_deadline(&mut self, now: Millis) -> Option<Millis> {
        let host = &mut self.podium.as_mut()?.host;
        host.handle_timeout(now);
        self.extras.attached.as_mut()?.timeouts = host.holds.timeouts;
        host.deadline()
    }

    pub fn conducting(&self) -> Option<Conducting> {
        let (claim, Attached { declared, timeouts, spent }) =
            self.engine.conductor().zip(self.extras.attached.as_ref())?;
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
        let limit = |edits_history: bool| {
            let limit = match self.engine.rules().reasoning {
                Reasoning::Rejected => {
                    "This model allows no change before its reasoning, so little but fresh results can be folded."
                }
                _ if self.source.route?.rewrites => {
                    "Within a turn it can fold only fresh results. The rest waits for the turn's end."
                }
                _ => return None,
            };
            edits_history.then(|| limit.into())
        };
        let built_in = BUILT_IN.iter().enumerate().map(|(n, it)| Offer {
            id: it.id.into(),
            about: it.about.into(),
            is_recommended: n == 0,
            calls_model: it.calls_model,
            limit: match self.source.route.and_then(|route| route.asides) {
                None if it.calls_model => Some("This agent has no model to write its summaries.".into()),
                _ => limit(it.edits_history),
            },
        });
        let added = config.conductors.iter().filter(|(_, it)| !it.command.is_empty()).map(|(id, _)| Offer {
            id: id.clone(),
            about: "From your configuration.".into(),
            limit: limit(true),
            ..Offer::default()
        });
        built_in.chain(added).collect()
    }
}
