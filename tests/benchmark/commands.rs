//! Each command, timed from its start to its exit, on a cloud with no waits of its own.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;

use crate::harness::*;
use crate::measure::{Process, heading, ours, time, typical};

pub fn in_each_format() {
    let scene = Scene::at_home("timed");
    let cluster = scene.sibling("timed-cluster");
    for region in [scene.region, "cn-timed"] {
        scene.cloud.gateway("weather", json!({"region": region, "time_scale": 0}));
    }
    let values = settings(json!({"region": "cn-timed", "parameters": {"Password": "Timed-0nly"}}));
    let files = [
        ("Management service", scene.sibling("timed-service"), scene.with_everything()),
        (
            "Crossplane",
            scene.sibling("timed-manifests"),
            include_str!("../../events/examples/crossplane.yaml").to_owned(),
        ),
        (
            "ROS",
            cluster,
            include_str!("../../events/examples/ack-cluster.yaml").to_owned() + &file([&values]),
        ),
    ];
    println!(
        "| Seconds | `validate` | `plan` | `apply` | `status` | `list` | `history` | `drift` | `export` |\n|---|---|---|---|---|---|---|---|---|"
    );
    for (format, scene, text) in files {
        scene.write("stack.yaml", &text);
        let lines = [
            ("validate stack.yaml", 0),
            ("plan stack.yaml --stack STACK", 3),
            ("apply stack.yaml --stack STACK", 0),
            ("status STACK", 0),
            ("list", 0),
            ("history STACK", 0),
            ("drift STACK", 0),
            ("export --stack STACK --out out", i32::from(format == "ROS")),
        ];
        println!(
            "| {format} | {} |",
            lines
                .map(|(line, exit)| format!("{:.2}", time(&scene, line, exit).seconds))
                .join(" | ")
        );
    }
}

const REGIONS: [&str; 5] =
    ["ca-central-1", "eu-south-1", "us-west-1", "ap-northeast-3", "ap-east-1"];

fn shaped(scene: &Scene, shape: &str, count: usize) -> String {
    let name = |number: usize| format!("{}-{number}", scene.stack);
    let manifest = |number: usize| {
        match (shape, number) {
        ("chain", 0) => scene.manifest("rds/Instance", &name(0), json!({"instanceClass": "db.t3.micro", "engine": "mysql"})),
        ("chain", _) => scene.manifest("rds/Instance", &name(number), json!({"instanceClass": "db.t3.micro", "replicateSourceDbRef": {"name": name(number - 1)}})),
        ("fan", 0) => scene.vpc("main").label("role", "hub"),
        ("fan", _) => scene.manifest("ec2/RouteTable", &name(number), json!({"vpcIdSelector": {"matchLabels": {"role": "hub"}}})),
        _ => scene.manifest("ec2/InternetGateway", &name(number), json!({})).field("region", json!(REGIONS[number % REGIONS.len()])),
    }
    };
    file(&Vec::from_iter((0..count).map(manifest)))
}

pub fn on_growing_files() {
    println!("| Shape | Resources | `validate` | `plan` | `export` |\n|---|---|---|---|---|");
    for (shape, count) in ["chain", "fan", "regions"]
        .into_iter()
        .flat_map(|shape| [50, 500, 5000].map(|count| (shape, count)))
    {
        let scene = Scene::without_region(Cloud::shared(), &format!("{shape}{count}"));
        scene.write("stack.yaml", &shaped(&scene, shape, count));
        let lines = [
            ("validate stack.yaml", 0),
            ("plan stack.yaml --stack STACK", 3),
            ("export stack.yaml --stack STACK --out out", 0),
        ];
        let cells = lines
            .map(|(line, exit)| typical(&scene, line, exit))
            .map(|used| format!("{:.2} s, {:.0} MiB", used.seconds, used.peak));
        println!("| {shape} | {count} | {} |", cells.join(" | "));
    }
}

