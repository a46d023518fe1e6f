//! The map as viewers see it, and what has changed in it since a version.

use pleat_protocol::context::{
    Engine, Overlay,
    digest::excerpt,
    history::{Kind, Role},
    map::{
        BlockReport, Card, Digest, Form, GroupReport, GroupTile, Head, Map, Moment, Report, Standing,
        Steering, Tile, Totals,
    },
    op::{Actor, Clamp},
};

use super::state::Context;
use crate::clock;

/// In characters.
const CARD_PREVIEW_LEN: usize = 280;
const REPORT_PREVIEW_LEN: usize = 80;

const COSTS: &str = "A fold or an unfold makes the provider bill everything after it anew, once, and newer models lose \
    their signed reasoning after it. So fold rarely and in large batches. Pleat shows the price before you apply one.";

pub struct Picture {
    /// It starts from the clock, so that a viewer of an earlier picture of this session is sent all of this one.
    version: u64,
    pub layout: u64,
    head: Head,
    /// Each with the version that last changed it.
    tiles: Vec<(u64, Tile)>,
    groups: (u64, Vec<GroupTile>),
    /// The engine with the batch applied, if there is one.
    draft: Option<Engine>,
    /// What it was drawn from: the engine's `rev` and the batch, and what makes a place mean a block.
    drawn_from: Option<(u64, Vec<pleat_protocol::context::op::Op>)>,
    laid_out_from: (u64, bool),
}

impl Picture {
    pub fn new() -> Self {
        let version = clock::now() * 1000;
        let (head, tiles, groups, draft, drawn_from, laid_out_from) = Default::default();
        Self { version, layout: version, head, tiles, groups, draft, drawn_from, laid_out_from }
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn since(&self, seen: u64) -> Map {
        let seen = if (self.layout..=self.version).contains(&seen) { seen } else { 0 };
        let (mut tiles, mut at) = (Vec::new(), 0);
        for stretch in self.tiles.chunk_by(|(one, _), (next, _)| (*one > seen) == (*next > seen)) {
            tiles
                .extend((stretch[0].0 > seen).then(|| (at, stretch.iter().map(|(_, tile)| *tile).collect())));
            at += stretch.len() as u32;
        }
        let groups = (seen == 0 || self.groups.0 > seen).then(|| self.groups.1.clone());
        Map { version: self.version, layout: self.layout, head: self.head.clone(), len: at, tiles, groups }
    }

    fn set_tiles(&mut self, tiles: Vec<Tile>, groups: Vec<GroupTile>) {
        self.version += 1;
        let was = std::mem::take(&mut self.tiles).into_iter().map(Some).chain(std::iter::repeat(None));
        let stamped = |(tile, was): (Tile, Option<(u64, Tile)>)| {
            was.filter(|(_, was)| *was == tile).unwrap_or((self.version, tile))
        };
        self.tiles = tiles.into_iter().zip(was).map(stamped).collect();
        if self.groups.1 != groups {
            self.groups = (self.version, groups);
        }
    }
}

impl Context {
    /// What the map shows.
    pub fn shown(&self) -> &Engine {
        self.picture.draft.as_ref().unwrap_or(&self.engine)
    }

    /// Brings the picture up to date.
    pub fn draw(&mut self, delay: Option<u64>) {
        let mut head = self.picture.head.clone();
        if self
            .picture
            .drawn_from
            .as_ref()
            .is_none_or(|(rev, ops)| *rev != self.engine.rev() || *ops != self.extras.batch)
        {
            self.picture.draft = self.draft();
            self.picture.drawn_from = Some((self.engine.rev(), self.extras.batch.clone()));
            let (shown, standings) = (self.shown(), standings(&self.engine, self.picture.draft.as_ref()));
            let (tiles, groups) = (tiles(shown, &standings), group_tiles(shown, &standings));
            (head.totals, head.price) = (shown.totals(), shown.price());
            head.requests = replies(shown).count() as u32;
            self.picture.set_tiles(tiles, groups);
            let laid_out_from = (self.engine.rebuilt_at(), self.engine.system().is_some());
            if std::mem::replace(&mut self.picture.laid_out_from, laid_out_from) != laid_out_from {
                self.picture.layout = self.picture.version;
            }
        }
        let (engine, route) = (&self.engine, self.source.route);
        let paragraphs = route.iter().flat_map(|route| route.explanation.iter().chain([&COSTS]));
        head = Head {
            rev: engine.rev(),
            steering: Steering {
                is_on: engine.is_steering(),
                explanation: paragraphs.map(|&paragraph| paragraph.into()).collect(),
                applies: route.map_or("", |route| route.applies).into(),
                refusal: self.source.refusal().filter(|_| !engine.is_steering()),
            },
            budget: engine.budget(),
            window: engine.window(),
            tail_target: engine.tail_target(),
            tail_from: place(engine, engine.tail_from()),
            batched: self.extras.batch.len() as u32,
            delay: delay.filter(|_| engine.is_steering()),
            logged: self.extras.logged,
            remark: self.source.remark.clone(),
            conductor: self.conducting(),
            ..head
        };
        if self.picture.head != head {
            (self.picture.version, self.picture.head) = (self.picture.version + 1, head);
        }
    }

