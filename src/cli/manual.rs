//! `loopcast completions` and `loopcast man`

use clap::{Args, Command};
use clap_complete::Shell;
use clap_mangen::Man;
use serde_json::json;

use super::options::Common;
use super::print;
use crate::error::{Error, Result, quoted, refuse};

/// Print a script that completes loopcast's commands and flags in a shell
#[derive(Args)]
#[command(after_help = "Example:
  loopcast completions bash > ~/.local/share/bash-completion/completions/loopcast")]
pub(super) struct Completions {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

/// Print the man page of loopcast, or of one of its commands
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast man > ~/.local/share/man/man1/loopcast.1
  loopcast man export onnx | man -l -")]
pub(super) struct Manual {
    /// The command, in as many words as it has
    command: Vec<String>,
}

fn print_text(key: &str, bytes: &[u8], common: &Common) -> Result<()> {
    let text = String::from_utf8_lossy(bytes);
    print::result(common, json!({key: text}), || text.to_string())
}

impl Completions {
    pub fn run(self, mut root: Command, common: &Common) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut root, "loopcast", &mut script);
        print_text("script", &script, common)
    }
}

impl Manual {
    pub fn run(self, root: Command, common: &Common) -> Result<()> {
        let mut root = root.disable_help_subcommand(true);
        root.build();
        let descend = |parent: Command, name: &String| match parent.find_subcommand(name) {
            Some(command) => Ok(command.clone()),
            None => refuse!("there is no command {}; `loopcast --help` lists them", quoted(name)),
        };
        let mut page = Vec::new();
        Man::new(self.command.iter().try_fold(root, descend)?)
            .render(&mut page)
            .map_err(|cause| Error::failure(format!("cannot write the page: {cause}")))?;
        print_text("page", &page, common)
    }
}
