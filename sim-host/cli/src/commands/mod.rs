//! One module a subcommand, each with its `Args` and a `run`.

mod cast;
mod info;

/// The subcommands. A variant's doc comment is its line in `--help`.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Describe a model: its tree, masses, actuators, sensors and memory needs
    Info(info::Args),
    /// Cast a file of rays against a mesh or a model
    Cast(cast::Args),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Info(args) => info::run(&args),
            Self::Cast(args) => cast::run(&args),
        }
    }
}
