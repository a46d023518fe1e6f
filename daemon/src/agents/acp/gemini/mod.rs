//! Gemini CLI, driven through `gemini --acp`, with its record of the conversation for what that leaves out.

mod aside;
mod context;
mod dialect;
mod records;
mod tools;
mod user_settings;

use std::path::{Path, PathBuf};

use pleat_protocol::menu::Abilities;

pub use self::context::Contents;
use self::{dialect::Gemini, user_settings::UserSettings};
use super::{client::Client, failures};
use crate::{
    agents::{
        Profile, Program, SignIn,
        adapter::{Launch, Start},
        event::{Event, Login, LoginKind, Trouble},
        launch::files,
    },
    process::Environment,
};

const SIGN_IN: &str =
    "Run `gemini` in a terminal and sign in there, or set GEMINI_API_KEY before you run `pleat`.";

const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";

pub const PROFILE: Profile = Profile {
    id: "gemini",
    name: "Gemini CLI",
    abilities: Abilities {
        attachments: true,
        pdf: true,
        deny_rules: true,
        commands: true,
        todos: true,
        plan_approval: true,
        terminal_sessions: true,
        ..Abilities::NONE
    },
    program: Some(Program {
        command: "gemini",
        install: Some("npm install -g @google/gemini-cli"),
        config_variable: Some(HOME_VARIABLE),
        sign_in: Some(SignIn { command: "gemini", advice: SIGN_IN }),
    }),
    start,
    records: Some(records::RECORDS),
    route: Some(context::ROUTE),
};

const API_KEY: &str = "gemini-api-key";
const GOOGLE_ACCOUNT: &str = "oauth-personal";
const OWN_GATEWAY: &str = "gateway";

const BASE_URL: &str = "GOOGLE_GEMINI_BASE_URL";
const AUTH_OVERRIDE: &str = "GEMINI_CLI_AUTH_OVERRIDE";

const SANDBOXED: &str = "Gemini CLI's sandbox is on, and its launcher would take Pleat's messages for a prompt. Use \
    Gemini CLI in a terminal here, or go without the sandbox: run `GEMINI_SANDBOX=false pleat` in this folder.";

fn start(start: &Start<'_>) -> Result<Launch, Trouble> {
    let settings = UserSettings::read(start.environment, start.folder);
    if settings.is_sandboxed(start.environment) {
        return Err(Trouble::new(SANDBOXED));
    }
    // The variable leaves no trace in the user's list of trusted folders. The only untrusted one that an agent is
    // started in is the root, for a menu, and without trust it would not even read the key in ~/.gemini/.env.
    let is_trusted = start.is_trusted || start.folder == "/";
    let mut environment = start.environment.with("GEMINI_CLI_TRUST_WORKSPACE", Some(&is_trusted.to_string()));

    let has_gateway = is_set(&environment, BASE_URL);
    let method = settings.login_method();
    if method.is_none() && !has_gateway && start.resume.is_some() {
        // It begins a conversation on a bare key, but takes one up only once a method is named.
        environment = environment.with(AUTH_OVERRIDE, Some(API_KEY));
    }
    let method = method.unwrap_or(if has_gateway { OWN_GATEWAY } else { API_KEY });
    let gemini = Gemini::new(login(method), config_folder(&environment), settings.own_commands());
    if method == GOOGLE_ACCOUNT {
        if !may_have_google_login(&environment) {
            return Err(failures::signed_out(&gemini, None));
        }
        // If that login has lapsed, it would open a browser on a computer that nobody may be at.
        environment = environment.or_else(&[("NO_BROWSER", "true")]);
    }

    let mut arguments = vec!["--acp".to_owned()];
    // Its file tools do not leave the folder, so only state that lies within needs a rule.
    if let Some(within) =
        start.own_folder_within().filter(|_| !start.for_menu && !settings.has_admin_policies())
    {
        let written = write_policy(start.own_files, &within);
        let file = written.map_err(|error| {
            Trouble::new(format!("Pleat could not write a policy for Gemini CLI: {error}."))
        })?;
        arguments.push(format!("--admin-policy={}", file.display()));
    }
    if start.for_menu || start.aside.is_some() {
        // A list that names none of the user's tool servers keeps them all from starting.
        arguments.push("--allowed-mcp-server-names=pleat-none".into());
        // Its launcher doubles the time to start, only to raise a memory limit that neither nears.
        environment = environment.with("GEMINI_CLI_NO_RELAUNCH", Some("true"));
    }
    if let Some(aside) = start.aside {
        let environment = aside::prepare(aside, &settings, &environment, start.folder);
        let environment = environment
            .map_err(|error| Trouble::new(format!("Pleat could not write in its own folder: {error}.")))?;
        // The project's settings could give it tools and hooks again.
        let client = Client::new(&Start { folder: &aside.scratch.to_string_lossy(), ..*start }, gemini);
        return Ok(Launch { arguments, environment, adapter: Box::new(client) });
    }
    let prepared = context::prepare(start, &settings, &environment);
    let caveat = settings.hooks_caveat().map(|text| Event::Caveat { text });
    let findings =
        caveat.into_iter().chain([Event::Steerable { obstacle: prepared.as_ref().err().cloned() }]);
    let adapter = Box::new(Client::new(start, gemini).with_findings(findings));
    Ok(Launch { arguments, environment: prepared.unwrap_or(environment), adapter })
}

/// Denies the file tools any argument that names the state folder.
fn write_policy(own_files: &Path, within: &str) -> std::io::Result<PathBuf> {
    let tools =
        ["read_file", "read_many_files", "write_file", "replace", "list_directory", "glob", "grep_search"];
    let pattern = format!(r#""(file_path|dir_path|include)":[^:]*{}["/]"#, regex_lite::escape(within));
    let rule = toml::toml! { [[rule]] toolName = (tools.to_vec()) argsPattern = (pattern) decision = "deny" priority = 999 };
    let file = own_files.join(format!("gemini-policy-{}.toml", Path::new(within).components().count()));
    files::replace(&file, &rule.to_string())?;
    Ok(file)
}

fn login(method: &str) -> Login {
    match method {
        API_KEY => Login::new(LoginKind::ApiKey, "an API key"),
        GOOGLE_ACCOUNT => Login::new(LoginKind::Subscription, "a Google account"),
        "vertex-ai" => Login::new(LoginKind::Provider, "Vertex AI"),
        OWN_GATEWAY => Login::new(LoginKind::Provider, "a gateway that you configured"),
        "compute-default-credentials" | "cloud-shell" => {
            Login::new(LoginKind::Provider, "a Google Cloud account")
        }
        _ => Login::new(LoginKind::Provider, "a method that Pleat does not know"),
    }
}

/// Goes by whether the file exists. What it holds is never read.
fn may_have_google_login(environment: &Environment) -> bool {
    let elsewhere = [
        "GEMINI_FORCE_ENCRYPTED_FILE_STORAGE",
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GOOGLE_CLOUD_ACCESS_TOKEN",
    ];
    config_folder(environment).join("oauth_creds.json").exists()
        || elsewhere.iter().any(|name| is_set(environment, name))
}

fn is_set(environment: &Environment, name: &str) -> bool {
    environment.get(name).is_some_and(|value| !value.is_empty())
}

fn config_folder(environment: &Environment) -> PathBuf {
    environment.path_in(HOME_VARIABLE).unwrap_or_else(|| environment.home()).join(".gemini")
}

/// A glob pattern for `rest` within `folder`.
fn pattern(folder: &Path, rest: &str) -> String {
    format!("{}/{rest}", glob::Pattern::escape(&folder.to_string_lossy()))
}
