//! What a viewer can ask about a session's context, and is told.
//!
//! A block is named by its place among the tiles, which holds for as long as the `layout` does. Sizes are in real
//! tokens, as far as those are known.

use serde::{Deserialize, Serialize};

use super::{
    Locks,
    conducting::{Conducting, Consent, Offer},
    history::Kind,
    op::{Actor, Clamp, Op},
};
use crate::{
    Millis,
    id::{EntryId, TabId},
};

/// Several screens of them.
pub const MAX_CARDS: u32 = 200;

/// Each is answered by the [`Answer`] of its name, unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Query {
    /// Waits a while for a version other than `seen`, which is zero at first.
    Map {
        seen: u64,
    },
    Cards {
        layout: u64,
        from: u32,
        count: u32,
    },
    /// A page of a block's own text, from `offset` bytes in.
    Original {
        layout: u64,
        at: u32,
        offset: usize,
    },
    /// The block that a row of the transcript stands for.
    Block(EntryId),
    /// The reverse.
    Entry {
        layout: u64,
        at: u32,
    },
    /// Where the block with this id is now. Answered by [`Answer::Block`].
    Place(String),
    Log,
    /// Answered by [`Answer::Controller`].
    Lease {
        surface: TabId,
        wish: Wish,
    },
    /// Answered by [`Answer::Steered`] once it is stored. It claims a free lease. `rev` is the one that was seen.
    Steer {
        surface: TabId,
        layout: u64,
        rev: u64,
        deed: Deed<u32>,
    },
    Conductors,
    /// Attaches a conductor in place of any other, or with none detaches. Answered by [`Answer::Consent`]. `surface` is
    /// absent for the command line. `agreed` are the locks that the user has consented to.
    Conduct {
        surface: Option<TabId>,
        conductor: Option<String>,
        agreed: Locks,
    },
    /// The context as one of the [`Head::requests`] carried it, counting from 1.
    Moment {
        layout: u64,
        request: u32,
    },
    /// For the command line.
    Report,
    /// For the command line, which needs no lease. Answered by [`Answer::Steered`] once the next request will carry it.
    Order(Deed<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    /// Renews the lease, or claims it if it is free.
    Keep,
    Take,
    Leave,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deed<Id> {
    /// From a browser, and with steering on, these join the batch. Otherwise they apply at once.
    Ops(Vec<Op<Id>>),
    ApplyBatch,
    DiscardBatch,
    Steering(bool),
    Budget(u64),
    Tail(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Map(Box<Map>),
    Cards(Vec<Card>),
    /// It is complete once `offset + text.len()` reaches `size`.
    Original {
        text: String,
        size: usize,
    },
    /// Absent if it is not in the context, as after a compaction.
    Block(Option<u32>),
    Entry(Option<EntryId>),
    /// Newest first.
    Log(Vec<Logged>),
    /// The name of the device that steers, unless that is the surface that asked, or nobody.
    Controller(Option<String>),
    /// For each op, in order, why it was refused.
    Steered(Vec<Option<Clamp>>),
    Report(Box<Report>),
    Conductors(Vec<Offer>),
    /// What the user has yet to agree to. Absent once it is done.
    Consent(Option<Consent>),
    Moment(Moment),
}

/// Its tiles are the first so many of the map's. One that a group had removed is folded, and has no `live` size unless
/// it carried the summary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Moment {
    pub turn: u32,
    pub totals: Totals,
    pub tiles: Vec<Tile>,
}

/// What has changed since the version that was seen. It shows the batch as if that were applied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Map {
    pub version: u64,
    /// It changes whenever a place comes to mean another block.
    pub layout: u64,
    pub head: Head,
    /// How many tiles there are now.
    pub len: u32,
    /// Stretches of tiles, each with the place of its first.
    pub tiles: Vec<(u32, Vec<Tile>)>,
    /// All of them, in order. Absent if they are as they were.
    pub groups: Option<Vec<GroupTile>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Head {
    pub rev: u64,
    pub steering: Steering,
    pub totals: Totals,
    pub budget: u64,
    pub window: Option<u64>,
    pub tail_target: u64,
    /// The place of the protected tail's first block.
    pub tail_from: u32,
    /// How many changes wait for [`Deed::ApplyBatch`].
    pub batched: u32,
    /// Of all that differs from what the model was last sent, the batch included. Absent if nothing does.
    pub price: Option<Price>,
    /// What steering added to the latest request, apart from a conductor's hold.
    pub delay: Option<Millis>,
    /// It rises whenever the log grows.
    pub logged: u64,
    /// Sentences on why the map is empty, or may be incomplete.
    pub remark: Option<String>,
    pub conductor: Option<Conducting>,
    /// How many have been answered since the agent last compacted.
    pub requests: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Steering {
    pub is_on: bool,
    /// How it works for this agent, and what it costs, a paragraph each.
    pub explanation: Vec<String>,
    /// When a change reaches the model: "with the next request".
    pub applies: String,
    /// Why it cannot be turned on. The map is then read-only, since no preview could come true.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    /// What steering would send.
    pub live: u64,
    /// The same without the overlay.
    pub full: u64,
    /// Of `live`, in the order of [`Kind::ALL`].
    pub by_kind: [u64; 6],
    /// The rest of `live`: the tools' schemas, groups' summaries, and what makes no block, such as images.
    pub tools: u64,
    pub summaries: u64,
    pub other: u64,
    /// Until then they are estimates.
    pub is_calibrated: bool,
}

/// What it costs to send an edited history in place of the one that the provider has cached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Price {
    /// On every request. Negative for an unfold.
    pub saved: i64,
    /// The cached tokens from the first edit on, which are paid for anew once.
    pub cache_lost: u64,
    /// Signed reasoning after the first edit, which the model no longer gets.
    pub reasoning_lost: u64,
    /// After this many further requests, at best. Absent if nothing is saved.
    pub pays_back: Option<u64>,
}

/// One block. It travels as three numbers, since a map may have tens of thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u32; 3]", into = "[u32; 3]")]
pub struct Tile {
    pub kind: Kind,
    pub tokens: u32,
    /// Zero if a group removes it.
    pub live: u32,
    pub form: Form,
    pub standing: Standing,
    /// Whether the user could fold it alone. Its card says why not.
    pub can_fold: bool,
    pub is_error: bool,
    pub starts_message: bool,
    /// Turns count from 1.
    pub starts_turn: bool,
}

/// What a block's own overlay makes of it, whatever group it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Whole,
    Folded,
    /// Somebody unfolded it, so conductors leave it alone.
    Unfolded,
    /// Pinned.
    KeptOpen,
}

