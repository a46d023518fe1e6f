//! Which servers there are, and asking one of them for its models.

use std::time::Duration;

use reqwest::StatusCode;
use url::Url;

use super::listing::{self, Listed};
use crate::{
    config::{Config, ServerApi, ServerConfig, ServerUrl},
    http::{self, FetchError},
    process::Environment,
};

/// With its id, name, usual port and way of listing.
const KNOWN: [(&str, &str, u16, ServerApi); 3] = [
    ("ollama", "Ollama", 11434, ServerApi::Ollama),
    ("lmstudio", "LM Studio", 1234, ServerApi::LmStudio),
    ("vllm", "vLLM", 8000, ServerApi::OpenAi),
];

/// Every picker waits for a guess, and whatever has the port may never answer.
const GUESS_LIMIT: Duration = Duration::from_secs(1);
const LIST_LIMIT: Duration = Duration::from_secs(5);

/// The largest hosted catalogues take about a quarter of this.
const MAX_LIST_LEN: usize = 4 << 20;

#[derive(Clone, PartialEq)]
pub struct Server {
    pub id: String,
    pub name: String,
    pub config: ServerConfig,
    /// Whether this is only the port where such a server usually is.
    pub is_guess: bool,
}

impl Server {
    /// A configured server takes the place of the known one with its id.
    pub fn all(config: &Config) -> Vec<Self> {
        let guessed = KNOWN
            .iter()
            .filter(|(id, ..)| config.find_model_servers && !config.model_servers.contains_key(*id));
        let guessed = guessed.map(|&(id, _, port, _)| {
            let url = ServerUrl(format!("http://127.0.0.1:{port}"));
            let config = ServerConfig {
                url,
                name: None,
                api: None,
                key_variable: None,
                models: Vec::new(),
                context_window: None,
            };
            Self::new(id, config, true)
        });
        guessed
            .chain(config.model_servers.iter().map(|(id, config)| Self::new(id, config.clone(), false)))
            .collect()
    }

    fn new(id: &str, mut config: ServerConfig, is_guess: bool) -> Self {
        let known = KNOWN.iter().find(|(known, ..)| *known == id);
        config.api = config.api.or(known.map(|(.., api)| *api));
        let name = config.name.clone().unwrap_or_else(|| known.map_or(id, |(_, name, ..)| name).to_owned());
        Self { id: id.to_owned(), name, config, is_guess }
    }

    pub fn url(&self) -> &str {
        &self.config.url.0
    }

    pub fn is_on_this_computer(&self) -> bool {
        Url::parse(self.url()).is_ok_and(|url| http::is_loopback(&url))
    }

    /// The error is for the user.
    pub async fn models(&self, environment: &Environment) -> Result<Vec<Listed>, String> {
        let (name, url, named) = (&self.name, self.url(), &self.config.models);
        let key = self.config.key_variable.as_ref().map(|variable| {
            let key = environment.get(variable).and_then(|key| key.to_str()).filter(|key| !key.is_empty());
            key.ok_or(format!(
                "{name} needs a key. Set {variable} in a terminal, and run `pleat` in this folder from it."
            ))
        });
        let mut models = match self.list(key.transpose()?).await {
            Ok(Some(models)) => models,
            Err(FetchError::Status(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)) => {
                return Err(match &self.config.key_variable {
                    Some(variable) => format!("{name} refused the key in {variable}. Correct it."),
                    None => {
                        format!("{name} needs a key. Set `key_variable` under [model_servers.{}].", self.id)
                    }
                });
            }
            Err(FetchError::Unreachable(_)) => {
                return Err(format!("{name} does not answer at {url}. Start it, or pick another model."));
            }
            _ if !named.is_empty() => Vec::new(),
            Ok(None) | Err(_) => {
                return Err(format!(
                    "{name} gives no list of models at {url}. Correct `url`, or name them in `models`, under \
                     [model_servers.{}].",
                    self.id
                ));
            }
        };
        if !named.is_empty() {
            let listed = |name: &String| models.iter().find(|model| model.name == *name).cloned();
            let unlisted = |name: &String| Listed { name: name.clone(), context_window: None, remark: None };
            models = named.iter().map(|name| listed(name).unwrap_or_else(|| unlisted(name))).collect();
        }
        if let Some(tokens) = self.config.context_window {
            models.iter_mut().for_each(|model| model.context_window = Some(tokens.get()));
        }
        Ok(models)
    }

