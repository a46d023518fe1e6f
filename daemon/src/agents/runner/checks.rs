//! What must hold before an agent may run: its folder, its program, its model and its vendor's terms.

use super::Order;
use crate::{
    agents::{
        Profile,
        event::{Login, Trouble},
        installed,
        launch::Wanted,
        local_models,
        terms::{self, Verdict},
    },
    daemon::Daemon,
    session::Exit,
    sessions::check_folder,
};

pub fn cannot_start(why: impl ToString) -> Exit {
    Exit::Failed(Trouble::new(why.to_string()))
}

/// Finds the program and the model, and checks that they may be used in the folder.
pub async fn prepare(daemon: &Daemon, profile: &'static Profile, order: Order) -> Result<Wanted, Exit> {
    let Order { folder: was, resume, chosen, mut environment, .. } = order;
    // Trust was given to the place that the path led to, which a link can have changed since.
    let folder = check_folder(&was).await.map_err(cannot_start)?;
    if folder != was {
        return Err(cannot_start(format!(
            "The folder {was} now leads to {folder}. Start a new session there."
        )));
    }
    let began_with = resume.as_ref().map(|resume| &resume.installation);
    let earlier = began_with.and_then(|installation| installation.program.as_deref());
    let program = installed::locate(daemon, profile, &mut environment, earlier).map_err(cannot_start)?;
    let is_trusted = daemon.store.call(move |store| store.is_trusted(&was));
    if profile.program.is_some() && !is_trusted.await.map_err(cannot_start)? {
        return Err(Exit::Untrusted);
    }
    // A conversation is found only where it began, whatever the environment has become since.
    if let Some((name, installation)) = config_variable(profile).zip(began_with) {
        environment = environment.with(name, installation.config_folder.as_deref());
    }
    let model = chosen.model.as_deref();
    let local_model = local_models::resolve(daemon, model, &environment).await.map_err(Exit::Failed)?;
    if local_model.is_some() && !profile.abilities.local_models {
        return Err(cannot_start(format!("{} cannot use a local model. Pick one of its own.", profile.name)));
    }
    Ok(Wanted { resume, chosen, local_model, ..Wanted::new(program, folder, environment) })
}

fn config_variable(profile: &Profile) -> Option<&'static str> {
    profile.program.as_ref()?.config_variable
}

/// Terms that the user has accepted need no second notice.
pub async fn terms_for(daemon: &Daemon, profile: &Profile, login: &Login) -> Verdict {
    let refuses = daemon.config().agents.get(profile.id).is_some_and(|agent| agent.refuse_subscription);
    let verdict = terms::verdict(profile, login, refuses);
    let Verdict::Notice(terms) = &verdict else { return verdict };
    let id = terms.id.clone();
    let is_accepted = daemon.store.call(move |store| store.has_accepted(&id)).await.unwrap_or(false);
    if is_accepted { Verdict::Runs } else { verdict }
}
