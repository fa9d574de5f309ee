//! Writes the man pages and the shell completions below a folder such as `~/.local/share`.

use std::fs;
use std::io;
use std::path::PathBuf;

use clap::{Command, Parser};
use clap_complete::Shell;

/// Each shell, and the folder in which it looks for completions.
const SHELLS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions"),
    (Shell::Zsh, "zsh/site-functions"),
    (Shell::Fish, "fish/vendor_completions.d"),
];

/// Writes minim's man pages and shell completions
#[derive(Parser)]
struct Arguments {
    /// The folder to write below, such as ~/.local/share
    share: PathBuf,
}

fn main() -> io::Result<()> {
    let Arguments { share } = Arguments::parse();
    let folder = |name| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    for command in minim::commands() {
        clap_mangen::generate_to(command.clone(), folder("man/man1")?)?;
        let program = command.get_name().to_owned().leak();
        // clap_complete would offer the hidden commands too, which only minim itself may start.
        let mut shown = Command::new(&*program)
            .version(env!("CARGO_PKG_VERSION"))
            .args(command.get_arguments())
            .subcommands(command.get_subcommands().filter(|each| !each.is_hide_set()).cloned());
        for (shell, name) in SHELLS {
            clap_complete::generate_to(shell, &mut shown, &*program, folder(name)?)?;
        }
    }
    Ok(())
}
