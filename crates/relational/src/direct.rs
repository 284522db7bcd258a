//! Loads the target itself, in the driver's transaction. That spares copying every row a second time, and is
//! safe because a task in the driver's process never runs twice.

use std::sync::{Arc, Mutex};

use quern_core::parallel::lock;
use quern_core::{Error, Result};
use quern_table::{Batch, Loader, Schema};

use crate::staged::load;
use crate::{Staging, TableName};

pub struct Direct<S> {
    pub name: String,
    pub driver: Arc<Mutex<Option<S>>>,
    pub table: TableName,
    pub schema: Arc<Schema>,
}

impl<S: Staging> Loader for Direct<S> {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn load(&mut self, batch: &Batch) -> Result {
        let mut driver = lock(&self.driver);
        let loaded = load(driver.as_mut().ok_or_else(Error::cancelled)?, &self.table, batch, &self.name);
        if loaded.is_err() {
            // Other tasks would only hear that the transaction has failed.
            *driver = None;
        }
        loaded
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
}
