//! Amazon Resource Names.

/// The parts of `arn:partition:service:region:account:resource`. Any of them may be empty.
#[derive(Clone, Copy, Debug)]
pub struct Arn<'a> {
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let parts = Vec::from_iter(text.splitn(6, ':'));
        let ["arn", _, service, region, account, resource] = parts[..] else { return None };
        Some(Self { service, region, account, resource })
    }
}
