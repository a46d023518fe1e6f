//! Changes lines of JSON and keeps them JSON. Nearly every change to their bytes would stop at the syntax.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

/// Absent when it is the turn of libFuzzer's own mutations.
pub fn of_json_lines(bytes: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut random = Rng::with_seed(seed.into());
    let mut lines: Vec<_> = str::from_utf8(bytes).ok()?.lines().map(String::from).collect();
    let (at, other) = (random.choice(0..lines.len())?, random.usize(..lines.len()));
    match random.u8(..12) {
        0 | 1 => return None,
        2 => drop(lines.remove(at)),
        3 => lines.insert(at, lines[other].clone()),
        4 => lines.swap(at, other),
        _ => {
            let ((prefix, mut value), (_, mut donor)) = (parse(&lines[at])?, parse(&lines[other])?);
            let donated = somewhere(&mut donor, &mut random).take();
            change(somewhere(&mut value, &mut random), donated, &mut random);
            lines[at] = format!("{prefix}{value}");
        }
    }
    Some(lines.join("\n").into_bytes())
}

fn parse(line: &str) -> Option<(&str, Value)> {
    let (prefix, json) = line.split_at(line.find('{')?);
    Some((prefix, serde_json::from_str(json).ok()?))
}

fn somewhere<'a>(value: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    let len = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or(0);
    if len == 0 || random.u8(..6) == 0 {
        return value;
    }
    let at = random.usize(..len);
    match value {
        Value::Array(items) => somewhere(&mut items[at], random),
        Value::Object(fields) => somewhere(fields.values_mut().nth(at).unwrap(), random),
        leaf => leaf,
    }
}

fn change(value: &mut Value, donated: Value, random: &mut Rng) {
    match (value, random.u8(..8)) {
        (value, 0) => *value = donated,
        (value, 1) => *value = json!([null, "", [], {}, true, 0, [[]], [null]])[random.usize(..8)].take(),
        (Value::String(text), 2) => {
            *text = "a語😀\u{301}\n".repeat(1 << random.u8(..12)).split_off(random.usize(..2))
        }
        (Value::String(text), _) => {
            let (len, mut bytes) = (text.len(), std::mem::take(text).into_bytes());
            let max_len = len + 64;
            bytes.resize(max_len, 0);
            let len = fuzzer_mutate(&mut bytes, len, max_len);
            *text = String::from_utf8_lossy(&bytes[..len]).into();
        }
        (Value::Array(items), 2..5) if !items.is_empty() => {
            let item = items[random.usize(..items.len())].clone();
            items.extend(std::iter::repeat_n(item, 1 << random.u8(..7)));
        }
        (Value::Array(items), 5) => items.truncate(random.usize(..=items.len())),
        (Value::Array(items), _) => items.push(donated),
        (Value::Object(fields), 2..5) => fields.retain(|_, _| random.u8(..4) > 0),
        (Value::Object(fields), _) => fields.extend(donated.as_object().cloned().unwrap_or_default()),
        (Value::Bool(flag), _) => *flag = !*flag,
        (value, _) => {
            let mut numbers =
                json!([-1, 0, 1, 2, 0.5, u32::MAX, i64::MAX, i64::MIN, u64::MAX, 1e308, -1e308]);
            *value = numbers[random.usize(..11)].take();
        }
    }
}
