//! Reads a request's conversation, and splices a plan's edits into its bytes.

use std::{borrow::Cow, ops::Range, sync::Arc};

use bytes::Bytes;
use pleat_protocol::context::{
    Plan,
    history::{History, Role},
};

use super::{Api, Conversation, Outline, Piece, Purpose, Speaker, api::span_of, conversation::Place};

pub struct Request {
    body: Bytes,
    entries: Vec<Entry>,
    history: History,
    /// For each piece of each entry.
    places: Vec<Option<Place>>,
}

struct Entry {
    span: Range<usize>,
    pieces: Pieces,
}

/// Each with its span within its entry.
type Pieces = Arc<[(Range<usize>, Piece)]>;

#[derive(Debug)]
pub struct Unreadable;

/// A piece on its way out.
struct Outgoing<'a> {
    /// Absent if it could not be folded.
    json: Option<Cow<'a, str>>,
    role: Role,
    /// The index of its entry, and of its part within its message. A summary has neither.
    entry: Option<usize>,
    part: Option<usize>,
}

impl Request {
    /// Absent if it is none of our business. An entry that `earlier` has in the same place is not read again.
    pub fn read(
        api: &dyn Api,
        purpose: Purpose,
        body: Bytes,
        earlier: Option<&Self>,
    ) -> Result<Option<Self>, Unreadable> {
        let text = str::from_utf8(&body).map_err(|_| Unreadable)?;
        let Some(Outline { opening, entries }) = api.outline(purpose, text).map_err(|_| Unreadable)? else {
            return Ok(None);
        };
        let read = |(at, json): (usize, &str)| {
            let pieces = earlier.and_then(|earlier| earlier.pieces_of(at, json)).or_else(|| {
                Some(api.pieces(json)?.into_iter().map(|(own, piece)| (span_of(own, json), piece)).collect())
            });
            Ok(Entry { span: span_of(json, text), pieces: pieces.ok_or(Unreadable)? })
        };
        let entries: Vec<_> =
            entries.iter().map(|entry| entry.get()).enumerate().map(read).collect::<Result<_, _>>()?;
        let mut conversation = Conversation::default();
        opening.iter().for_each(|piece| conversation.push(piece));
        let pieces = entries.iter().flat_map(|entry| entry.pieces.iter());
        let places = pieces.map(|(_, piece)| conversation.place(piece)).collect();
        Ok(Some(Self { body, entries, history: conversation.into_history(None), places }))
    }

    fn pieces_of(&self, at: usize, json: &str) -> Option<Pieces> {
        let entry = self.entries.get(at)?;
        (self.body[entry.span.clone()] == *json.as_bytes()).then(|| entry.pieces.clone())
    }

    pub fn history(&self) -> History {
        self.history.clone()
    }

    /// `plan` is for [`Self::history`].
    pub fn edited(&self, api: &dyn Api, plan: &Plan) -> Option<String> {
        let text = str::from_utf8(&self.body).ok()?;
        let (preamble, messages) = self.outgoing(text);
        let fold = |message: &mut Vec<Outgoing<'_>>, part, digest: &Arc<str>| {
            if let Some(piece) = message.iter_mut().skip(part).find(|piece| piece.part == Some(part)) {
                piece.json = piece.json.take().and_then(|json| api.fold(&json, digest).map(Cow::from));
            }
        };
        let summarise = |role, summary: &Arc<str>| {
            vec![Outgoing { json: Some(api.summary(role, summary).into()), role, entry: None, part: None }]
        };
        let pieces: Vec<_> =
            preamble.into_iter().chain(plan.apply(messages, fold, summarise).into_iter().flatten()).collect();

        let (start, end) = (self.entries.first()?.span.start, self.entries.last()?.span.end);
        let mut edited = String::with_capacity(text.len());
        edited += &text[..start];
        // Entries that the agent itself sent side by side stay apart.
        let were_neighbours = |one: &Outgoing<'_>, next: &Outgoing<'_>| {
            one.entry.is_some_and(|entry| next.entry == Some(entry + 1))
        };
        let stretches = pieces.chunk_by(|one, next| one.role == next.role && !were_neighbours(one, next));
        for (at, stretch) in stretches.enumerate() {
            edited += if at == 0 { "" } else { "," };
            edited += &self.written(api, text, stretch)?;
        }
        Some(edited + &text[end..])
    }

    /// The pieces of the preamble, and those of each message.
    fn outgoing<'a>(&self, text: &'a str) -> (Vec<Outgoing<'a>>, Vec<Vec<Outgoing<'a>>>) {
        let mut preamble = Vec::new();
        let mut messages: Vec<_> = self.history.messages.iter().map(|_| Vec::new()).collect();
        let mut places = self.places.iter();
        for (at, entry) in self.entries.iter().enumerate() {
            for ((span, piece), place) in entry.pieces.iter().zip(&mut places) {
                let list = place.as_ref().map_or(&mut preamble, |place| &mut messages[place.message]);
                list.push(Outgoing {
                    json: Some(text[entry.span.clone()][span.clone()].into()),
                    role: if piece.speaker == Speaker::Model { Role::Assistant } else { Role::User },
                    entry: Some(at),
                    part: place.as_ref().and_then(|place| place.part),
                });
            }
        }
        (preamble, messages)
    }

    fn written<'a>(&self, api: &dyn Api, text: &'a str, stretch: &[Outgoing<'_>]) -> Option<Cow<'a, str>> {
        let at = stretch.iter().find_map(|piece| piece.entry);
        let entry = at.map(|at| &self.entries[at]);
        let shell = entry.map(|entry| &text[entry.span.clone()]);
        let is_untouched = entry.is_some_and(|entry| entry.pieces.len() == stretch.len())
            && stretch.iter().all(|piece| piece.entry == at && matches!(piece.json, Some(Cow::Borrowed(_))));
        if is_untouched {
            return shell.map(Cow::from);
        }
        let pieces: Vec<_> = stretch.iter().map(|piece| piece.json.as_deref()).collect::<Option<_>>()?;
        api.entries(stretch.first()?.role, &pieces, shell).map(Cow::from)
    }
}
