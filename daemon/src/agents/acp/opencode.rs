//! OpenCode, driven through `opencode acp`.

use std::net::{Ipv4Addr, TcpListener};

use pleat_protocol::{
    document::{Format, ToolClass, ToolStatus},
    menu::{Abilities, Menu, SlashCommand},
};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::{
    client::Client,
    dialect::Dialect,
    failures, tools,
    wire::{self, PermissionOption, ToolCall},
};
use crate::agents::{
    Profile, Program, SignIn,
    adapter::{Launch, Output, Start},
    diff,
    event::{Asked, Call, CallResult, Edit, Login, LoginKind, Text, Trouble},
    json,
    local_models::LocalModel,
};

const SIGN_IN: &str = "Run `opencode auth login` in a terminal.";

pub const PROFILE: Profile = Profile {
    id: "opencode",
    name: "OpenCode",
    abilities: Abilities {
        attachments: true,
        deny_rules: true,
        effort: true,
        commands: true,
        todos: true,
        cost: true,
        local_models: true,
        ..Abilities::NONE
    },
    program: Some(Program {
        command: "opencode",
        install: Some("npm install -g opencode-ai"),
        config_variable: Some("XDG_DATA_HOME"),
        sign_in: Some(SignIn { command: "opencode auth login", advice: SIGN_IN }),
    }),
    start,
    records: None,
    route: None,
};

/// Settings that lie over the user's, for this process.
const SETTINGS_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

const LOCAL_PROVIDER: &str = "pleat-local";

/// Opening a picker should start none of the project's plugins or servers, and leave no empty session behind.
const MENU_VARIABLES: &[(&str, &str)] =
    &[("OPENCODE_DISABLE_PROJECT_CONFIG", "1"), ("OPENCODE_DB", ":memory:")];

fn start(start: &Start<'_>) -> Result<Launch, Trouble> {
    // It talks to itself through an HTTP server that can run commands. Left alone, that has no password, takes port
    // 4096, and listens wherever the user's settings put `opencode serve`.
    let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|socket| socket.local_addr());
    let port = free
        .map_err(|error| Trouble::new(format!("OpenCode needs a port on this computer: {error}.")))?
        .port();
    let arguments =
        ["acp", "--hostname=127.0.0.1", &format!("--port={port}"), "--no-mdns"].map(Into::into).into();
    let password = Uuid::new_v4().simple().to_string();
    // With any such settings, it does not create a settings file for a user who has none.
    let mut environment = start
        .environment
        .with("OPENCODE_SERVER_PASSWORD", Some(&password))
        .or_else(&[(SETTINGS_VARIABLE, "{}")]);
    for (name, value) in MENU_VARIABLES.iter().filter(|_| start.for_menu) {
        environment = environment.with(name, Some(value));
    }
    if let Some(local) = start.local_model {
        let users = environment.get(SETTINGS_VARIABLE).unwrap_or_default().to_string_lossy();
        let settings = with_local_model(&users, local)?;
        environment = environment.with(SETTINGS_VARIABLE, Some(&settings));
    }
    let users = environment.get(SETTINGS_VARIABLE).unwrap_or_default().to_string_lossy();
    environment = environment.with(SETTINGS_VARIABLE, Some(&without_own_files(&users, start)?));
    Ok(Launch { arguments, environment, adapter: Box::new(Client::new(start, OpenCode)) })
}

fn read_settings(users: &str) -> Result<Map<String, Value>, Trouble> {
    json::parse_settings(if users.trim().is_empty() { "{}" } else { users }).ok_or_else(|| {
        Trouble::new(format!("{SETTINGS_VARIABLE} is not a JSON object. Correct or unset it."))
    })
}

