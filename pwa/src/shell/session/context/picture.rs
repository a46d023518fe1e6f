//! The app's copy of the map, and the squares that it makes.

use std::ops::Range;

use pleat_protocol::context::{
    history::Kind,
    map::{GroupTile, Head, Map, Moment, Tile},
};

/// What a square stands for. They sort in reading order, a group ahead of its first block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub at: u32,
    pub is_block: bool,
}

impl Spot {
    pub fn block(at: u32) -> Self {
        Self { at, is_block: true }
    }

    pub fn group(from: u32) -> Self {
        Self { at: from, is_block: false }
    }
}

#[derive(Clone, Default)]
pub struct Picture {
    /// Zero until the first map.
    pub version: u64,
    pub layout: u64,
    pub head: Head,
    pub tiles: Vec<Tile>,
    pub groups: Vec<GroupTile>,
    /// The place at which each turn starts.
    turns: Vec<u32>,
}

impl Picture {
    pub fn take(&mut self, map: Map) {
        for (from, tiles) in map.tiles {
            let [from, to] =
                [0, tiles.len()].map(|more| (from as usize).saturating_add(more).min(self.tiles.len()));
            self.tiles.splice(from..to, tiles);
        }
        self.tiles.truncate(map.len as usize);
        (self.version, self.layout, self.head) = (map.version, map.layout, map.head);
        if let Some(groups) = map.groups {
            self.groups = groups;
        }
        self.turns = (0..).zip(&self.tiles).filter(|(_, tile)| tile.starts_turn).map(|(at, _)| at).collect();
    }

    /// As an earlier request carried it. Where the tail then began is not kept.
    pub fn at(&self, Moment { totals, tiles, .. }: Moment) -> Self {
        let (version, layout, len) = (self.version, self.layout, tiles.len() as u32);
        let head = Head { totals, tail_from: len, batched: 0, price: None, delay: None, ..self.head.clone() };
        let mut past = Self::default();
        past.take(Map { version, layout, head, len, tiles: vec![(0, tiles)], groups: None });
        past
    }

    pub fn tile(&self, at: u32) -> Option<Tile> {
        self.tiles.get(at as usize).copied()
    }

    pub fn turn(&self, at: u32) -> usize {
        self.turns.partition_point(|&start| start <= at)
    }

    pub fn group_at(&self, at: u32) -> Option<&GroupTile> {
        let group = self.groups[..self.groups.partition_point(|group| group.from <= at)].last()?;
        members(group).contains(&at).then_some(group)
    }

    /// All but the system block, which nothing can reclaim.
    pub fn conversation(&self) -> Range<u32> {
        u32::from(self.tile(0).is_some_and(|tile| tile.kind == Kind::System))..self.tiles.len() as u32
    }

    /// `peeked` has the folded groups whose members show.
    pub fn spots(&self, peeked: &[u32]) -> Vec<Spot> {
        let (mut spots, mut at) = (Vec::with_capacity(self.tiles.len()), 0);
        let len = self.tiles.len() as u32;
        for group in self.groups.iter().filter(|group| group.from < len) {
            spots.extend((at..group.from).map(Spot::block).chain([Spot::group(group.from)]));
            at = if hides(group, peeked) { members(group).end } else { group.from };
        }
        spots.extend((at..len).map(Spot::block));
        spots
    }

    /// The square that stands for `spot`, now that groups may have come or gone.
    pub fn square_of(&self, spot: Spot, peeked: &[u32]) -> Option<Spot> {
        self.tile(spot.at)?;
        Some(match self.group_at(spot.at) {
            Some(group) if !spot.is_block || hides(group, peeked) => Spot::group(group.from),
            _ => Spot::block(spot.at),
        })
    }

    /// The places from one square to another, widened to whole messages as a group would be.
    pub fn span(&self, one: Spot, other: Spot) -> Range<u32> {
        let (first, last) = (one.min(other), one.max(other));
        let end = self.group_at(last.at).filter(|_| !last.is_block).map_or(last.at + 1, |it| members(it).end);
        let is_edge = |at: &u32| self.tile(*at).is_none_or(|tile| tile.starts_message);
        (0..=first.at).rfind(is_edge).unwrap_or(0)..(end..).find(is_edge).unwrap_or(end)
    }

    /// Full and live tokens.
    pub fn sizes(&self, places: Range<u32>) -> (u64, u64) {
        let tiles = places.map_while(|at| self.tile(at));
        tiles.fold((0, 0), |(full, live), tile| (full + u64::from(tile.tokens), live + u64::from(tile.live)))
    }
}

pub fn members(group: &GroupTile) -> Range<u32> {
    group.from..group.from.saturating_add(group.count)
}

fn hides(group: &GroupTile, peeked: &[u32]) -> bool {
    group.is_folded && !peeked.contains(&group.from)
}

#[cfg(test)]
mod tests {
    use pleat_protocol::context::map::Standing;

    use super::*;

    fn tile(tokens: u32, starts_message: bool) -> Tile {
        Tile { kind: Kind::Text, starts_message, ..Tile::from([0, tokens, tokens]) }
    }

    /// Six blocks in four messages, of which the second and third are a folded group.
    fn picture() -> Picture {
        let tiles = [true, true, false, true, true, false].map(|starts| tile(10, starts)).into();
        let group = GroupTile {
            from: 1,
            count: 3,
            is_folded: true,
            is_dropped: false,
            tokens: 30,
            live: 5,
            standing: Standing::Sent,
        };
        let mut picture = Picture::default();
        picture.take(Map { len: 6, tiles: vec![(0, tiles)], groups: Some(vec![group]), ..Map::default() });
        picture
    }

    #[test]
    fn a_change_replaces_appends_and_cuts() {
        let mut picture = picture();
        let sizes = |picture: &Picture| picture.tiles.iter().map(|tile| tile.tokens).collect::<Vec<_>>();
        let tiles = vec![(1, vec![tile(1, true)]), (5, vec![tile(2, true), tile(3, true)])];
        picture.take(Map { len: 7, tiles, ..Map::default() });
        assert_eq!((sizes(&picture), picture.groups.len()), (vec![10, 1, 10, 10, 10, 2, 3], 1));
        picture.take(Map { len: 1, tiles: vec![(u32::MAX, vec![tile(4, true)])], ..Map::default() });
        assert_eq!((sizes(&picture), picture.spots(&[])), (vec![10], vec![Spot::block(0)]));
    }

    #[test]
    fn a_folded_group_is_one_square_until_it_is_peeked_into() {
        let picture = picture();
        assert_eq!(picture.spots(&[]), [Spot::block(0), Spot::group(1), Spot::block(4), Spot::block(5)]);
        assert!(picture.spots(&[1]).len() == 7 && picture.spots(&[1]).is_sorted());
        assert_eq!(picture.square_of(Spot::block(2), &[]), Some(Spot::group(1)));
        assert_eq!(picture.square_of(Spot::block(2), &[1]), Some(Spot::block(2)));
        assert_eq!(picture.square_of(Spot::group(4), &[]), Some(Spot::block(4)));
        assert_eq!(picture.square_of(Spot::block(6), &[]), None);
    }

    #[test]
    fn a_span_is_whole_messages() {
        let picture = picture();
        assert_eq!(picture.span(Spot::block(4), Spot::block(2)), 1..6);
        assert_eq!(picture.span(Spot::block(0), Spot::group(1)), 0..4);
    }
}
