//! The commands and their options.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use stackdrop_engine::head::Data;
use stackdrop_model::{ResourceId, StackName};

const AFTER_HELP: &str = "Account and region come from the standard AWS configuration, such as AWS_PROFILE and AWS_REGION.
Exit status: 0 success, 1 failure, 2 bad usage, 3 changes or drift found.";

/// Drop a config file in a bucket and get the infrastructure it describes
#[derive(Parser)]
#[command(name = "stackdrop", version, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start a local cloud, install, upload an example, show the result, and stop
    Demo {
        /// Which format to show
        #[arg(value_enum, default_value_t)]
        example: Example,
    },
    /// Start a local cloud, print the variables that point at it, and leave it running
    Local {
        /// The port to listen on [default: any free one]
        #[arg(long, default_value_t = 0, hide_default_value = true)]
        port: u16,
    },
    /// Deploy or upgrade stackdrop in an account and region
    Install(InstallOptions),
    /// Remove stackdrop from an account and region. The bucket and the table stay
    Uninstall {
        /// Go ahead without asking
        #[arg(long, short)]
        yes: bool,
    },
    /// Report every error in files that can be found without the cloud
    Validate {
        /// Files, folders, or - for standard input
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// A Settings document to add to each stack
        #[arg(long, value_name = "FILE")]
        settings: Option<PathBuf>,
        #[command(flatten)]
        format: Format,
    },
    /// Show what a file would change, and change nothing
    Plan {
        #[command(flatten)]
        file: FileOptions,
        #[command(flatten)]
        format: Format,
        /// Print Markdown, for a pull request's comment
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
    },
    /// Upload a file with its companions, and follow the run
    Apply {
        #[command(flatten)]
        file: FileOptions,
        /// Approve a plan that deletes or replaces. This never approves a loss of data
        #[arg(long, short)]
        yes: bool,
        /// Fail if anything would be created or replaced
        #[arg(long)]
        adopt: bool,
    },
    /// Write Terraform files for a file, or with imports for a live stack
    Export {
        /// A file, a folder, or - for standard input
        #[arg(required_unless_present = "stack")]
        path: Option<PathBuf>,
        /// Without a path, the live stack to export
        #[arg(long, value_parser = stack_name, required_if_eq("path", "-"))]
        stack: Option<StackName>,
        /// A Settings document to add to the file
        #[arg(long, value_name = "FILE", requires = "path")]
        settings: Option<PathBuf>,
        /// The folder to write to
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// List the stacks
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Show a stack's state, resources and recent requests
    Status(Query),
    /// Show a stack's revisions
    History {
        #[command(flatten)]
        query: Query,
        /// Print the file that this revision was made from
        #[arg(long, value_name = "REVISION", conflicts_with = "json")]
        source: Option<u32>,
    },
    /// Show a stack's outputs
    Outputs {
        #[command(flatten)]
        query: Query,
        /// Print a secret output, if you may read its secret [default: the kubeconfig, or the only one]
        #[arg(long, value_name = "NAME", conflicts_with = "json", num_args = 0..=1, default_missing_value = "")]
        reveal: Option<String>,
    },
    /// Write one page of HTML with a stack's graph, last run, drift and revisions
    Report {
        #[arg(value_parser = stack_name)]
        stack: StackName,
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Approve the plan that waits, and follow the run
    Approve {
        #[arg(value_parser = stack_name)]
        stack: StackName,
        /// Approve only if the plan has this hash
        #[arg(long)]
        hash: Option<String>,
    },
    /// Stop and undo the run, and withdraw any request that waits
    Cancel(Target),
    /// Try again what failed, stuck or was left over
    Retry {
        #[command(flatten)]
        target: Target,
        /// Leave this resource as it is. One that was to be deleted is no longer recorded
        #[arg(long, value_name = "ID")]
        skip: Vec<ResourceId>,
        /// Approve a plan that deletes or replaces
        #[arg(long, short)]
        yes: bool,
    },
    /// Make uploads wait for approval, and stop scheduled repairs and alarm rollbacks
    Pause(Target),
    /// End a pause
    Resume(Target),
    /// Go back to an earlier revision, as a new revision
    Rollback {
        #[command(flatten)]
        target: Target,
        /// [default: the revision before the latest upload's]
        #[arg(long, value_name = "REVISION")]
        to: Option<u32>,
        /// Show what it would change, and change nothing
        #[arg(long)]
        plan: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Compare the cloud with the current revision
    Drift {
        #[command(flatten)]
        target: Target,
        /// Put right whatever differs
        #[arg(long)]
        repair: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Delete a stack's resources
    Destroy {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        data: DataOptions,
        /// Approve without asking
        #[arg(long, short)]
        yes: bool,
    },
    /// Give up a stack's resources, and delete nothing
    Forget {
        #[command(flatten)]
        target: Target,
        /// Approve without asking
        #[arg(long, short)]
        yes: bool,
    },
    /// Manage a stack's secrets
    #[command(subcommand)]
    Secret(SecretCommand),
    /// Print a JSON Schema of every format, for editors
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(ValueEnum, Clone, Copy, Default)]
pub enum Example {
    /// An AWSManagementService
    #[default]
    Management,
    /// Crossplane manifests, with an OpsWorks Stack
    Crossplane,
    /// A ROS template with an ACK cluster
    Ack,
}

#[derive(Subcommand)]
pub enum SecretCommand {
    /// Store a secret that the stack's file can name as {{resolve:secretsmanager:NAME}}
    Put {
        #[arg(value_parser = stack_name)]
        stack: StackName,
        name: String,
        /// The file that holds the value, or - for standard input
        #[arg(long, default_value = "-")]
        file: PathBuf,
    },
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Query {
    #[arg(value_parser = stack_name)]
    pub stack: StackName,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Target {
    #[arg(value_parser = stack_name)]
    pub stack: StackName,
    /// Why, for the status and the history
    #[arg(long)]
    pub reason: Option<String>,
    /// Refuse unless this is the current revision
    #[arg(long, value_name = "REVISION")]
    pub from: Option<u32>,
}

#[derive(Args)]
pub struct FileOptions {
    /// A file, a folder to join into one upload, or - for standard input
    pub path: PathBuf,
    /// [default: the file's or folder's name]
    #[arg(long, value_parser = stack_name, required_if_eq("path", "-"))]
    pub stack: Option<StackName>,
    /// A Settings document to add to the file
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// The Alibaba Cloud region of a ROS template
    #[arg(long)]
    pub region: Option<String>,
    /// A ROS template's parameter. A secret one goes to Secrets Manager, and not to the bucket
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub parameter: Vec<(String, String)>,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct DataOptions {
    /// Delete what holds data too
    #[arg(long)]
    delete_data: bool,
    /// Keep what holds data, for a later upload to take back
    #[arg(long)]
    keep_data: bool,
}

impl DataOptions {
    pub fn choice(&self) -> Option<Data> {
        self.delete_data.then_some(Data::Delete).or(self.keep_data.then_some(Data::Keep))
    }
}

#[derive(Args)]
pub struct InstallOptions {
    /// The bucket to make for uploads
    #[arg(long)]
    pub bucket: String,
    /// A parameter of the template, such as 'DriftSchedule=rate(1 hour)'
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub parameter: Vec<(String, String)>,
    /// A zip with a Linux build named bootstrap [default: this executable]
    #[arg(long, value_name = "FILE")]
    pub function_zip: Option<PathBuf>,
    /// Say what would be installed, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Go ahead without asking
    #[arg(long, short)]
    pub yes: bool,
    /// The functions will run on this machine, so they need not suit Lambda's.
    #[arg(long, env = "STACKDROP_FUNCTIONS_RUN_HERE", hide = true)]
    pub functions_run_here: bool,
}

fn stack_name(text: &str) -> Result<StackName, String> {
    let name = StackName::from(text);
    name.check().map(|()| name)
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("expected KEY=VALUE")
}