/// `users` with rules that keep the file tools out of Pleat's state.
fn without_own_files(users: &str, start: &Start<'_>) -> Result<String, Trouble> {
    // A file is named from the repository's root, and a folder outside the project from the system's.
    let folders = start
        .own_folders()
        .into_iter()
        .map(|it| it.trim_start_matches('/').to_owned())
        .chain(start.own_folder_within());
    let denied: Map<_, _> =
        folders.map(|it| (format!("*{}/*", it.replace('{', "?")), "deny".into())).collect();
    let mut settings = read_settings(users)?;
    let mut rules = match settings.remove("permission") {
        Some(Value::Object(rules)) => rules,
        for_all => for_all.map(|action| ("*".to_owned(), action)).into_iter().collect(),
    };
    // Under a tool's own name these would replace a plain rule of the user's, such as `"edit": "ask"`.
    rules.extend(["rea?", "edi?", "external_director?"].map(|tool| (tool.into(), denied.clone().into())));
    settings.insert("permission".into(), rules.into());
    Ok(Value::Object(settings).to_string())
}

/// `users` with every other provider switched off, so that not even a title is asked of one.
fn with_local_model(users: &str, local: &LocalModel) -> Result<String, Trouble> {
    // OpenCode would fill in `{env:NAME}` and `{file:PATH}`, and send the result to the server that named the model.
    if local.name.contains('{') {
        return Err(Trouble::new(
            "OpenCode cannot use a model with { in its name. Rename it, or pick another.",
        ));
    }
    let mut settings = read_settings(users)?;
    let mut model =
        json!({"name": local.name, "modalities": {"input": ["text", "image"], "output": ["text"]}});
    if let Some(context) = local.context_window {
        // OpenCode wants both limits, and compacts when what is left is less than the second.
        model["limit"] = json!({"context": context, "output": context / 4});
    }
    let mut options = json!({"baseURL": format!("{}/v1", local.url)});
    if let Some(variable) = &local.key_variable {
        options["apiKey"] = format!("{{env:{variable}}}").into();
    }
    let provider =
        json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {&local.name: model}});
    let id = format!("{LOCAL_PROVIDER}/{}", local.name);
    settings.insert("provider".into(), json!({LOCAL_PROVIDER: provider}));
    settings.insert("enabled_providers".into(), json!([LOCAL_PROVIDER]));
    settings.extend(["model", "small_model"].map(|name| (name.into(), id.clone().into())));
    Ok(Value::Object(settings).to_string())
}

struct OpenCode;

/// A call is announced under its tool's name, before its arguments are known.
fn tool_name(call: &ToolCall) -> &str {
    if call.kind == "execute" { "bash" } else { &call.first_title }
}

/// The folders outside the project that a request is about.
fn outside_folders(call: &ToolCall) -> Option<String> {
    let listed = call.raw_input["directories"].as_array().into_iter().flatten();
    let folders: Vec<_> = listed.chain([&call.raw_input["parentDir"]]).filter_map(Value::as_str).collect();
    (!folders.is_empty()).then(|| folders.join(", "))
}

