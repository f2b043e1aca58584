//! An IAM evaluator judges the template, after SAM's transform. `tests/iam` has the checks.

use std::process::Command;

use stackdrop_local::Environment;

use crate::harness::*;

#[test]
fn iam_enforces_what_the_security_page_says() {
    let mut facts = python(include_str!("../../iam/facts.py"));
    let facts = Output::of(facts.arg("infra/template.yaml"), "").exits(0).stdout;
    // SAM's translator and the evaluator come with ministack.
    let requirements = include_str!("../../../infra/local/requirements/ministack.txt");
    let ministack = Environment::install("ministack", requirements).unwrap();
    let mut checks = Command::new(ministack.program("python"));
    checks.args(["-B", "tests/iam/sentences.py"]).env("AWS_EC2_METADATA_DISABLED", "true");
    Output::of(&mut checks, &facts).exits(0);
}
