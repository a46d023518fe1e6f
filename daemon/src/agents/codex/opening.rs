//! From the greeting to `Ready`: reads the user's set-up, the login and the menu, and then opens the thread.

use std::{collections::HashMap, path::Path};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    Codex, Sent, aside,
    context::{Steering, Wiring},
    failures,
    wire::{Tagged, ThreadSettings},
};
use crate::agents::{
    adapter::{Output, Start},
    aside::Aside,
    event::{Ending, Event, Login, LoginKind, Resume, Trouble},
    json::readable,
    local_models::LocalModel,
};
use crate::components::{SERVER_NAME, desk::ServerCommand};

/// A provider of its own, so that Codex has no vendor's key to send to the server.
pub const LOCAL_PROVIDER: &str = "pleat-local";

pub const OPENAI: &str = "openai";

const UNREVIEWED_HOOKS: &str = "Codex runs a hook only once you have reviewed it in its own interface, and some \
    here await that. To run them, start `codex` in a terminal in this folder, trust it there, and enter /hooks.";

const UNTRUSTED: &str =
    "Codex's config.toml marks this folder as untrusted, so it ignores the folder's own settings.";

/// A method and its parameters.
type Request = (&'static str, Value);

#[derive(Clone, Copy)]
pub enum Step {
    Greeting,
    Config,
    Account,
    /// For when reading the account fails, since that can need the network.
    AuthStatus,
    Models,
    Profiles,
    Skills,
    Hooks,
    Thread,
    Choices,
}

pub struct Opening {
    resume: Option<Resume>,
    model: Option<String>,
    local: Option<LocalModel>,
    tools: Option<ServerCommand>,
    for_menu: bool,
    aside: Option<Aside>,
    has_project_hooks: bool,
    config: Config,
    /// For the provider that the user's settings name. Absent when it is not signed in.
    login: Option<Login>,
    /// A thread keeps its provider for life, so a move to or from a local server is made in a copy.
    changes_provider: bool,
    steering: Steering,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    #[serde(flatten)]
    wiring: Wiring,
    mcp_servers: Option<HashMap<String, IgnoredAny>>,
    model_reasoning_summary: Option<String>,
    projects: Option<HashMap<String, Project>>,
    tools: Value,
}

#[derive(Deserialize)]
struct Project {
    trust_level: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Account {
    account: Option<Tagged>,
    auth_method: Option<String>,
    requires_openai_auth: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hook {
    enabled: bool,
    trust_status: String,
}

#[derive(Deserialize)]
struct Thread {
    id: String,
    path: Option<String>,
}

impl Opening {
    pub fn new(start: &Start<'_>, steering: Steering) -> Self {
        Self {
            resume: start.resume.cloned(),
            model: start.chosen.model.clone(),
            local: start.local_model.cloned(),
            tools: start.tools.cloned(),
            for_menu: start.for_menu,
            aside: start.aside.cloned(),
            has_project_hooks: Path::new(start.folder).join(".codex/hooks.json").is_file(),
            config: Config::default(),
            login: None,
            changes_provider: false,
            steering,
        }
    }

    /// What the user has told Codex itself about the folder, or the nearest one above it.
    fn trust(&self, folder: &str) -> Option<&str> {
        let projects = self.config.projects.as_ref()?;
        Path::new(folder).ancestors().find_map(|path| projects.get(path.to_str()?)?.trust_level.as_deref())
    }

    fn read_login(&self, Account { account, auth_method, requires_openai_auth }: Account) -> Option<Login> {
        let kind = account.map(|account| account.r#type).or(auth_method);
        Some(match kind.as_deref() {
            _ if requires_openai_auth == Some(false) => {
                provider(self.config.wiring.model_provider.as_deref().unwrap_or("its provider"))
            }
            Some("apiKey" | "apikey") => Login::new(LoginKind::ApiKey, "an API key"),
            Some(kind) if kind.starts_with("chatgpt") => {
                Login::new(LoginKind::Subscription, "a ChatGPT subscription")
            }
            other => provider(other?),
        })
    }

    /// Codex forgets the `config` of a thread, so it is sent every time.
    fn thread_request(&self, folder: &str) -> Request {
        let mut params = json!({"model": self.model, "config": {}});
        if self.trust(folder) != Some("untrusted") {
            params["config"]["projects"] = json!({folder: {"trust_level": "trusted"}});
        }
        if self.config.tools["update_plan"].is_null() {
            params["config"]["tools.update_plan.enabled"] = true.into();
        }
        if let Some(ServerCommand { command, args, .. }) = &self.tools {
            params["config"][format!("mcp_servers.{SERVER_NAME}")] = json!({
                "command": command,
                "args": args,
                "default_tools_approval_mode": "approve",
                "omit_tools_from": ["deferred", "code_mode"],
                // Otherwise the first request may go without it.
                "required": true,
            });
        }
        if let Some(LocalModel { server, url, context_window, key_variable, .. }) = &self.local {
            let mut provider =
                json!({"name": server, "base_url": format!("{url}/v1"), "wire_api": "responses"});
            if let Some(variable) = key_variable {
                provider["env_key"] = variable.as_str().into();
            }
            if let Some(window) = context_window {
                params["config"]["model_context_window"] = (*window).into();
            }
            params["config"][format!("model_providers.{LOCAL_PROVIDER}")] = provider;
            // The search runs on OpenAI's servers.
            params["config"]["web_search"] = "disabled".into();
            params["modelProvider"] = LOCAL_PROVIDER.into();
        } else if self.config.model_reasoning_summary.is_none() {
            params["config"]["model_reasoning_summary"] = "auto".into();
        }
        self.steering.redirect(&mut params["config"]);
        if let Some(aside) = &self.aside {
            aside::strip(&mut params, aside, self.config.mcp_servers.iter().flat_map(HashMap::keys));
        }
        let Some(Resume { conversation, branch_at, .. }) = &self.resume else {
            return ("thread/start", params);
        };
        (params["threadId"], params["excludeTurns"]) = (conversation.as_str().into(), true.into());
        if branch_at.is_none() && !self.changes_provider {
            return ("thread/resume", params);
        }
        params["lastTurnId"] = branch_at.clone().into();
        ("thread/fork", params)
    }
}

fn provider(name: &str) -> Login {
    Login::new(LoginKind::Provider, format!("an account with {name}"))
}

impl Codex {
    pub(super) fn greet(&mut self, out: &mut Output) {
        let client = json!({"name": "pleat", "title": "Pleat", "version": env!("CARGO_PKG_VERSION")});
        let params = json!({"clientInfo": client, "capabilities": {"experimentalApi": true}});
        self.peer.request(Sent::Opening(Step::Greeting), "initialize", params, out);
    }

    pub(super) fn continue_opening(
        &mut self,
        answered: Step,
        result: Result<Value, String>,
        out: &mut Output,
    ) {
        match self.next_step(answered, result, out) {
            Ok(Some((step, (method, params)))) => self.peer.request(Sent::Opening(step), method, params, out),
            Ok(None) => {
                self.opening = None;
                out.emit(Event::Ready);
            }
            Err(event) => out.emit(*event),
        }
    }

    fn next_step(
        &mut self,
        answered: Step,
        result: Result<Value, String>,
        out: &mut Output,
    ) -> Result<Option<(Step, Request)>, Box<Event>> {
        let fail = |trouble: Trouble| Box::new(Event::TurnEnded(Ending::Failed(trouble)));
        let Some(opening) = &mut self.opening else { return Ok(None) };
        let folder = self.folder.as_str();
        let answer = match (answered, result) {
            (_, Ok(answer)) => answer,
            (Step::Account, Err(_)) => return Ok(Some((Step::AuthStatus, ("getAuthStatus", json!({}))))),
            // An older Codex lacks some of these lists.
            (Step::Models | Step::Profiles | Step::Skills | Step::Hooks, Err(_)) => Value::Null,
            (Step::Thread, Err(said)) if said.contains(LOCAL_PROVIDER) && !opening.changes_provider => {
                opening.changes_provider = true;
                return Ok(Some((Step::Thread, opening.thread_request(folder))));
            }
            (Step::Thread, Err(said))
                if said.contains("no rollout found") || said.contains("turn not found") =>
            {
                return Err(Box::new(Event::ConversationLost));
            }
            (_, Err(said)) => return Err(fail(failures::cannot_open(said))),
        };
        Ok(Some(match answered {
            Step::Greeting => {
                let version = answer["userAgent"].as_str().and_then(|agent| agent.split([' ', '/']).nth(1));
                out.events.extend(version.map(|version| Event::Version { version: version.into() }));
                self.peer.notify("initialized", (), out);
                (Step::Config, ("config/read", json!({"cwd": folder})))
            }
            Step::Config => {
                // Without it we could overrule a folder that the user marked as untrusted.
                let unreadable = |error: serde_json::Error| fail(failures::cannot_open(error.to_string()));
                opening.config = Config::deserialize(&answer["config"]).map_err(unreadable)?;
                (Step::Account, ("account/read", json!({})))
            }
            Step::Account | Step::AuthStatus => {
                opening.login = opening.read_login(Account::deserialize(answer).unwrap_or_default());
                (Step::Models, ("model/list", json!({"limit": 200})))
            }
            Step::Models => {
                self.settings.handle_models(&answer["data"]);
                (Step::Profiles, ("permissionProfile/list", json!({"cwd": folder})))
            }
            Step::Profiles => {
                self.settings.handle_profiles(&answer["data"]);
                (Step::Skills, ("skills/list", json!({"cwds": [folder]})))
            }
            Step::Skills => {
                self.settings.handle_skills(&answer["data"][0]["skills"], out);
                if opening.login.is_none() && opening.local.is_none() {
                    return Err(fail(failures::signed_out()));
                } else if opening.for_menu {
                    // A thread would start the user's tool servers.
                    out.events.extend(opening.login.take().map(Event::Login));
                    return Ok(None);
                }
                (Step::Hooks, ("hooks/list", json!({"cwds": [folder]})))
            }
            Step::Hooks => {
                let awaits_review =
                    |hook: Hook| hook.enabled && matches!(&*hook.trust_status, "untrusted" | "modified");
                let trust = opening.trust(folder);
                if trust == Some("untrusted") {
                    out.emit(Event::Caveat { text: UNTRUSTED.into() });
                } else if readable(&answer["data"][0]["hooks"]).any(awaits_review)
                    || opening.has_project_hooks && trust.is_none()
                {
                    out.emit(Event::Caveat { text: UNREVIEWED_HOOKS.into() });
                }
                let login = opening.login.as_ref().map(|login| login.kind);
                opening.steering.decide(&opening.config.wiring, login, opening.local.as_ref());
                (Step::Thread, opening.thread_request(folder))
            }
            Step::Thread => {
                let unreadable = |error: serde_json::Error| fail(failures::cannot_open(error.to_string()));
                let Thread { id, path } = Thread::deserialize(&answer["thread"]).map_err(unreadable)?;
                let configured = opening.config.wiring.model_provider.as_deref().unwrap_or(OPENAI);
                match answer["modelProvider"].as_str().filter(|kept| *kept != configured) {
                    // Codex no longer says which login that would draw on.
                    Some(OPENAI) if !opening.changes_provider => {
                        opening.changes_provider = true;
                        return Ok(Some((Step::Thread, opening.thread_request(folder))));
                    }
                    Some(kept) => out.emit(Event::Login(provider(kept))),
                    None => out.events.extend(opening.login.take().map(Event::Login)),
                }
                out.emit(opening.steering.begin(&id, answer["modelProvider"].as_str()));
                self.is_resumable = opening.resume.is_some();
                out.events.extend(self.is_resumable.then(|| Event::Conversation { id: id.clone() }));
                (self.thread, self.unreported.path) = (id, path);
                self.settings.handle_update(ThreadSettings::deserialize(answer).unwrap_or_default(), out);
                (Step::Choices, ("thread/settings/update", self.settings.request(&self.thread)))
            }
            Step::Choices => return Ok(None),
        }))
    }
}
