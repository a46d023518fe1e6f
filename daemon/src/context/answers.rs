//! Answers what a client asks about a context, and keeps all but one surface from steering.

use std::{sync::Arc, time::Duration};

use pleat_protocol::{
    command::{Failure, FailureCode},
    context::{
        map::{Answer, Deed, MAX_CARDS, Map, Query, Wish},
        op::Clamp,
    },
    id::{DeviceId, EntryId, SessionId, TabId},
};
use tokio::{
    sync::MappedMutexGuard,
    time::{Instant, timeout},
};

use super::{Handle, deeds::Person, links, picture, state::Context};
use crate::{clock, daemon::Daemon, lock, settings};

/// How often the agent's record is looked at while a viewer waits. A look at one that has not changed reads nothing.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// A viewer that has gone is waited for no longer than this.
const WAIT_LIMIT: Duration = Duration::from_secs(25);

/// In bytes.
const ORIGINAL_PAGE_LEN: usize = 64 << 10;

/// Cards end once their digests come to this.
const CARDS_LEN: usize = 512 << 10;

const COMMAND_LINE: &str = "The command line";

pub enum Asker {
    Device(DeviceId),
    CommandLine,
}

/// One tab of one device.
#[derive(Clone, PartialEq)]
pub struct Surface(DeviceId, TabId);

pub async fn answer(
    daemon: &Arc<Daemon>,
    asker: Asker,
    session: SessionId,
    query: Query,
) -> Result<Answer, Failure> {
    let id = session.clone();
    daemon.store.call(move |store| store.check_session(&id)).await?;
    let handle = Handle::new(daemon, &session);
    Ok(match (query, asker) {
        (Query::Map { seen }, _) => Answer::Map(Box::new(handle.next_map(seen).await?)),
        (Query::Cards { layout, from, count }, _) => {
            let (context, mut len) = (handle.laid_out(layout).await?, 0);
            let places = from..from.saturating_add(count.min(MAX_CARDS));
            let cards = places.map_while(|at| picture::card(context.shown(), at)).take_while(|card| {
                let digests =
                    card.digest.iter().chain(&card.summary).map(|digest| digest.text.len()).sum::<usize>();
                len += digests;
                len - digests < CARDS_LEN
            });
            Answer::Cards(cards.collect())
        }
        (Query::Original { layout, at, offset }, _) => {
            let context = handle.laid_out(layout).await?;
            let (_, text) = picture::original(&context.engine, at).ok_or_else(moved_on)?;
            let rest = &text[text.floor_char_boundary(offset)..];
            Answer::Original {
                text: rest[..rest.floor_char_boundary(ORIGINAL_PAGE_LEN)].into(),
                size: text.len(),
            }
        }
        (Query::Block(entry), _) => {
            let context = handle.drawn().await?;
            let (engine, entries) = (&context.engine, handle.entries(&context).await?);
            Answer::Block(
                links::block_of(engine.blocks(), &entries, entry).map(|at| picture::place(engine, at)),
            )
        }
        (Query::Entry { layout, at }, _) => {
            let context = handle.laid_out(layout).await?;
            let (engine, entries) = (&context.engine, handle.entries(&context).await?);
            Answer::Entry(
                picture::index(engine, at).and_then(|at| links::entry_near(engine.blocks(), &entries, at)),
            )
        }
        (Query::Place(id), _) => {
            let engine = &handle.drawn().await?.engine;
            Answer::Block(engine.index_of(&id).map(|at| picture::place(engine, at)))
        }
        (Query::Log, _) => Answer::Log(daemon.store.call(move |store| store.context_log(&session)).await?),
        (Query::Lease { surface, wish }, Asker::Device(device)) => {
            Answer::Controller(controller(daemon, Surface(device, surface), wish).await?)
        }
        (Query::Steer { surface, layout, rev, deed }, Asker::Device(device)) => {
            let person = Person { name: device_name(daemon, device.clone()).await?, saw: Some(rev) };
            let mut context = handle.drawn().await?;
            // Only now, so that the lease cannot be taken between the check and the deed.
            check_lease(daemon, Surface(device, surface)).await?;
            let deed = by_id(&context, layout, deed).ok_or_else(moved_on)?;
            Answer::Steered(context.carry_out(&handle, &person, deed).await?)
        }
        (Query::Moment { layout, request }, _) => Answer::Moment(
            picture::moment(&handle.laid_out(layout).await?.engine, request).ok_or_else(moved_on)?,
        ),
        (Query::Conductors, _) => {
            settings::reload(daemon).await?;
            Answer::Conductors(handle.current().await?.conductors(&daemon.config()))
        }
        (Query::Conduct { surface: Some(surface), conductor, agreed }, Asker::Device(device)) => {
            check_lease(daemon, Surface(device.clone(), surface)).await?;
            Answer::Consent(handle.conduct(&device_name(daemon, device).await?, conductor, agreed).await?)
        }
        (Query::Conduct { conductor, agreed, .. }, Asker::CommandLine) => {
            settings::reload(daemon).await?;
            Answer::Consent(handle.conduct(COMMAND_LINE, conductor, agreed).await?)
        }
        (Query::Report, _) => Answer::Report(Box::new(handle.current().await?.report())),
        (Query::Order(deed), Asker::CommandLine) => {
            let person = Person { name: COMMAND_LINE.into(), saw: None };
            let is_dial = matches!(deed, Deed::Budget(_) | Deed::Tail(_));
            let clamps = handle.current().await?.carry_out(&handle, &person, deed).await?;
            let is_refused = |clamp: &Option<Clamp>| clamp.is_some_and(|clamp| clamp != Clamp::Noop);
            if !is_dial && (clamps.is_empty() || !clamps.iter().all(is_refused)) {
                handle.await_rewrite().await?;
            }
            Answer::Steered(clamps)
        }
        (Query::Order(_) | Query::Conduct { .. }, Asker::Device(_))
        | (Query::Lease { .. } | Query::Steer { .. }, Asker::CommandLine) => {
            return Err(FailureCode::Forbidden.because(Clamp::ReadOnly.why()));
        }
    })
}

