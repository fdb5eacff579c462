//! The `kinray` command. It exits with 0, with 1 for bad input or a failed run, or 2 for bad usage.

mod commands;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Rigid-body physics and ray casting, with the same bits on a desktop, a microcontroller and an FPGA
#[derive(Parser)]
#[command(name = "kinray", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    match Cli::parse().command.run() {
        Err(error) if !is_closed_pipe(&error) => {
            // Nowhere is left to report a failure of standard error itself.
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Whether the reader of our output has seen enough, as `head` does.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
