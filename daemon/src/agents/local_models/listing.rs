//! Reads each kind of server's list of models. Those that cannot hold a conversation are left out.

use pleat_protocol::limits::label;
use serde_json::Value;

/// Of one server. The largest hosted catalogues have about half as many.
const MAX_MODELS: usize = 1_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub name: String,
    /// What it is served with, which can be far less than what it was trained for.
    pub context_window: Option<u64>,
    /// What the user should know before picking it.
    pub remark: Option<String>,
}

const NO_TOOLS: &str = "not made for tools";

/// From `/api/tags` and `/api/ps`.
pub fn ollama(all: &[u8], loaded: &[u8]) -> Option<Vec<Listed>> {
    let loaded = entries(loaded, "models").unwrap_or_default();
    collect(entries(all, "models")?, "name", |model, name| {
        // Only later versions say.
        let can = |what: &str| model["capabilities"].as_array().map(|all| all.iter().any(|one| one == what));
        let is_encoder = model["details"]["family"].as_str().is_some_and(|family| family.contains("bert"));
        can("completion").unwrap_or(!is_encoder && !sounds_like_an_encoder(name)).then_some(())?;
        let running = loaded.iter().find(|running| running["name"] == name);
        let elsewhere = model["remote_host"].as_str().filter(|host| !host.is_empty());
        let remark = elsewhere.map(|host| format!("which sends prompts to {}", label(host)));
        Some((
            running.and_then(|running| running["context_length"].as_u64()),
            remark.or((can("tools") == Some(false)).then(|| NO_TOOLS.into())),
        ))
    })
}

/// From `/api/v1/models`.
pub fn lm_studio(json: &[u8]) -> Option<Vec<Listed>> {
    collect(entries(json, "models")?, "key", |model, _| {
        let remark = (model["capabilities"]["trained_for_tool_use"] == false).then(|| NO_TOOLS.into());
        let context_window = model["loaded_instances"][0]["config"]["context_length"].as_u64();
        (model["type"] != "embedding").then_some((context_window, remark))
    })
}

/// From `/v1/models`. With an `owner`, a list that has none of its models is some other program's.
pub fn open_ai(json: &[u8], owner: Option<&str>) -> Option<Vec<Listed>> {
    let models = entries(json, "data")?;
    owner.is_none_or(|owner| models.iter().any(|model| model["owned_by"] == owner)).then_some(())?;
    collect(models, "id", |model, name| {
        let is_other_kind = model["type"].as_str().is_some_and(|kind| {
            ["embed", "rerank", "image", "audio", "moderation"].iter().any(|other| kind.starts_with(other))
        });
        // There is no standard field.
        let fields = ["max_model_len", "context_length", "context_window"];
        let context_window = fields.iter().find_map(|field| model[field].as_u64());
        (!is_other_kind && !sounds_like_an_encoder(name)).then_some((context_window, None))
    })
}

fn sounds_like_an_encoder(name: &str) -> bool {
    ["embed", "rerank"].iter().any(|word| name.to_lowercase().contains(word))
}

/// Some hosts leave out the object around the list.
fn entries(json: &[u8], field: &str) -> Option<Vec<Value>> {
    let mut whole: Value = serde_json::from_slice(json).ok()?;
    let list = if whole.is_array() { whole } else { whole.get_mut(field)?.take() };
    match list {
        Value::Array(entries) => Some(entries),
        // As Go writes an empty list.
        Value::Null => Some(Vec::new()),
        _ => None,
    }
}

/// `read` gives a model's context window and remark, or nothing to leave it out.
fn collect(
    models: Vec<Value>,
    name_field: &str,
    read: impl Fn(&Value, &str) -> Option<(Option<u64>, Option<String>)>,
) -> Option<Vec<Listed>> {
    let listed = models.iter().filter_map(|model| {
        // The name ends up among an agent's arguments.
        let is_plain = |name: &&str| !name.is_empty() && !name.starts_with('-') && *name == label(name);
        let name = model[name_field].as_str().filter(is_plain)?;
        let (context_window, remark) = read(model, name)?;
        Some(Listed {
            name: name.into(),
            context_window: context_window.filter(|&tokens| tokens > 0),
            remark,
        })
    });
    Some(listed.take(MAX_MODELS).collect())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn brief(models: Option<Vec<Listed>>) -> Vec<String> {
        let line = |Listed { name, context_window, remark }| {
            format!("{name} {} {}", context_window.unwrap_or(0), remark.unwrap_or_default()).trim().to_owned()
        };
        models.unwrap().into_iter().map(line).collect()
    }

    #[test]
    fn ollama_tells_the_context_of_a_model_that_is_loaded() {
        let all = br#"{"models":[{"name":"qwen3:8b"},{"name":"all-minilm","details":{"family":"bert"}},
            {"name":"vectors","capabilities":["embedding"]},{"name":"tiny","capabilities":["completion"]},
            {"name":"big:cloud","remote_host":"https://ollama.com"},{"name":"--help"},{"name":null}]}"#;
        let loaded = br#"{"models":[{"name":"qwen3:8b","context_length":4096}]}"#;
        assert_eq!(
            brief(ollama(all, loaded)),
            [
                "qwen3:8b 4096",
                "tiny 0 not made for tools",
                "big:cloud 0 which sends prompts to https://ollama.com"
            ]
        );
    }

    #[test]
    fn lm_studio_tells_what_a_model_was_loaded_with_and_not_its_maximum() {
        let json = br#"{"models":[{"type":"embedding","key":"nomic"},
            {"type":"llm","key":"a/b","max_context_length":9000,"loaded_instances":[{"config":{"context_length":64}}]},
            {"type":"llm","key":"cold","max_context_length":9000,"loaded_instances":[]}]}"#;
        assert_eq!(brief(lm_studio(json)), ["a/b 64", "cold 0"]);
        assert_eq!(lm_studio(br#"{"error":"Unexpected endpoint"}"#), None);
    }

    #[test]
    fn another_program_on_vllms_port_is_not_taken_for_it() {
        let json =
            br#"{"data":[{"id":"a","owned_by":"vllm","max_model_len":8192},{"id":"Qwen3-Embedding"}]}"#;
        assert_eq!(brief(open_ai(json, Some("vllm"))), ["a 8192"]);
        let other = br#"[{"id":"b","context_length":10},{"id":"flux","type":"image"}]"#;
        assert_eq!(brief(open_ai(other, None)), ["b 10"]);
        assert_eq!([open_ai(other, Some("vllm")), open_ai(b"<html>", None)], [None, None]);
    }

    #[test]
    fn a_server_offers_a_thousand_models() {
        for count in [1_000, 1_001] {
            let json = Value::Array(vec![json!({"id": "a"}); count]).to_string();
            assert_eq!(open_ai(json.as_bytes(), None).unwrap().len(), 1_000);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_name_is_plain_whatever_the_fields_hold(name in "(?s).{0,8}", odd in 0..5_usize) {
            let odd = [json!(null), json!(-1), json!("x"), json!([[]]), json!({})][odd].clone();
            let model = json!({"name": name, "key": name, "id": name, "details": odd, "capabilities": odd,
                "loaded_instances": odd, "type": odd, "max_model_len": odd});
            let json = json!({"models": [model, odd], "data": [odd, model]}).to_string().into_bytes();
            for models in [ollama(&json, &json), lm_studio(&json), open_ai(&json, None)] {
                prop_assert!(models.unwrap().iter().all(|model| model.name == label(&name)));
            }
        }
    }
}
