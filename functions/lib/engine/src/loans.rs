//! The values that a stack has taken from others. They go stale when a lender makes its resource again.

use serde_json::Value;
use stackdrop_model::graph::Loan;
use stackdrop_model::status::Finding;
use stackdrop_model::written::texts;
use stackdrop_model::{Blueprint, Record};

use crate::ports::Key;
use crate::table::decode;
use crate::{Engine, Result};

pub(crate) struct StaleLoan {
    loan: Loan,
    /// What the lender's resource has now.
    value: String,
}

impl Engine {
    pub(crate) async fn stale_loans(&self, blueprint: &Blueprint) -> Result<Vec<StaleLoan>> {
        let keys = std::collections::BTreeSet::from_iter(
            blueprint.loans.iter().map(|loan| Key::record(&loan.stack, &loan.key)),
        );
        let keys = Vec::from_iter(keys);
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let items = self.ports.store.get(&keys).await?;
        let mut stale = Vec::new();
        for loan in &blueprint.loans {
            let place = keys.binary_search(&Key::record(&loan.stack, &loan.key));
            let Some(item) = place.ok().and_then(|place| items[place].as_ref()) else { continue };
            let now = decode::<Record>(&item.body)?.output(&loan.output);
            stale.extend(
                now.filter(|now| *now != loan.value)
                    .map(|value| StaleLoan { loan: loan.clone(), value }),
            );
        }
        Ok(stale)
    }
}

impl StaleLoan {
    /// One for each field that still holds the old value.
    pub fn findings(&self, blueprint: &Blueprint) -> Vec<Finding> {
        let (expected, actual) = (self.value.as_str().into(), self.loan.value.as_str().into());
        let mut findings = Vec::new();
        for (id, resource) in &blueprint.graph.resources {
            let holding = texts(&resource.fields)
                .into_iter()
                .filter(|it| it.is_whole && it.text == self.loan.value);
            findings.extend(holding.map(|it| Finding::new(id, it.field, &expected, &actual)));
        }
        findings
    }

    pub fn renew(self, blueprint: &mut Blueprint) {
        for resource in blueprint.graph.resources.values_mut() {
            resource.fields.values_mut().for_each(|value| self.replace_in(value));
        }
        blueprint.loans.remove(&self.loan);
        blueprint.loans.insert(Loan { value: self.value, ..self.loan });
    }

    fn replace_in(&self, value: &mut Value) {
        match value {
            Value::String(text) if *text == self.loan.value => text.clone_from(&self.value),
            Value::Array(items) => items.iter_mut().for_each(|item| self.replace_in(item)),
            Value::Object(map) => map.values_mut().for_each(|inner| self.replace_in(inner)),
            _ => {}
        }
    }
}