    pub fn report(&self) -> Report {
        let (engine, totals) = (&self.engine, self.engine.totals());
        let tiles = tiles(engine, &standings(engine, None));
        let block = |(at, tile): (usize, Tile)| {
            let (index, card) = (index(engine, at as u32), card(engine, at as u32)?);
            let group = index.and_then(|index| engine.group_at(index));
            let folded = index.is_some_and(|at| engine.is_removed(at) || engine.digest_sent(at).is_some());
            Some(BlockReport {
                id: card.id,
                kind: tile.kind,
                turn: card.turn,
                tool: card.tool,
                tokens: tile.tokens,
                live_tokens: tile.live,
                folded,
                kept_open: tile.form == Form::KeptOpen,
                protected: index.is_some_and(|index| index >= engine.tail_from()),
                standing: tile.standing,
                group: group.map(|group| group.id.to_string()),
                preview: excerpt(&card.preview, REPORT_PREVIEW_LEN),
                digest: card.digest.filter(|_| folded).map(|digest| digest.text),
            })
        };
        let groups = engine.groups().iter().map(|group| GroupReport {
            id: group.id.to_string(),
            blocks: group.blocks.len(),
            folded: group.is_folded,
            summary: group.text.as_deref().map(Into::into),
        });
        Report {
            steering: engine.is_steering(),
            read_only: self.source.refusal().filter(|_| !engine.is_steering()),
            remark: self.source.remark.clone(),
            budget: engine.budget(),
            window: engine.window(),
            tail: engine.tail_target(),
            tokens: totals.live,
            full_tokens: totals.full,
            calibrated: totals.is_calibrated,
            conductor: self.conducting(),
            blocks: tiles.into_iter().enumerate().filter_map(block).collect(),
            groups: groups.collect(),
        }
    }
}

/// The system block, if there is one, has the first place.
pub fn place(engine: &Engine, index: usize) -> u32 {
    index as u32 + u32::from(engine.system().is_some())
}

/// Absent for the system block.
pub fn index(engine: &Engine, place: u32) -> Option<usize> {
    Some(place.checked_sub(engine.system().is_some().into())? as usize)
}

/// A block's id and text.
pub fn original(engine: &Engine, place: u32) -> Option<(&str, &str)> {
    match index(engine, place) {
        Some(index) => engine.blocks().get(index).map(|block| (&*block.id, &*block.original().text)),
        None => engine.system().map(|(id, text)| (id, &**text)),
    }
}

pub fn card(engine: &Engine, at: u32) -> Option<Card> {
    let (id, text) = original(engine, at)?;
    let mut card = Card {
        at,
        id: id.into(),
        turn: 0,
        tool: None,
        preview: text.chars().take(CARD_PREVIEW_LEN).collect(),
        size: text.len(),
        digest: None,
        by: None,
        refusal: Some(Clamp::Bolted),
        summary: None,
    };
    if let Some(index) = index(engine, at) {
        let (block, group) =
            (&engine.blocks()[index], engine.group_at(index).filter(|it| it.blocks.start == index));
        (card.turn, card.tool, card.by) =
            (block.turn, block.tool.as_deref().map(Into::into), block.overlay().by());
        card.digest =
            block.digest().map(|text| Digest { text: text.to_string(), is_reachable: block.is_tagged() });
        card.refusal = engine.fold_refusal(Actor::Human, index);
        card.summary = group.map(|group| Digest {
            text: group.text.as_deref().unwrap_or_default().into(),
            is_reachable: group.is_tagged(),
        });
    }
    Some(card)
}

/// The indexes of the model's messages. Each is also how many its request held.
fn replies(engine: &Engine) -> impl Iterator<Item = usize> {
    engine
        .messages()
        .iter()
        .enumerate()
        .filter(|(_, message)| message.role == Role::Assistant)
        .map(|(at, _)| at)
}

pub fn moment(engine: &Engine, request: u32) -> Option<Moment> {
    let messages = replies(engine).nth(request.checked_sub(1)? as usize)?;
    let blocks = &engine.blocks()[..engine.blocks().partition_point(|block| block.message < messages)];
    let mut tiles = tiles(engine, &vec![Standing::Sent; engine.blocks().len()]);
    tiles.truncate(place(engine, blocks.len()) as usize);
    for (at, (tile, block)) in tiles.iter_mut().skip(place(engine, 0) as usize).zip(blocks).enumerate() {
        let folded = block.folded_size_in(messages).map(|tokens| engine.real_size(at, tokens) as u32);
        (tile.form, tile.live) = folded.map_or((Form::Whole, tile.tokens), |live| (Form::Folded, live));
        tile.can_fold = false;
    }
    let Totals { tools, is_calibrated, .. } = engine.totals();
    let mut totals = Totals { live: tools, full: tools, tools, is_calibrated, ..Totals::default() };
    for Tile { kind, tokens, live, .. } in &tiles {
        totals.by_kind[*kind as usize] += u64::from(*live);
        (totals.live, totals.full) = (totals.live + u64::from(*live), totals.full + u64::from(*tokens));
    }
    Some(Moment { turn: blocks.last().map_or(0, |block| block.turn), totals, tiles })
}

fn standings(engine: &Engine, draft: Option<&Engine>) -> Vec<Standing> {
    let batched = draft.map(|draft| draft.differences_from(engine)).unwrap_or_default();
    let is_folded = |at: usize| engine.blocks()[at].digest().is_some() || engine.is_in_folded_group(at);
    let standing = |(at, is_unsent): (usize, bool)| match () {
        () if batched.get(at) == Some(&true) => Standing::Batched,
        () if !engine.is_steering() && is_folded(at) => Standing::Preview,
        () if is_unsent => Standing::Due,
        () if engine.blocks()[at].is_fresh() => Standing::Fresh,
        () => Standing::Sent,
    };
    engine.differences().into_iter().enumerate().map(standing).collect()
}

fn tiles(engine: &Engine, standings: &[Standing]) -> Vec<Tile> {
    let (blocks, small) = (engine.blocks(), |tokens| u32::try_from(tokens).unwrap_or(u32::MAX));
    let system = engine.system().map(|_| Tile {
        kind: Kind::System,
        tokens: small(engine.system_size()),
        live: small(engine.system_size()),
        form: Form::Whole,
        standing: Standing::Sent,
        can_fold: false,
        is_error: false,
        starts_message: true,
        starts_turn: false,
    });
    let tiles = blocks.iter().enumerate().map(|(at, block)| {
        let before = at.checked_sub(1).map(|before| &blocks[before]);
        Tile {
            kind: block.kind,
            tokens: small(engine.full_size(at)),
            live: small(engine.live_size(at)),
            form: match block.overlay() {
                Overlay::None => Form::Whole,
                Overlay::Pinned => Form::KeptOpen,
                Overlay::Unfolded(_) => Form::Unfolded,
                Overlay::Folded { .. } => Form::Folded,
            },
            standing: standings[at],
            can_fold: engine.fold_refusal(Actor::Human, at).is_none(),
            is_error: block.original().is_error,
            starts_message: before.is_none_or(|before| before.message != block.message),
            starts_turn: block.turn > before.map_or(0, |before| before.turn),
        }
    });
    system.into_iter().chain(tiles).collect()
}

fn group_tiles(engine: &Engine, standings: &[Standing]) -> Vec<GroupTile> {
    let tile = |group: &pleat_protocol::context::Group| {
        let members = &standings[group.blocks.clone()];
        let unsent =
            [Standing::Batched, Standing::Due, Standing::Preview].into_iter().find(|it| members.contains(it));
        GroupTile {
            from: place(engine, group.blocks.start),
            count: group.blocks.len() as u32,
            is_folded: group.is_folded,
            is_dropped: group.text.is_none(),
            tokens: group.blocks.clone().map(|at| engine.full_size(at)).sum(),
            live: engine.group_size(group),
            standing: unsent.unwrap_or(Standing::Sent),
        }
    };
    engine.groups().iter().map(tile).collect()
}
