//! An example for each command's help, and the commands that describe stackdrop to other tools.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::Exit;
use crate::arguments::Arguments;

const EXAMPLES: [&str; 25] = [
    "demo crossplane",
    "local --port 4566",
    "install --bucket my-stacks",
    "uninstall",
    "validate prod.yaml manifests/",
    "plan prod.yaml --markdown",
    "apply manifests/ --stack prod --settings prod.yaml",
    "export --stack prod --out terraform",
    "list --json",
    "status prod",
    "history prod --source 3",
    "outputs prod --reveal kubeconfig",
    "report prod --out prod.html",
    "approve prod",
    "cancel prod --reason wrong-branch",
    "retry prod --skip old-bucket",
    "pause prod --reason incident-42",
    "resume prod",
    "rollback prod --to 3",
    "drift prod --repair",
    "destroy prod --keep-data",
    "forget prod",
    "secret put prod db/login/password --file password.txt",
    "schema",
    "completions zsh",
];

pub fn command() -> clap::Command {
    Arguments::command().mut_subcommands(|command| {
        let example =
            EXAMPLES.iter().find(|example| example.split(' ').next() == Some(command.get_name()));
        command.after_help(format!("Example:\n  stackdrop {}", example.unwrap_or(&"")))
    })
}

pub fn completions(shell: Shell) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "stackdrop", &mut script);
    drop(std::io::Write::write_all(&mut std::io::stdout(), &script));
    Exit::Success
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_command_has_an_example_that_parses() {
        for command in super::command().get_subcommands() {
            let help = command.get_after_help().unwrap().to_string();
            let matches =
                super::command().try_get_matches_from(help.split_whitespace().skip(1)).unwrap();
            assert_eq!(matches.subcommand_name(), Some(command.get_name()));
        }
    }
}
