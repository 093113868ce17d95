//! Job schedules in sentences, a table and charts.

mod charts;
mod layout;
mod summary;

pub(crate) use self::charts::page;
pub(crate) use self::summary::summary;
