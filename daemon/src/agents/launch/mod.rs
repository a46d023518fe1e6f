//! Starts an agent's program under a keeper, with the adapter that goes with it.

pub mod files;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use pleat_protocol::document::Chosen;

use super::{
    Profile,
    adapter::{Adapter, Launch, Start},
    aside::Aside,
    event::{Resume, Trouble},
    local_models::LocalModel,
};
use crate::{
    components::desk::ServerCommand,
    context::door::Door,
    daemon::Daemon,
    process::{Environment, Kept},
};

/// A [`Start`] that owns its parts.
#[derive(Clone)]
pub struct Wanted {
    pub program: PathBuf,
    pub folder: String,
    pub is_trusted: bool,
    pub resume: Option<Resume>,
    pub chosen: Chosen,
    pub local_model: Option<LocalModel>,
    pub for_menu: bool,
    pub aside: Option<Aside>,
    pub environment: Environment,
    pub tools: Option<ServerCommand>,
    pub door: Option<Arc<Door>>,
}

impl Wanted {
    /// A new conversation in a trusted folder, with nothing chosen and nothing added.
    pub fn new(program: PathBuf, folder: String, environment: Environment) -> Self {
        Self {
            program,
            folder,
            is_trusted: true,
            resume: None,
            chosen: Chosen::default(),
            local_model: None,
            for_menu: false,
            aside: None,
            environment,
            tools: None,
            door: None,
        }
    }

    /// For what the agent or its commands print.
    pub fn without_secrets(&self, text: &str) -> String {
        let text = self.environment.without_secrets(text);
        self.door.as_ref().map(|door| door.without_token(&text)).unwrap_or(text)
    }
}

pub async fn launch(
    daemon: &Daemon,
    profile: &'static Profile,
    wanted: &Wanted,
) -> Result<(Kept, Box<dyn Adapter>), Trouble> {
    let cannot_start = |why: &dyn ToString| {
        Trouble::new(format!("{} could not be started: {}.", profile.name, why.to_string()))
    };
    let (owned, own_files) = (wanted.clone(), daemon.home.state.clone());
    let start = move || {
        let model = owned.local_model.as_ref().map(|local| local.name.clone()).or(owned.chosen.model);
        (profile.start)(&Start {
            folder: &owned.folder,
            is_trusted: owned.is_trusted,
            resume: owned.resume.as_ref(),
            chosen: &Chosen { model, ..owned.chosen },
            local_model: owned.local_model.as_ref(),
            for_menu: owned.for_menu,
            aside: owned.aside.as_ref(),
            environment: &owned.environment,
            own_files: &own_files,
            tools: owned.tools.as_ref(),
            door: owned.door.as_deref(),
        })
    };
    let Launch { arguments, environment, adapter } =
        tokio::task::spawn_blocking(start).await.map_err(|error| cannot_start(&error))??;
    let configured = daemon.config().agents.get(profile.id).map(|agent| agent.arguments.clone());
    let arguments = [configured.unwrap_or_default(), arguments].concat();
    let kept = daemon.keepers.spawn(&wanted.program, &arguments, Path::new(&wanted.folder), &environment);
    Ok((kept.map_err(|error| cannot_start(&error))?, adapter))
}
