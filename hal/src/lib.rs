//! Drivers, a control loop and a serial link for kinray firmware.

#![no_std]

pub mod rtu;
#[doc(hidden)]
pub mod trial;
