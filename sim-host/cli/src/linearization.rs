//! A step as a linear map, on the heap.

use kinray_core::World;
use kinray_core::math::Scalar;
use kinray_core::model::Model;
use serde::Serialize;

use crate::{Error, Result};

/// The most rows of `A`, which then takes 512 MiB in f64.
const MAX_ROWS: usize = 8192;

/// A small change `x` of the state and `u` of the controls changes the next state by `A x + B u`.
///
/// `x` has `nv` numbers of position, `nv` of velocity and `na` of activation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Linearization<S> {
    /// The rows of `A`.
    #[serde(rename = "A")]
    pub a: Vec<Vec<S>>,
    /// The rows of `B`.
    #[serde(rename = "B")]
    pub b: Vec<Vec<S>>,
}

impl<S: Scalar> Linearization<S> {
    /// Linearises about a world's state and controls, as [`World::linearize`] does.
    pub fn at(model: &Model<'_, S>, world: &mut World<'_, S>) -> Result<Self> {
        let (nx, nu) = (model.nx(), model.nu());
        if nx.max(nu) > MAX_ROWS {
            return Err(Error::new(format!(
                "a linearisation is limited to {MAX_ROWS} numbers of state or control"
            )));
        }
        let [mut a, mut b, mut scratch] =
            [nx * nx, nx * nu, model.linearize_scratch()].map(|n| vec![S::ZERO; n]);
        world.linearize(model, &mut a, &mut b, &mut scratch).map_err(Error::new)?;
        let rows =
            |matrix: &[S], width: usize| (0..nx).map(|row| matrix[row * width..][..width].to_vec()).collect();
        Ok(Self { a: rows(&a, nx), b: rows(&b, nu) })
    }
}