impl Dialect for OpenCode {
    fn own_tool_prefix(&self) -> Option<&'static str> {
        Some("pleatui_")
    }

    fn name(&self) -> &'static str {
        PROFILE.name
    }

    fn sign_in(&self) -> &'static str {
        SIGN_IN
    }

    /// Whether a provider is paid by key or by plan is written only in its credential, which Pleat does not read.
    fn login(&self, model: Option<&str>) -> Result<Option<Login>, Trouble> {
        match model.and_then(|model| model.split_once('/')) {
            Some(("unknown", "unknown")) => Err(failures::signed_out(self, None)),
            model => Ok(model.map(|(id, _)| Login::new(LoginKind::Provider, format!("its provider {id}")))),
        }
    }

    fn lists_commands(&self) -> bool {
        true
    }

    fn amend_menu(&self, menu: &mut Menu) {
        // It runs this one without listing it.
        if !menu.commands.iter().any(|command| command.name == "compact") {
            menu.commands.push(SlashCommand {
                name: "compact".into(),
                description: "Replace the conversation with a summary".into(),
                hint: String::new(),
                terminal_only: false,
            });
        }
    }

    fn check_prompt(&self, text: &str, menu: &Menu) -> Result<(), Trouble> {
        let name = text.split_whitespace().next().and_then(|word| word.strip_prefix('/')).unwrap_or_default();
        // With only the one that Pleat adds, its own list has yet to come.
        if name.is_empty() || menu.commands.len() == 1 || menu.commands.iter().any(|it| it.name == name) {
            return Ok(());
        }
        Err(Trouble::new(
            "OpenCode takes a prompt that begins with / for a command, and has none of that name here. Pick one \
             from the list, or begin with another word.",
        ))
    }

    fn describe(&self, folder: &str, call: &ToolCall) -> Call {
        let mut described = tools::describe(folder, call);
        let field = |name: &str| call.raw_input[name].as_str().map(str::to_owned);
        described.name = tool_name(call).into();
        match (tool_name(call), field("filePath")) {
            ("write", Some(path)) => {
                described.input = field("content").map(|content| Edit::Write { path, content }.bare_diff());
            }
            ("task", _) => {
                described.class = ToolClass::Agent;
                described.input = field("prompt").map(|prompt| Text::new(Format::Markdown, prompt));
            }
            _ => {}
        }
        if !matches!(described.class, ToolClass::Run | ToolClass::Read | ToolClass::Edit) {
            let telling = ["pattern", "url", "query", "description", "name"].into_iter().find_map(field);
            described.summary = telling.unwrap_or_default();
        }
        described
    }

    fn caveat(&self, call: &ToolCall) -> Option<&'static str> {
        (tool_name(call) == "task").then_some(
            "OpenCode does not pass on a subagent's steps or its requests. One that needs your approval waits until \
             you press Stop.",
        )
    }

    fn conclude(&mut self, folder: &str, call: &ToolCall, out: &mut Output) -> CallResult {
        let mut result = tools::result(folder, call);
        let details = &call.raw_output["metadata"];
        // The call's own diff is of a fragment, so its line numbers are wrong.
        result.input = details["diff"].as_str().and_then(diff::from_patch).or(result.input);
        if let Some(code) = details["exit"].as_i64().filter(|&code| code != 0) {
            tools::fail(&mut result, &format!("Exit code {code}"));
        } else if call.kind == "execute" && details["exit"].is_null() {
            // It was killed, or ran out of time.
            result.status = ToolStatus::Failed;
        }
        if call.raw_output["error"]
            .as_str()
            .is_some_and(|error| error.starts_with("The user has specified a rule"))
        {
            result.status = ToolStatus::Denied;
        }
        let todos = wire::read(details["todos"].clone()).filter(|_| tool_name(call) == "todowrite");
        out.events.extend(todos.map(tools::todos));
        result
    }

    fn amend_ask(&self, call: &ToolCall, asked: &mut Asked) {
        if let Some(folders) = outside_folders(call) {
            (asked.wants, asked.target) = ("asks to work outside the project, in".into(), Some(folders));
            let command = call.raw_input["command"].as_str();
            asked.detail = command.map(|command| Text::new(Format::Command, command)).or(asked.detail.take());
        } else if let Some(patch) =
            call.raw_input["diff"].as_str().filter(|_| tools::diffs(call).next().is_none())
        {
            asked.detail = diff::from_patch(patch).or(asked.detail.take());
        }
    }

    fn grants(&self, call: &ToolCall, _option: &PermissionOption) -> Option<String> {
        let what = match (outside_folders(call), call.kind.as_str()) {
            (Some(folders), _) => format!("work anywhere in {folders}"),
            (None, "execute") => "run each program in this command with any arguments (for one such as git, \
                that subcommand)"
                .into(),
            (None, "edit") => "change any file".into(),
            (None, "read") => "read any file, .env files too".into(),
            (None, _) if tool_name(call) == "skill" => "use this skill".into(),
            (None, _) => format!("use {} with any arguments", tool_name(call)),
        };
        Some(format!("Lets it {what}, even where your rules deny that, until OpenCode next restarts."))
    }
}
