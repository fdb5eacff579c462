//! The parameters of a unit.

use crate::{Design, Error, Result, node};

/// The arithmetic of the node test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Number {
    /// IEEE 754 binary32, as `kinray_core::ray::Float`.
    Float,
}

/// The parameters of a unit. Start from [`Config::new`], and change fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// The arithmetic.
    pub number: Number,
    /// 1, 2 or 4. A node takes `4 / lanes` clocks.
    pub lanes: u32,
}

impl Config {
    /// A unit of this arithmetic and number of lanes, with sizes that suit them.
    pub fn new(number: Number, lanes: u32) -> Self {
        Self { number, lanes }
    }

    /// The clocks from one node to the next.
    pub(crate) fn beats(&self) -> u32 {
        4 / self.lanes
    }

    fn validate(&self) -> Result<()> {
        let powers = [("lanes", self.lanes, 1, 4)];
        match powers.iter().find(|&&(_, value, low, high)| !value.is_power_of_two() || value < low || value > high) {
            Some((name, value, low, high)) => {
                Err(Error::Config(format!("{name} must be a power of two from {low} to {high}, not {value}")))
            }
            None => Ok(()),
        }
    }

    /// The node pipeline by itself.
    pub fn node_pipeline(&self) -> Result<Design> {
        self.validate()?;
        Ok(Design::build(node::PIPELINE, |m| node::pipeline(m, self)))
    }
}
