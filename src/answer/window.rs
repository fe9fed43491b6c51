//! The `offset` and `limit` of a paged answer.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Budget;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct Window {
    offset: Option<u64>,
    limit: Option<u64>,
}

impl Window {
    pub fn offset(&self) -> u64 {
        self.offset.unwrap_or(0)
    }

    /// The most items that an answer can hold, if each takes at least `least_bytes` of JSON.
    pub fn most(&self, budget: &Budget, least_bytes: usize) -> u64 {
        let affordable = budget.response_bytes.map(|budget| (budget / least_bytes) as u64 + 1);
        self.limit.unwrap_or(u64::MAX).min(affordable.unwrap_or(u64::MAX))
    }
}
