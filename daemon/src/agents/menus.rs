//! What each agent offers in each folder: models, modes and commands.
//!
//! A running agent reports its menu. Otherwise one is started for the purpose, which calls no model.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use pleat_protocol::{
    command::{Failure, FailureCode},
    limits::label,
    menu::{Menu, MenuOption},
};
use tokio::time::Instant;

use super::{Profile, installed, local_models, probe::Subject};
use crate::{daemon::Daemon, lock, process::Environment};

/// Short enough that a new skill soon shows, and long enough that a picker seldom waits.
const FRESH_FOR: Duration = Duration::from_secs(300);

/// An agent that gave no menu is not started again for each key that is pressed.
const RETRY_AFTER: Duration = Duration::from_secs(10);

const MAX_REMEMBERED: usize = 64;

/// Of each kind. Large collections of skills have a few hundred.
const MAX_OPTIONS: usize = 2_000;

#[derive(Default)]
pub struct Menus {
    /// Latest first.
    known: Mutex<VecDeque<Known>>,
}

struct Known {
    agent: String,
    folder: String,
    at: Instant,
    /// Alive for as long as the agent that reported it runs, and so knows best.
    reporter: Weak<()>,
    menu: Menu,
}

impl Menus {
    pub fn remember(&self, agent: &str, folder: &str, menu: Menu, reporter: Weak<()>) {
        let mut known = lock(&self.known);
        known.retain(|known| known.agent != agent || known.folder != folder);
        known.truncate(MAX_REMEMBERED - 1);
        known.push_front(Known {
            agent: agent.into(),
            folder: folder.into(),
            at: Instant::now(),
            reporter,
            menu: capped(menu),
        });
    }

    /// Keeps only the menus of agents that still run.
    pub fn forget(&self) {
        lock(&self.known).retain(|known| known.reporter.strong_count() > 0);
    }

    fn recall(&self, agent: &str, folder: &str) -> Option<Menu> {
        let known = lock(&self.known);
        let found = known.iter().find(|known| known.agent == agent && known.folder == folder)?;
        (found.reporter.strong_count() > 0 || found.at.elapsed() < FRESH_FOR).then(|| found.menu.clone())
    }
}

/// The agent's own, followed by the local models that it can use.
pub async fn menu(daemon: &Arc<Daemon>, agent: &str, folder: &str) -> Result<Menu, Failure> {
    let profile = daemon.roster.find(agent)?;
    let environment = daemon.environments.for_folder(folder).await;
    let local = async {
        if profile.abilities.local_models {
            local_models::offered(daemon, &environment).await
        } else {
            Vec::new()
        }
    };
    let (own, local) = tokio::join!(own_menu(daemon, profile, folder, environment.clone()), local);
    let mut menu = match own? {
        Ok(menu) => menu,
        // It may lack only a login, which a local model does not need.
        Err(_) if !local.is_empty() => Menu::default(),
        Err(why) => return Err(FailureCode::NotFound.because(why)),
    };
    menu.models.extend(local);
    Ok(menu)
}

/// The inner error says why an agent that is installed gave none.
async fn own_menu(
    daemon: &Arc<Daemon>,
    profile: &'static Profile,
    folder: &str,
    mut environment: Environment,
) -> Result<Result<Menu, String>, Failure> {
    if let Some(menu) = daemon.menus.recall(profile.id, folder) {
        return Ok(Ok(menu));
    }
    let asked = folder.to_owned();
    let is_trusted = daemon.store.call(move |store| store.is_trusted(&asked)).await?;
    let program = installed::locate(daemon, profile, &mut environment, None)?;
    // No agent may start in a folder that is not trusted, so there the menu lacks the project's own commands.
    let subject =
        Subject { profile, program, environment, trusted_folder: is_trusted.then(|| folder.into()) };
    let probe = daemon.probes.ask(daemon, subject, |finding| {
        finding.at.elapsed() < if finding.menu.is_some() { FRESH_FOR } else { RETRY_AFTER }
    });
    let finding = probe.finished().await;
    let trouble = finding.as_ref().and_then(|finding| Some(finding.trouble.as_ref()?.message.clone()));
    Ok(finding.and_then(|finding| finding.menu.clone()).ok_or_else(|| {
        let name = profile.name;
        trouble.unwrap_or(format!(
            "{name} did not list its models and commands. Check that it starts in a terminal."
        ))
    }))
}

pub(super) fn capped(mut menu: Menu) -> Menu {
    menu.models.truncate(MAX_OPTIONS);
    menu.modes.truncate(MAX_OPTIONS);
    menu.commands.truncate(MAX_OPTIONS);
    fn words(MenuOption { id, name, description }: &mut MenuOption) -> [&mut String; 3] {
        [id, name, description]
    }
    let models = menu.models.iter_mut().flat_map(|model| {
        model.efforts.truncate(MAX_OPTIONS);
        words(&mut model.option).into_iter().chain([&mut model.runs_as]).chain(&mut model.efforts)
    });
    let commands =
        menu.commands.iter_mut().flat_map(|each| [&mut each.name, &mut each.description, &mut each.hint]);
    models.chain(menu.modes.iter_mut().flat_map(words)).chain(commands).for_each(|text| *text = label(text));
    menu
}

#[cfg(test)]
mod tests {
    use pleat_protocol::menu::{Model, SlashCommand};

    use super::*;

    #[test]
    fn a_menu_has_two_thousand_of_each_kind() {
        let option = MenuOption { id: "a".into(), name: "A".into(), description: String::new() };
        let model = Model { option: option.clone(), runs_as: "a".into(), efforts: Vec::new() };
        let command = SlashCommand {
            name: "a".into(),
            description: String::new(),
            hint: String::new(),
            terminal_only: false,
        };
        for count in [2_000, 2_001] {
            let menu = capped(Menu {
                models: vec![model.clone(); count],
                modes: vec![option.clone(); count],
                commands: vec![command.clone(); count],
            });
            assert_eq!([menu.models.len(), menu.modes.len(), menu.commands.len()], [2_000; 3]);
        }
    }
}