/// The functions themselves at each size, each in a new installation so that its peak is its own.
pub fn on_growing_stacks() {
    heading();
    for count in [50, 500, 5000] {
        let cloud = Cloud::installed(&["--parameter", "DriftSchedule=rate(12 hours)"]);
        let scene = Scene::alone(&cloud, "large");
        let file = shaped(&scene, "regions", count);
        ours(&scene, &format!("Create {count}"), None, || drop(scene.deploy(&file)));
        ours(&scene, &format!("Check {count}"), None, || scene.assert_in_sync());
        for line in ["status STACK", "list", "history STACK", "export --stack STACK --out out"] {
            let Process { seconds, peak, .. } = typical(&scene, line, 0);
            println!("| `{line}` | stackdrop | {seconds:.2} | | | | | {peak:.0} | | |");
        }
    }
}

pub fn past_each_limit() {
    let scene = Scene::without_region(Cloud::shared(), "limits");
    let aliases: String =
        (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)).collect();
    let locals: String = (1..40)
        .map(|level| format!("  L{level}: {{Value: [!Ref L{0}, !Ref L{0}]}}\n", level - 1))
        .collect();
    let template = "ROSTemplateFormatVersion: '2015-09-01'\nResources: {Nap: {Type: 'ALIYUN::ROS::Sleep'}}\nOutputs: {Big: {Value: !Ref L39}}";
    let least = |number| {
        format!(
            "apiVersion: ec2.aws.upbound.io/v1beta1\nkind: VPC\nmetadata: {{name: v{number}}}\n---\n"
        )
    };
    let files = [
        ("8 MiB", "#".repeat(9 << 20)),
        ("Nesting", "[".repeat(1 << 20)),
        ("Aliases", format!("a0: &a0 x\n{aliases}")),
        ("Values", format!("[{}]", "1,".repeat(3 << 20))),
        ("Values, in maps", "- {a: 1}\n".repeat(800_000)),
        ("Values, in one map", (0..700_000).map(|number| format!("k{number}: 1\n")).collect()),
        ("5,000 resources, of the least", (0..90_000).map(least).collect()),
        ("5,000 resources", shaped(&scene, "fan", 20_000)),
        ("A template's expansion", format!("{template}\nLocals:\n  L0: {{Value: x}}\n{locals}")),
    ];
    println!("| Limit passed | Seconds | Peak MiB |\n|---|---|---|");
    for (limit, text) in files {
        scene.write("stack.yaml", &text);
        let used = typical(&scene, "validate stack.yaml", 1);
        println!("| {limit} | {:.2} | {:.0} |", used.seconds, used.peak);
    }
}

/// From starting the process to its first request for work.
pub fn function_start() {
    let lambda = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_stackdrop"));
    Cloud::shared()
        .point(&mut command)
        .env("AWS_LAMBDA_RUNTIME_API", lambda.local_addr().unwrap().to_string())
        .env("_HANDLER", "step");
    let names = [
        "PARTITION",
        "ACCOUNT",
        "REGION",
        "BUCKET",
        "TABLE",
        "BUS",
        "INTAKEQUEUE",
        "STEPQUEUE",
        "DEADLETTERQUEUE",
    ];
    command.envs(names.map(|name| (format!("STACKDROP_{name}"), "us-east-1")));
    command
        .envs(
            ["NAME", "MEMORY_SIZE", "VERSION"]
                .map(|name| (format!("AWS_LAMBDA_FUNCTION_{name}"), "1")),
        )
        .stdout(Stdio::null());
    let mut times = [(); 11].map(|()| {
        let (started, mut function) = (Instant::now(), command.spawn().unwrap());
        let (mut request, _) = lambda.accept().unwrap();
        request.read_exact(&mut [0; 3]).unwrap();
        let elapsed = started.elapsed();
        function.kill().and_then(|()| function.wait()).unwrap();
        elapsed
    });
    times.sort();
    println!(
        "A function asks for its first event after {:.0?} (the median of 11 starts).",
        times[5]
    );
}
