//! What a call has found. Its JSON and its page are made only when Python asks for them.

use loopcast::Engine;
use pyo3::prelude::*;
use serde::Serialize;
use std::sync::Arc;

use crate::error::{Result, invalid};
use crate::job::Job;

type Page = dyn Fn(&mut Engine) -> loopcast::Result<String> + Send + Sync;

#[pyclass(frozen, module = "loopcast._native")]
pub struct Answer {
    json: Box<dyn Fn() -> String + Send + Sync>,
    page: Option<Arc<Page>>,
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data has a JSON form")
}

impl Answer {
    pub fn of(value: impl Serialize + Send + Sync + 'static) -> Self {
        Self { json: Box::new(move || to_json(&value)), page: None }
    }

    pub fn with_page<T: Send + Sync + 'static>(
        found: T,
        json: fn(&T) -> String,
        page: fn(&T, &mut Engine) -> loopcast::Result<String>,
    ) -> Self {
        let found = Arc::new(found);
        let theirs = found.clone();
        Self {
            json: Box::new(move || json(&found)),
            page: Some(Arc::new(move |engine| page(&theirs, engine))),
        }
    }
}

#[pymethods]
impl Answer {
    fn json(&self) -> String {
        (self.json)()
    }

    fn page(&self, job: Job) -> Result<String> {
        let page = self
            .page
            .clone()
            .ok_or_else(|| invalid("this result has no page; show it, or plot its table"))?;
        job.run(move |engine, _| page(engine))
    }
}
