//! Reads a request's conversation, and splices a plan's edits into its bytes.

use std::{
    borrow::Cow,
    ops::Range,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use pleat_protocol::context::{
    Plan,
    history::{History, Role, Text},
};

use super::{Api, Conversation, Outline, Piece, Purpose, Speaker, api::span_of, conversation::Place};
use crate::lock;

pub struct Request {
    body: Bytes,
    entries: Vec<Entry>,
    history: History,
    /// For each piece of each entry.
    places: Vec<Option<Place>>,
}

#[derive(Clone)]
struct Entry {
    span: Range<usize>,
    /// Shared with each request that has this entry.
    pieces: Arc<[Read]>,
}

struct Read {
    /// Within its entry.
    span: Range<usize>,
    piece: Piece,
    /// The digest that it was last folded to, and its JSON with that.
    folded: Mutex<Option<(Text, String)>>,
}

#[derive(Debug)]
pub struct Unreadable;

/// A piece on its way out.
struct Outgoing<'a> {
    /// Absent if it could not be folded.
    json: Option<Cow<'a, str>>,
    role: Role,
    /// What it was read as, the index of its entry, and that of its part within its message. A summary has none.
    read: Option<&'a Read>,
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
        // Even passing over JSON takes time, so the entries that both begin with are cut out first.
        let known = earlier.map_or(&[][..], |earlier| earlier.entries_that_begin(&body));
        let cut =
            known.first().zip(known.last()).map_or(0..0, |(first, last)| first.span.start..last.span.start);
        let rest = [&text[..cut.start], &text[cut.end..]].concat();
        let Some(Outline { opening, entries: others }) =
            api.outline(purpose, &rest).map_err(|_| Unreadable)?
        else {
            return Ok(None);
        };
        let mut entries = known[..known.len().saturating_sub(1)].to_vec();
        for json in others.iter().map(|entry| entry.get()) {
            let read = |(own, piece)| Read { span: span_of(own, json), piece, folded: Mutex::default() };
            let pieces = earlier.and_then(|earlier| earlier.pieces_of(entries.len(), json));
            let pieces = pieces.or_else(|| Some(api.pieces(json)?.into_iter().map(read).collect()));
            let Range { start, end } = span_of(json, &rest);
            entries
                .push(Entry { span: start + cut.len()..end + cut.len(), pieces: pieces.ok_or(Unreadable)? });
        }
        let mut conversation = Conversation::default();
        opening.iter().for_each(|piece| conversation.push(piece));
        let pieces = entries.iter().flat_map(|entry| entry.pieces.iter());
        let places = pieces.map(|read| conversation.place(&read.piece)).collect();
        Ok(Some(Self { body, entries, history: conversation.into_history(None), places }))
    }

    /// Those up to whose end `body` has the same bytes.
    fn entries_that_begin(&self, body: &[u8]) -> &[Entry] {
        let mut from = 0;
        let is_shared = |entry: &&Entry| {
            let span = std::mem::replace(&mut from, entry.span.end)..entry.span.end;
            body.get(span.clone()) == Some(&self.body[span])
        };
        &self.entries[..self.entries.iter().take_while(is_shared).count()]
    }

    fn pieces_of(&self, at: usize, json: &str) -> Option<Arc<[Read]>> {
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
                piece.json = piece.folded_to(api, digest).map(Cow::from);
            }
        };
        let summarise = |role, summary: &Arc<str>| {
            vec![Outgoing {
                json: Some(api.summary(role, summary).into()),
                role,
                read: None,
                entry: None,
                part: None,
            }]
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
    fn outgoing<'a>(&'a self, text: &'a str) -> (Vec<Outgoing<'a>>, Vec<Vec<Outgoing<'a>>>) {
        let mut preamble = Vec::new();
        let mut messages: Vec<_> = self.history.messages.iter().map(|_| Vec::new()).collect();
        let mut places = self.places.iter();
        for (at, entry) in self.entries.iter().enumerate() {
            for (read @ Read { span, piece, .. }, place) in entry.pieces.iter().zip(&mut places) {
                let list = place.as_ref().map_or(&mut preamble, |place| &mut messages[place.message]);
                list.push(Outgoing {
                    json: Some(text[entry.span.clone()][span.clone()].into()),
                    role: if piece.speaker == Speaker::Model { Role::Assistant } else { Role::User },
                    read: Some(read),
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

impl Outgoing<'_> {
    fn folded_to(&self, api: &dyn Api, digest: &Text) -> Option<String> {
        let mut folded = lock(&self.read?.folded);
        if folded.as_ref().is_none_or(|(was, _)| was != digest) {
            *folded = Some((digest.clone(), api.fold(self.json.as_ref()?, digest)?));
        }
        folded.as_ref().map(|(_, json)| json.clone())
    }
}