/// Whether the model has been sent what the map shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Sent,
    /// No request has held the block yet.
    Fresh,
    /// The change is in the batch.
    Batched,
    /// The change is applied, and no request has carried it yet.
    Due,
    /// Steering is off, so the model gets the block whole.
    Preview,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupTile {
    pub from: u32,
    pub count: u32,
    pub is_folded: bool,
    pub is_dropped: bool,
    pub tokens: u64,
    pub live: u64,
    pub standing: Standing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub at: u32,
    pub id: String,
    pub turn: u32,
    pub tool: Option<String>,
    /// How its own text begins.
    pub preview: String,
    /// Of its whole text, in bytes.
    pub size: usize,
    /// Exactly what the model gets in its place. Present if its own overlay folds it.
    pub digest: Option<Digest>,
    /// Who holds or folded it.
    pub by: Option<Actor>,
    /// Why the user cannot fold it alone.
    pub refusal: Option<Clamp>,
    /// On the first block of a group: its summary, which is blank if it is dropped.
    pub summary: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    pub text: String,
    /// Whether the agent can unfold or recall what it stands for.
    pub is_reachable: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logged {
    pub at: Millis,
    /// Absent for Pleat itself.
    pub actor: Option<Actor>,
    /// A device's, the agent's or a conductor's name.
    pub who: String,
    /// To follow the name: "folded a Bash result of turn 4".
    pub what: String,
}

/// What `pleat context --json` prints. It leaves the batch out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub steering: bool,
    /// Why it cannot be turned on.
    pub read_only: Option<String>,
    pub remark: Option<String>,
    pub budget: u64,
    pub window: Option<u64>,
    pub tail: u64,
    /// What steering would send, and the same without the overlay.
    pub tokens: u64,
    pub full_tokens: u64,
    pub calibrated: bool,
    #[serde(default)]
    pub conductor: Option<Conducting>,
    pub blocks: Vec<BlockReport>,
    pub groups: Vec<GroupReport>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockReport {
    pub id: String,
    pub kind: Kind,
    pub turn: u32,
    pub tool: Option<String>,
    /// Its full size, and what it takes as it is sent.
    pub tokens: u32,
    pub live_tokens: u32,
    /// By its own overlay, or with its group. One that its group cannot leave out is not: it is sent whole.
    pub folded: bool,
    pub kept_open: bool,
    pub protected: bool,
    pub standing: Standing,
    pub group: Option<String>,
    pub preview: String,
    pub digest: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupReport {
    pub id: String,
    pub blocks: usize,
    pub folded: bool,
    /// Absent if it is dropped.
    pub summary: Option<String>,
}

const FORMS: [Form; 4] = [Form::Whole, Form::Folded, Form::Unfolded, Form::KeptOpen];
const STANDINGS: [Standing; 5] =
    [Standing::Sent, Standing::Fresh, Standing::Batched, Standing::Due, Standing::Preview];

/// Four bits each for the kind, form and standing, and then one for each flag.
impl From<Tile> for [u32; 3] {
    fn from(tile: Tile) -> Self {
        let flags = [tile.starts_turn, tile.starts_message, tile.is_error, tile.can_fold];
        let flags = flags.into_iter().fold(0, |bits, flag| bits << 1 | u32::from(flag));
        let bits = flags << 12 | (tile.standing as u32) << 8 | (tile.form as u32) << 4 | tile.kind as u32;
        [bits, tile.tokens, tile.live]
    }
}

impl From<[u32; 3]> for Tile {
    fn from([bits, tokens, live]: [u32; 3]) -> Self {
        let (field, flag) = (|shift: u32| (bits >> shift & 15) as usize, |n: u32| bits >> (12 + n) & 1 == 1);
        Self {
            kind: Kind::ALL.get(field(0)).copied().unwrap_or(Kind::System),
            tokens,
            live,
            form: FORMS.get(field(4)).copied().unwrap_or(Form::Whole),
            standing: STANDINGS.get(field(8)).copied().unwrap_or(Standing::Due),
            can_fold: flag(0),
            is_error: flag(1),
            starts_message: flag(2),
            starts_turn: flag(3),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tile_survives_its_packing() {
        let tile = Tile {
            kind: Kind::ToolResult,
            tokens: 9120,
            live: 31,
            form: Form::Folded,
            standing: Standing::Preview,
            can_fold: true,
            is_error: false,
            starts_message: true,
            starts_turn: false,
        };
        assert_eq!(serde_json::to_string(&tile).unwrap(), "[21525,9120,31]");
        assert_eq!(crate::json::read(b"[21525,9120,31]"), Some(tile));
    }
}