    /// Absent if what it answered is no list of models.
    async fn list(&self, key: Option<&str>) -> Result<Option<Vec<Listed>>, FetchError> {
        let limit = if self.is_guess { GUESS_LIMIT } else { LIST_LIMIT };
        let get = async |route: &str| match Url::parse(&format!("{}{route}", self.url())) {
            Ok(url) => http::get(&url, key, limit, MAX_LIST_LEN).await,
            Err(_) => Ok(Vec::new()),
        };
        match self.config.api.unwrap_or(ServerApi::OpenAi) {
            ServerApi::Ollama => {
                let (all, loaded) = tokio::join!(get("/api/tags"), get("/api/ps"));
                Ok(listing::ollama(&all?, &loaded.unwrap_or_default()))
            }
            ServerApi::LmStudio => match get("/api/v1/models").await.map(|json| listing::lm_studio(&json)) {
                // Before version 0.4.
                Ok(None) | Err(FetchError::Status(StatusCode::NOT_FOUND)) => {
                    Ok(listing::open_ai(&get("/v1/models").await?, None))
                }
                listed => listed,
            },
            // Half the world's development servers use vLLM's port.
            ServerApi::OpenAi => {
                Ok(listing::open_ai(&get("/v1/models").await?, self.is_guess.then_some("vllm")))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use axum::{Router, response::Redirect, routing::get};

    use super::*;

    /// What is listed where vLLM is configured or guessed to be, with `routes` standing in on a port of our own.
    async fn listed(routes: Router, is_guess: bool) -> Option<Vec<String>> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = toml::from_str(&format!("url = 'http://{}'", listener.local_addr().unwrap())).unwrap();
        tokio::spawn(axum::serve(listener, routes).into_future());
        let models = Server::new("vllm", config, is_guess).models(&Environment::of(&[])).await.ok()?;
        Some(models.into_iter().map(|model| model.name).collect())
    }

    #[tokio::test]
    async fn whatever_else_has_a_usual_port_is_passed_over() {
        let list = |owner: &str, padding: usize| {
            let json = format!(r#"{{"data":[{{"id":"a","owned_by":"{owner}"}}]}}{}"#, " ".repeat(padding));
            get(async move || json)
        };
        let only = |route| Router::new().route("/v1/models", route);
        assert_eq!(listed(only(list("vllm", 0)), true).await.unwrap(), ["a"]);
        let others = [
            Router::new(),
            only(list("someone", 0)),
            only(list("vllm", MAX_LIST_LEN)),
            only(get(std::future::pending::<()>)),
            only(get(async || Redirect::to("/moved"))).route("/moved", list("vllm", 0)),
        ];
        for routes in others {
            assert_eq!(listed(routes, true).await, None);
        }
    }

    #[tokio::test]
    async fn a_list_may_take_four_mebibytes() {
        const LIST: &str = r#"[{"id":"a"}]"#;
        for (len, is_read) in [(4 << 20, true), ((4 << 20) + 1, false)] {
            let json = LIST.to_owned() + &" ".repeat(len - LIST.len());
            let routes = Router::new().route("/v1/models", get(async move || json));
            assert_eq!(listed(routes, false).await.is_some(), is_read);
        }
    }

    #[test]
    fn the_usual_ports_are_guessed_unless_they_are_replaced_or_switched_off() {
        let addresses = |text: &str| {
            let servers = Server::all(&toml::from_str(text).unwrap());
            servers.iter().map(|server| format!("{} {}", server.name, server.url())).collect::<Vec<_>>()
        };
        let moved = "[model_servers.ollama]\nurl = 'http://box:1'";
        assert_eq!(addresses("")[0], "Ollama http://127.0.0.1:11434");
        assert_eq!(
            addresses(moved),
            ["LM Studio http://127.0.0.1:1234", "vLLM http://127.0.0.1:8000", "Ollama http://box:1"]
        );
        assert_eq!(addresses(&format!("find_model_servers = false\n{moved}")), ["Ollama http://box:1"]);
    }
}
