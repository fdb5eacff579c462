//! The desktop side of kinray: what the `kinray` command does, for use from a program.

mod batch;
mod evaluate;
pub mod hil;
mod linearization;
mod load;
mod memory;
mod output;
pub mod rays;
mod recording;
pub mod render;
mod rollout;
pub mod scene;
mod schedule;
mod state;
mod table;
#[cfg(feature = "viewer")]
pub mod view;

pub use batch::{Batch, Failure, Parallel};
pub use evaluate::{ContactRecord, Evaluation};
pub use kinray_import::{Error, Result};
pub use linearization::Linearization;
pub use load::{EXAMPLES, Loaded, Loader, label};
pub use memory::Memory;
pub use output::Output;
pub use recording::Recording;
pub use rollout::{Rollout, Summary, state_columns};
pub use schedule::{Clock, Schedule};
pub use state::State;
pub use table::Table;
