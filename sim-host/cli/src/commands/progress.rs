//! Progress bars, which show only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar on standard error that counts up to `total` of some `things`, and goes away when it is dropped.
pub(crate) fn bar(total: u64, things: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} {msg}, {eta} left");
    let style = style.expect("the template is valid");
    ProgressBar::new(total).with_style(style).with_message(things).with_finish(ProgressFinish::AndClear)
}
