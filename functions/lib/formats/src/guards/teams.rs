//! Keeps a team's companions under its prefix.

use async_trait::async_trait;
use stackdrop_engine::reader::{Companion, Companions, Input, companion_key};

use crate::lookup::Team;

pub struct Confined<'a> {
    pub input: &'a Input<'a>,
    pub team: Option<&'a Team>,
}

#[async_trait]
impl Companions for Confined<'_> {
    async fn fetch(&self, path: &str) -> stackdrop_engine::Result<Result<Companion, String>> {
        if let Some(team) = self.team {
            let prefix = format!("stacks/{}/", team.name);
            if companion_key(&format!("stacks/{}", self.input.stack), path)
                .is_ok_and(|key| !key.starts_with(&prefix))
            {
                return Ok(Err(format!(
                    "{path} must stay under {prefix}, which is the team's; move the file there"
                )));
            }
        }
        self.input.companions.fetch(path).await
    }
}
