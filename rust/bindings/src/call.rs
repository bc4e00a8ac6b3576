//! Runs a kernel without the GIL, and turns its errors, panics and Ctrl-C into exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use tmr2_core::{Engine, Error, Isa, room};

use crate::errors::input_error;

/// The settings of one call, from `tmr2._base.run.Run`.
#[derive(FromPyObject)]
pub struct Call {
    threads: usize,
    instruction_set: Option<String>,
}

impl Call {
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        kernel: impl FnOnce(&Engine) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let isa = self.isa()?;
        let signal = OnceLock::new();
        let should_stop = || match Python::try_attach(|py| py.check_signals()) {
            Some(Err(raised)) => signal.set(raised).is_ok(),
            _ => false,
        };
        let outcome = py.detach(|| {
            let engine = Engine::new(self.threads, isa, &should_stop);
            catch_unwind(AssertUnwindSafe(|| room::catching(|| kernel(&engine))))
        });
        match (signal.into_inner(), outcome) {
            (Some(raised), _) => Err(raised),
            (None, Ok(result)) => result.map_err(input_error),
            (None, Err(_)) => Err(PyRuntimeError::new_err(
                "tmr2's core failed. Unless another thread changed the input, this is a bug.",
            )),
        }
    }

    fn isa(&self) -> PyResult<Isa> {
        let Some(wanted) = &self.instruction_set else {
            return Ok(Isa::best());
        };
        let found = Isa::available().find(|(name, _)| name == wanted).map(|(_, isa)| isa);
        found.ok_or_else(|| PyValueError::new_err(format!("this processor cannot run {wanted}")))
    }
}
