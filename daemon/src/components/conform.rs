//! Fits a call to its tool's shapes: repairs what has one reading, trims what is only for show, and rejects the rest.

use std::collections::BTreeSet;

use pleat_protocol::{
    component::{
        Tool,
        shape::{Excess, List, Prop, Shape, Text},
    },
    limits::label,
};
use serde_json::{Map, Value};

use super::schema::example;

/// Enough to learn from, and no more than a sentence.
const MAX_NAMED: usize = 4;

/// Far enough below the largest float that no sum or scale of such numbers overflows.
pub const LARGEST_NUMBER: f64 = 1e100;

/// What was changed in a call.
#[derive(Default)]
pub struct Remarks {
    repaired: BTreeSet<String>,
    ignored: BTreeSet<String>,
    pub characters_cut: usize,
    dropped: Vec<(&'static str, usize)>,
}

impl Remarks {
    pub fn note_dropped(&mut self, count: usize, noun: &'static str) {
        match self.dropped.iter_mut().find(|(known, _)| *known == noun) {
            Some((_, so_far)) => *so_far += count,
            None => self.dropped.push((noun, count)),
        }
    }

    /// Empty if nothing was.
    pub fn left_out(&self) -> String {
        let all = self.dropped.iter().copied().chain([("character", self.characters_cut)]);
        let amount = |(noun, count)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let amounts: Vec<_> = all.filter(|(_, count)| *count > 0).map(amount).collect();
        if amounts.is_empty() { String::new() } else { format!("Left out: {}.", amounts.join(", ")) }
    }

