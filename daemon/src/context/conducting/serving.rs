//! Does what a running conductor asks, at a pace that leaves the context free for its requests.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use pleat_conductors::{host::Demand, wire::Completion};
use pleat_protocol::{
    context::{
        Locks,
        op::{Actor, Clamp, Op},
    },
    id::SessionId,
};
use tokio::{
    sync::MappedMutexGuard,
    task::{AbortHandle, JoinSet, spawn_blocking},
    time::{Instant, MissedTickBehavior, interval, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::link::Link;
use crate::{
    agents::aside::{self, Answer},
    clock,
    context::{
        Handle, Slot,
        state::{Context, applied},
        words,
    },
    daemon::Daemon,
};

/// So that it hears of a step that no request follows.
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// Beyond a burst of this many, its messages are read at this pace.
const BURST: u32 = 100;
const MESSAGE_EVERY: Duration = Duration::from_millis(20);

/// A proposal that the context has overtaken so often is stale.
const MAX_TRIES: usize = 4;

/// In tokens: how much larger than the history a proposal may make it, as tags on small blocks do.
const MAX_GROWTH: u64 = 1_000;

struct Serving {
    daemon: Arc<Daemon>,
    session: SessionId,
    /// A conductor keeps no context in memory. It ends with that, and starts again with it.
    slot: Weak<Slot>,
    ended: CancellationToken,
    completions: JoinSet<(u64, Answer)>,
    /// Each with what it has cost, if it is cancelled.
    cancels: HashMap<u64, (AbortHandle, Answer)>,
}

/// With `expected`, it has yet to say hello, and must declare these locks.
pub fn spawn(
    handle: &Handle,
    link: Link,
    expected: Option<Locks>,
    stuck: CancellationToken,
    ended: CancellationToken,
) {
    let Handle { daemon, session, slot } = handle.clone();
    let (completions, cancels) = Default::default();
    let mut serving =
        Serving { daemon, session, slot: Arc::downgrade(&slot), ended: ended.clone(), completions, cancels };
    let stopping = serving.daemon.stopping.clone();
    tokio::spawn(async move {
        tokio::select! {
            biased;
            () = stopping.cancelled() => return,
            () = ended.cancelled() => return,
            () = stuck.cancelled() => Some("stopped reading".into()),
            why = serving.run(link, expected) => why,
        }
        .map(|why| tokio::spawn(async move { serving.fail(why).await }));
    });
}

impl Serving {
    /// Gives how it failed, unless it was ended.
    async fn run(&mut self, mut link: Link, expected: Option<Locks>) -> Option<String> {
        if let Some(expected) = expected {
            match link.hello().await {
                Ok(declared) if declared.locks == expected => {}
                Ok(_) => return Some("now asks for other locks than you agreed to".into()),
                Err(why) => return Some(why),
            }
        }
        let (mut looks, mut paced_until) = (interval(LOOK_EVERY), Instant::now());
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                message = link.next() => {
                    let (handle, message) = (self.handle()?, match message {
                        Ok(message) => message,
                        Err(why) => return Some(why),
                    });
                    let demand = {
                        let context = &mut *self.context(&handle).await?;
                        let demand = context.podium.as_mut()?.host.handle_message(clock::steady(), &context.engine, message);
                        context.tell_conductor();
                        demand
                    };
                    handle.slot.heard.send_replace(());
                    self.meet(&handle, demand).await?;
                    paced_until = paced_until.max(Instant::now()) + MESSAGE_EVERY;
                    if paced_until > Instant::now() + MESSAGE_EVERY * BURST {
                        sleep_until(paced_until - MESSAGE_EVERY * BURST).await;
                    }
                }
                Some(Ok((id, answer))) = self.completions.join_next() => self.hand_back(id, answer).await?,
                _ = looks.tick() => drop(self.handle()?.current().await),
            }
        }
    }

    async fn meet(&mut self, handle: &Handle, demand: Option<Demand>) -> Option<()> {
        match demand {
            Some(Demand::Propose { id, base_rev, ops }) => self.propose(handle, id, base_rev, ops).await?,
            Some(Demand::Complete { id, request }) => {
                let is_steering = self.context(handle).await?.engine.is_steering();
                let cancelled = Answer::abandoned(&request, "It was cancelled.".into());
                let asking = complete(handle.clone(), is_steering, request);
                self.cancels
                    .insert(id, (self.completions.spawn(async move { (id, asking.await) }), cancelled));
            }
            Some(Demand::Cancel { id }) => {
                if let Some((task, cancelled)) =
                    self.cancels.remove(&id).filter(|(task, _)| !task.is_finished())
                {
                    task.abort();
                    self.hand_back(id, cancelled).await?;
                }
            }
            None => {}
        }
        Some(())
    }

    /// It is worked out on a copy, so that however long that takes, no request waits for it.
    async fn propose(&self, handle: &Handle, id: u64, base_rev: u64, ops: Vec<Op>) -> Option<()> {
        let mut clamps = vec![Some(Clamp::Stale); ops.len()];
        for _ in 0..MAX_TRIES {
            let (mut engine, ops) = (self.context(handle).await?.engine.clone(), ops.clone());
            let (rev, was) = (engine.rev(), engine.totals());
            let transacted =
                spawn_blocking(move || (engine.transact(Actor::Conductor, Some(base_rev), ops), engine));
            let Ok((transaction, engine)) = transacted.await else { break };
            if engine.totals().live > was.live.max(was.full + MAX_GROWTH) {
                clamps.fill(Some(Clamp::TooLong));
                break;
            }
            let mut context = self.context(handle).await?;
            if context.engine.rev() == rev {
                let (before, ops) = (context.checkpoint(), applied(transaction.event.clone()));
                if !ops.is_empty() {
                    let (name, what) = (engine.conductor()?.conductor.clone(), words::of_ops(&engine, &ops));
                    context.engine = engine;
                    context.note(transaction.event);
                    context.log(Some(Actor::Conductor), &name, what);
                }
                if context.commit(handle, false).await.is_ok() {
                    clamps = transaction.clamps;
                    if !ops.is_empty() {
                        handle.slot.changed.send_replace(());
                    }
                } else {
                    context.undo(before);
                }
                break;
            }
        }
        let context = &mut *self.context(handle).await?;
        context.podium.as_mut()?.host.handle_verdict(&context.engine, id, clamps);
        context.tell_conductor();
        Some(())
    }

    async fn hand_back(&mut self, id: u64, answer: Answer) -> Option<()> {
        self.cancels.remove(&id);
        let handle = self.handle()?;
        let mut context = self.context(&handle).await?;
        let Answer { text, input_tokens, output_tokens, micro_usd } = answer;
        if text.is_ok() || input_tokens > 0 {
            let spent = &mut context.extras.attached.as_mut()?.spent;
            spent.completions += 1;
            spent.input_tokens = spent.input_tokens.saturating_add(input_tokens);
            spent.output_tokens = spent.output_tokens.saturating_add(output_tokens);
            spent.micro_usd = spent.micro_usd.into_iter().chain(micro_usd).reduce(u64::saturating_add);
            context.keep();
            context.commit(&handle, false).await.ok();
        }
        context.podium.as_mut()?.host.handle_completion(id, text);
        context.tell_conductor();
        Some(())
    }

    async fn fail(self, why: String) -> Option<()> {
        let handle = self.handle()?;
        let mut context = self.context(&handle).await?;
        let id = context.engine.conductor()?.conductor.clone();
        context.detach(None);
        context.commit(&handle, true).await.ok();
        drop(context);
        handle.slot.heard.send_replace(());
        let text = format!(
            "The conductor {id} {why}, so it was detached. Its folds stay as they are, and are now yours."
        );
        handle.warn(text).await;
        Some(())
    }

    fn handle(&self) -> Option<Handle> {
        Some(Handle {
            daemon: self.daemon.clone(),
            session: self.session.clone(),
            slot: self.slot.upgrade()?,
        })
    }

    /// Absent once another conductor, or none, has taken this one's place.
    async fn context<'a>(&self, handle: &'a Handle) -> Option<MappedMutexGuard<'a, Context>> {
        handle.lock().await.ok().filter(|_| !self.ended.is_cancelled())
    }
}

async fn complete(handle: Handle, is_steering: bool, request: Completion) -> Answer {
    if !is_steering {
        return Answer::failed("Steering is off, and a preview makes no model calls.");
    }
    aside::complete(&handle.daemon, &handle.session, request).await
}
