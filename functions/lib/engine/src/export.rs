//! Hands a stack's graph to the Terraform writer.

use std::collections::BTreeMap;

use stackdrop_model::StackName;
use stackdrop_model::plan::Plan;

use crate::ports::Precondition;
use crate::reader::{Export, Exported};
use crate::{Engine, Result};

impl Engine {
    /// The revision in force, with an import for each resource. The inner error says why there is none.
    pub async fn export_live(&self, stack: &StackName) -> Result<Result<Exported, String>> {
        let head = self.draft(stack).await?.head;
        if let Err(problem) = head.check_comparable() {
            return Ok(Err(problem));
        }
        let (plan, records) = futures::try_join!(
            self.plan_or_empty(stack, head.deployed.as_ref()),
            self.records(stack)
        )?;
        Ok(self.ports.reader.export(&Export {
            stack,
            deployment: &plan.deployment,
            records: &records,
            is_live: true,
        }))
    }

    /// What a plan would make. Only what it would adopt is imported.
    pub fn export_plan(&self, stack: &StackName, plan: &Plan) -> Result<Exported, String> {
        self.ports.reader.export(&Export {
            stack,
            deployment: &plan.deployment,
            records: &plan.adopted,
            is_live: false,
        })
    }

    /// Writes the files under `exports/`, for a file that asks for nothing else.
    pub(crate) async fn publish_export(
        &self,
        stack: &StackName,
        plan: &Plan,
    ) -> Result<Result<(), String>> {
        let Exported { files, companions } = match self.export_plan(stack, plan) {
            Ok(exported) => exported,
            Err(problem) => return Ok(Err(problem)),
        };
        let mut files =
            BTreeMap::from_iter(files.into_iter().map(|(path, text)| (path, text.into_bytes())));
        for (path, source) in companions {
            files.extend(
                self.ports
                    .objects
                    .get(&source.key, Some(&source.version))
                    .await?
                    .map(|bytes| (path, bytes)),
            );
        }
        let puts = files.into_iter().map(|(path, bytes)| async move {
            self.ports
                .objects
                .put(&format!("exports/{stack}/{path}"), bytes, Precondition::None)
                .await
        });
        futures::future::try_join_all(puts).await.map(|_| Ok(()))
    }
}
