//! The kinray command and desktop library.
