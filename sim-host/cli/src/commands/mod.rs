//! One module a subcommand, each with its `Args` and a `run`.

mod cast;
mod chip;
mod compile;
mod eval;
mod info;
mod model;
mod rtu;
mod run;

/// The subcommands. A variant's doc comment is its line in `--help`.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Describe a model: its tree, masses, actuators, sensors and memory needs
    Info(info::Args),
    /// Step a model, and write its states as CSV
    Run(run::Args),
    /// Print the forces, contacts and next state of each state on standard input
    Eval(eval::Args),
    /// Write a model as a .kin image, for a chip
    Compile(compile::Args),
    /// Cast a file of rays against a mesh or a model
    Cast(cast::Args),
    /// Try a model on an emulated microcontroller: its flash, RAM, instructions and bits
    Chip(chip::Args),
    /// Generate, check and synthesise the ray tracing unit
    Rtu(rtu::Args),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Info(args) => info::run(&args),
            Self::Run(args) => run::run(&args),
            Self::Eval(args) => eval::run(&args),
            Self::Compile(args) => compile::run(&args),
            Self::Cast(args) => cast::run(&args),
            Self::Chip(args) => chip::run(&args),
            Self::Rtu(args) => rtu::run(&args),
        }
    }
}