impl Handle {
    async fn drawn(&self) -> Result<MappedMutexGuard<'_, Context>, Failure> {
        let mut context = self.current().await?;
        let delay = lock(&self.slot.traces).delay;
        context.draw(delay.map(|delay| delay.as_millis() as u64));
        Ok(context)
    }

    async fn laid_out(&self, layout: u64) -> Result<MappedMutexGuard<'_, Context>, Failure> {
        Some(self.drawn().await?).filter(|context| context.picture.layout == layout).ok_or_else(moved_on)
    }

    async fn next_map(&self, seen: u64) -> Result<Map, Failure> {
        let (mut changed, deadline) = (self.slot.changed.subscribe(), Instant::now() + WAIT_LIMIT);
        loop {
            let context = self.drawn().await?;
            if context.picture.version() != seen || Instant::now() >= deadline {
                return Ok(context.picture.since(seen));
            }
            drop(context);
            timeout(LOOK_EVERY, changed.changed()).await.ok();
        }
    }

    async fn entries(&self, context: &Context) -> Result<Vec<Option<EntryId>>, Failure> {
        let session = self.session.clone();
        let landmarks =
            self.daemon.store.call(move |store| store.landmarks(&session, links::WORDS_LEN)).await?;
        Ok(links::entries(context.engine.blocks(), &landmarks))
    }
}

/// Absent if its places have come to mean other blocks.
fn by_id(context: &Context, layout: u64, deed: Deed<u32>) -> Option<Deed<String>> {
    let id = |at| {
        Some(picture::original(&context.engine, at).filter(|_| context.picture.layout == layout)?.0.into())
    };
    Some(match deed {
        Deed::Ops(ops) => Deed::Ops(ops.into_iter().map(|op| op.renamed(id)).collect::<Option<_>>()?),
        Deed::ApplyBatch => Deed::ApplyBatch,
        Deed::DiscardBatch => Deed::DiscardBatch,
        Deed::Steering(is_on) => Deed::Steering(is_on),
        Deed::Budget(tokens) => Deed::Budget(tokens),
        Deed::Tail(tokens) => Deed::Tail(tokens),
    })
}

async fn check_lease(daemon: &Daemon, surface: Surface) -> Result<(), Failure> {
    let refusal = |other| FailureCode::Forbidden.because(format!("{other} is steering. Take control first."));
    controller(daemon, surface, Wish::Keep).await?.map(refusal).map_or(Ok(()), Err)
}

/// Who steers, if another surface does.
async fn controller(daemon: &Daemon, surface: Surface, wish: Wish) -> Result<Option<String>, Failure> {
    let (own, now) = (surface.0.clone(), clock::steady());
    let other = match (wish, &mut *lock(&daemon.contexts.lease)) {
        (Wish::Keep, lease) => lease.claim(now, surface).err().cloned(),
        (Wish::Take, lease) => {
            lease.take(now, surface);
            None
        }
        (Wish::Leave, lease) => {
            lease.release(&surface);
            None
        }
    };
    Ok(match other {
        Some(Surface(device, _)) if device == own => Some("Another tab of this browser".into()),
        Some(Surface(device, _)) => Some(device_name(daemon, device).await?),
        None => None,
    })
}

async fn device_name(daemon: &Daemon, device: DeviceId) -> Result<String, Failure> {
    let name = daemon.store.call(move |store| store.device_name(&device)).await?;
    Ok(name.unwrap_or_else(|| "A removed device".into()))
}

fn moved_on() -> Failure {
    FailureCode::Stale.because("The agent's history has changed since you saw the map. Look again.")
}
