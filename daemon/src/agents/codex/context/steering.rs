//! Decides whether Codex's provider can be put behind the gateway, and puts it there.

use std::{collections::HashMap, sync::Arc};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{SUBSCRIPTION, responses::Responses};
use crate::{
    agents::{
        adapter::Start,
        codex::{
            opening::{LOCAL_PROVIDER, OPENAI},
            records,
        },
        event::{Event, LoginKind},
        gateway::{Gateway, PROXY_VARIABLES, Upstream, direct_to_loopback, variables_in},
        local_models::LocalModel,
    },
    process::Environment,
};

const OPENAI_URL: &str = "https://api.openai.com/v1";

const NO_KEY: &str = "Pleat's gateway carries API keys only, and Codex is signed in another way. To steer, run \
    `codex login --with-api-key`, or pick a local model.";

const NO_WAY_THROUGH: &str = "Pleat's gateway needs a provider that has a `base_url` in Codex's config.toml and takes \
    a plain key, if any. For Ollama or LM Studio, pick the model from Pleat's own list.";

const OTHER_PROVIDER: &str = "This conversation keeps the provider that it began with, and Pleat's gateway can stand \
    in only for the one that Codex's config.toml names now. Name that one again, or start a new session.";

pub struct Steering {
    /// As Codex will see it.
    environment: Environment,
    /// Present if steering is on.
    gateway: Option<(Arc<Gateway>, Arc<Responses>)>,
    /// The provider that can be put behind it, or why none can.
    provider: Result<String, String>,
}

/// What Codex's settings say about the way to its model.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wiring {
    pub model_provider: Option<String>,
    openai_base_url: Option<String>,
    model_providers: Option<HashMap<String, Provider>>,
}

#[derive(Deserialize)]
struct Provider {
    base_url: Option<String>,
    requires_openai_auth: Option<bool>,
    /// Each is a login that is bound to the provider's own address.
    aws: Option<IgnoredAny>,
    gateway_oauth: Option<IgnoredAny>,
    credential_file: Option<IgnoredAny>,
}

impl Wiring {
    /// The provider's id and base URL, or why it cannot be put behind the gateway.
    fn target(&self, login: Option<LoginKind>) -> Result<(&str, &str), &'static str> {
        let id = self.model_provider.as_deref().unwrap_or(OPENAI);
        let (url, needs_openai_key) = match self.model_providers.as_ref().and_then(|all| all.get(id)) {
            _ if login == Some(LoginKind::Subscription) => return Err(SUBSCRIPTION),
            _ if id == OPENAI => {
                (self.openai_base_url.as_deref().filter(|url| !url.is_empty()).unwrap_or(OPENAI_URL), true)
            }
            Some(Provider {
                base_url: Some(url),
                requires_openai_auth,
                aws: None,
                gateway_oauth: None,
                credential_file: None,
            }) => (url.as_str(), *requires_openai_auth == Some(true)),
            _ => return Err(NO_WAY_THROUGH),
        };
        if needs_openai_key && login != Some(LoginKind::ApiKey) { Err(NO_KEY) } else { Ok((id, url)) }
    }
}

impl Steering {
    /// This blocks.
    pub fn new(start: &Start<'_>) -> Self {
        let own =
            variables_in(&records::home(start.environment).join(".env"), PROXY_VARIABLES.as_flattened());
        let environment =
            own.iter().fold(start.environment.clone(), |all, (name, value)| all.with(name, Some(value)));
        let gateway = start.door.map(|door| {
            let api = Arc::<Responses>::default();
            (Gateway::behind(door, api.clone()), api)
        });
        Self { environment, gateway, provider: Err(NO_WAY_THROUGH.into()) }
    }

    /// For Codex to start with. The gateway's address is not in it, so no command inherits that.
    pub fn environment(&self, given: &Environment) -> Environment {
        if self.gateway.is_some() { direct_to_loopback(given, &self.environment) } else { given.clone() }
    }

    pub fn decide(&mut self, wiring: &Wiring, login: Option<LoginKind>, local: Option<&LocalModel>) {
        let local = local.map(|local| format!("{}/v1", local.url));
        let target = local.as_deref().map_or_else(|| wiring.target(login), |url| Ok((LOCAL_PROVIDER, url)));
        self.provider = target.map_err(Into::into).and_then(|(id, url)| {
            let [https, http, any, _] = PROXY_VARIABLES;
            let proxies = [if url.starts_with("https:") { https } else { http }, any];
            let upstream = Upstream::new(url, &self.environment, proxies.as_flattened())?;
            if let Some((gateway, _)) = &self.gateway {
                gateway.chain_to(upstream);
            }
            Ok(id.to_owned())
        });
    }

    /// Amends the `config` of a thread.
    pub fn redirect(&self, config: &mut Value) {
        let (Some((gateway, _)), Ok(id)) = (&self.gateway, &self.provider) else { return };
        let url = json!(gateway.url);
        match id.as_str() {
            OPENAI => config["openai_base_url"] = url,
            LOCAL_PROVIDER => config[format!("model_providers.{id}")]["base_url"] = url,
            // An id may have a dot in it.
            _ => config["model_providers"] = json!({id: {"base_url": url}}),
        }
    }

    /// Takes the thread that has opened, and the provider that Codex says it has.
    pub fn begin(&self, thread: &str, provider: Option<&str>) -> Event {
        let obstacle = match &self.provider {
            Ok(id) => provider.is_some_and(|kept| kept != id).then(|| OTHER_PROVIDER.into()),
            Err(why) => Some(why.clone()),
        };
        if let (Some((_, api)), None) = (&self.gateway, &obstacle) {
            api.thread.set(thread.into()).ok();
        }
        Event::Steerable { obstacle }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_key_or_a_plain_provider_goes_behind_the_gateway() {
        let target = |config: Value, login| {
            let wiring = Wiring::deserialize(config).unwrap();
            wiring.target(Some(login)).map(|(id, url)| format!("{id} {url}"))
        };
        let own = |provider: Value| json!({"model_provider": "own", "model_providers": {"own": provider}});
        assert_eq!(target(json!({}), LoginKind::ApiKey), Ok(format!("openai {OPENAI_URL}")));
        assert_eq!(target(json!({"openai_base_url": "a"}), LoginKind::ApiKey), Ok("openai a".into()));
        assert_eq!(
            target(own(json!({"base_url": "b", "aws": null})), LoginKind::Provider),
            Ok("own b".into())
        );
        assert_eq!(target(own(json!({"base_url": "b"})), LoginKind::Subscription), Err(SUBSCRIPTION));
        assert_eq!(target(json!({}), LoginKind::Provider), Err(NO_KEY));
        assert_eq!(
            target(own(json!({"base_url": "b", "aws": {}})), LoginKind::Provider),
            Err(NO_WAY_THROUGH)
        );
        assert_eq!(target(json!({"model_provider": "ollama"}), LoginKind::Provider), Err(NO_WAY_THROUGH));
    }
}
