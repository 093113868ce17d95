//! The library's messages name settings in backticks. The command shows them as its flags.

use std::sync::OnceLock;

use clap::Command;

static COMMAND: OnceLock<fn() -> Command> = OnceLock::new();

/// Says where the flags are declared. They are looked up only when a message needs them.
pub(super) fn learn_from(command: fn() -> Command) {
    COMMAND.get_or_init(|| command);
}

fn has_flag(command: &Command, name: &str) -> bool {
    command.get_arguments().any(|flag| flag.get_long() == Some(name))
        || command.get_subcommands().any(|command| has_flag(command, name))
}

/// Turns `` `cost_unit` `` into `--cost-unit`, and `` `backend = cpu` `` into `--backend cpu`.
pub(super) fn with_flags(message: &str) -> String {
    let Some(command) = COMMAND.get().filter(|_| message.contains('`')).map(|make| make()) else {
        return message.to_owned();
    };
    let (mut shown, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once('`') {
        shown += before;
        let setting = after.split_once('`').and_then(|(setting, after)| {
            let (key, value) = setting.split_once(" =").unwrap_or((setting, ""));
            let flag = key.replace('_', "-");
            has_flag(&command, &flag).then(|| (format!("--{flag}{value}"), after))
        });
        let (text, after) = setting.unwrap_or(("`".to_owned(), after));
        shown += &text;
        rest = after;
    }
    shown + rest
}