    pub fn for_model(&self) -> String {
        let sentence = |verb, names: &BTreeSet<String>| {
            let names: Vec<_> = names.iter().take(MAX_NAMED).map(String::as_str).collect();
            if names.is_empty() { String::new() } else { format!("{verb} {}. ", names.join(", ")) }
        };
        let (repaired, ignored) =
            (sentence("Repaired the type of", &self.repaired), sentence("Ignored", &self.ignored));
        format!("{repaired}{ignored}{}", self.left_out()).trim_end().into()
    }
}

pub fn call(tool: &Tool, arguments: Value, remarks: &mut Remarks) -> Result<Value, String> {
    let Value::Object(fields) = arguments else { return Err("The arguments must be an object.".into()) };
    record(&mut tool.all_props(), fields, "", remarks)
}

fn record(
    props: &mut dyn Iterator<Item = &Prop>,
    mut fields: Map<String, Value>,
    place: &str,
    remarks: &mut Remarks,
) -> Result<Value, String> {
    let mut kept = Map::new();
    for prop in props.filter(|prop| !matches!(prop.shape, Shape::Derived)) {
        let place = if place.is_empty() { prop.name.into() } else { format!("{place}.{}", prop.name) };
        match fields.remove(prop.name).filter(|value| !value.is_null()) {
            Some(value) => _ = kept.insert(prop.name.into(), conform(&prop.shape, value, &place, remarks)?),
            None if prop.is_required => {
                return Err(format!("{place} is required, such as {}.", example(&prop.shape)));
            }
            None => {}
        }
    }
    remarks.ignored.extend(fields.keys().take(MAX_NAMED).map(|name| label(name)));
    Ok(kept.into())
}

fn conform(shape: &Shape, value: Value, place: &str, remarks: &mut Remarks) -> Result<Value, String> {
    let value = match repair(shape, &value) {
        Some(repaired) => {
            remarks.repaired.insert(
                place.rsplit('.').next().and_then(|name| name.split('[').next()).unwrap_or(place).into(),
            );
            repaired
        }
        None => value,
    };
    let wanted = match (shape, value) {
        (Shape::Text(shape), Value::String(value)) => {
            return text(shape, value, place, remarks).map(Value::String);
        }
        (Shape::List(shape), Value::Array(items)) => return list(shape, items, place, remarks),
        (Shape::Record(props), Value::Object(fields)) => {
            return record(&mut props.iter(), fields, place, remarks);
        }
        (Shape::Number, value) if value.as_f64().is_some_and(|it| it.abs() <= LARGEST_NUMBER) => {
            return Ok(value);
        }
        (Shape::Integer(least, most), value)
            if value.as_i64().is_some_and(|it| (*least..=*most).contains(&it)) =>
        {
            return Ok(value);
        }
        (Shape::Boolean, value @ Value::Bool(_)) => return Ok(value),
        (Shape::Choice(words), value) if words.iter().any(|word| value == *word) => return Ok(value),
        (Shape::Choice(words), _) => return Err(format!("{place} must be one of: {}.", words.join(", "))),
        (Shape::Integer(least, most), _) => &format!("a whole number from {least} to {most}"),
        (Shape::Text(_), _) => "a string",
        (Shape::Number, _) => "a number",
        (Shape::Boolean, _) => "true or false",
        (Shape::List(_), _) => "a list",
        (Shape::Record(_) | Shape::Derived, _) => "an object",
    };
    Err(format!("{place} must be {wanted}, such as {}.", example(shape)))
}

/// Absent if the value needs none, or has no one reading.
fn repair(shape: &Shape, value: &Value) -> Option<Value> {
    let parsed = || serde_json::from_str::<Value>(value.as_str()?).ok();
    match (shape, value) {
        (Shape::Text(_), Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        // An empty cell.
        (Shape::Text(_), Value::Null) => Some("".into()),
        (Shape::Number, Value::String(_)) => parsed().filter(Value::is_number),
        (Shape::Integer(..), _) if !value.is_i64() => {
            let number = value.as_f64().or_else(|| parsed()?.as_f64())?;
            (number.fract() == 0.0).then(|| (number as i64).into())
        }
        (Shape::Boolean, Value::String(_)) => parsed().filter(Value::is_boolean),
        (Shape::Choice(words), Value::String(given)) => words
            .iter()
            .find(|word| *word != given && word.eq_ignore_ascii_case(given.trim()))
            .map(|&word| word.into()),
        (Shape::List(_), Value::String(_)) => parsed().and_then(|parsed| match parsed {
            Value::Array(_) => Some(parsed),
            _ => repair(shape, &parsed).filter(|_| parsed.is_object()),
        }),
        (Shape::List(List { of: Shape::Record(_), .. }), Value::Object(_)) => {
            Some(vec![value.clone()].into())
        }
        _ => None,
    }
}

fn text(shape: &Text, mut value: String, place: &str, remarks: &mut Remarks) -> Result<String, String> {
    if shape.is_one_line {
        value = value.trim().replace("\r\n", " ").replace(['\r', '\n'], " ");
    }
    let end = match shape.is_bulk {
        true => (value.len() > shape.most).then(|| value.floor_char_boundary(shape.most)),
        false => value.char_indices().nth(shape.most).map(|(at, _)| at),
    };
    match (end, shape.excess) {
        (None, _) | (_, Excess::Thinned) => {}
        (Some(end), Excess::Cut) => {
            remarks.characters_cut +=
                value.split_off(end).chars().count() + usize::from(value.pop().is_some());
            value.push('…');
        }
        (Some(_), Excess::Refused) => {
            let unit = if shape.is_bulk { "bytes" } else { "characters" };
            return Err(format!("{place} may have at most {} {unit}. Shorten it.", shape.most));
        }
    }
    Ok(value)
}

fn list(shape: &List, mut items: Vec<Value>, place: &str, remarks: &mut Remarks) -> Result<Value, String> {
    let List { of, least, most, excess } = *shape;
    if items.len() < least || items.len() > most && excess == Excess::Refused {
        let (count, example) = (items.len(), example(of));
        return Err(format!(
            "{place} must have from {least} to {most} entries, not {count}, each such as {example}."
        ));
    }
    if excess == Excess::Cut {
        remarks.note_dropped(items.len().saturating_sub(most), "item");
        items.truncate(most);
    }
    let item = |(index, item)| conform(of, item, &format!("{place}[{index}]"), remarks);
    items.into_iter().enumerate().map(item).collect()
}
