//! What goes into a package beside the program: completions, the man page and the notices of the bundled syntaxes.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::Arguments;

/// The generators would offer the hidden commands too.
fn shown() -> Command {
    let all = Arguments::command();
    let subcommands = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    Command::new("pleat").version(crate::VERSION).args(all.get_arguments().cloned()).subcommands(subcommands)
}

pub fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut shown(), "pleat", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// One page, with each command's own help, where the generator would refer to a page for each.
pub fn man_page() -> io::Result<String> {
    let (mut page, man) = (Vec::new(), Man::new(Arguments::command()));
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    let mut all = shown().disable_help_subcommand(true);
    all.build();
    describe_subcommands(&all, &mut page)?;
    writeln!(page, ".SH EXAMPLES\n{}", verbatim(super::EXAMPLES.trim_start_matches("Examples:\n")))?;
    writeln!(page, ".SH \"SEE ALSO\"\n.B pleat\\-relay \\-\\-help")?;
    Ok(String::from_utf8_lossy(&page).into_owned())
}

fn describe_subcommands(command: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    for subcommand in command.get_subcommands() {
        let (name, help) = (subcommand.get_bin_name().unwrap_or_default(), subcommand.clone().render_help());
        writeln!(page, ".SS {name}\n{}", verbatim(&help.to_string()))?;
        describe_subcommands(subcommand, page)?;
    }
    Ok(())
}

fn verbatim(text: &str) -> String {
    let mut roff = clap_mangen::roff::Roff::new();
    roff.control("nf", []).text([text.trim_end().into()]).control("fi", []).to_roff()
}

/// They are data within a crate, so no list of crates has their licences.
pub fn syntax_notices() -> String {
    two_face::acknowledgement::listing().to_md()
}
