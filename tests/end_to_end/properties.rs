//! Seeded properties of the readers, the ROS functions and the diff. They need no cloud.

use fastrand::Rng;
use serde_json::{Value, json};
use stackdrop_formats::local::Parsed;
use stackdrop_model::functions::Function;
use stackdrop_model::{Catalog, Diagnostic, Fields, Identity, Schema, diff};

const EXAMPLES: [&str; 4] = [
    include_str!("../../events/examples/management-service.yaml"),
    include_str!("../../events/examples/crossplane.yaml"),
    include_str!("../../events/examples/ack-cluster.yaml"),
    include_str!("ros/evaluating.yaml"),
];
const ODD: [&str; 16] = [
    "",
    "~",
    "[]",
    "{}",
    "[[1]]",
    "-1",
    "1e99",
    "é\u{301}",
    "*a",
    "&a x",
    "!Ref",
    "!Sub '${'",
    "{Ref: []}",
    "{$ref: [a, b]}",
    "'::'",
    "[{a: {}}]",
];

fn validate(bytes: &[u8], catalog: &Catalog) -> Vec<Diagnostic> {
    Parsed::new(bytes).errors(catalog, false)
}

fn damaged(rng: &mut Rng) -> String {
    let mut lines =
        Vec::from_iter(EXAMPLES[rng.usize(..EXAMPLES.len())].lines().map(str::to_owned));
    for _ in 0..rng.usize(..3) {
        let (at, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
        let key = lines[at].split(':').next().unwrap().to_owned();
        match rng.u8(..4) {
            0 => drop(lines.remove(at)),
            1 => {
                lines[at] = format!("{key}:{}", lines[other].split_once(':').unwrap_or_default().1)
            }
            _ => lines[at] = format!("{key}: {}", ODD[rng.usize(..ODD.len())]),
        }
    }
    lines.join("\n") + "\n"
}

#[test]
fn however_a_file_is_damaged_or_saved_it_gets_the_same_placed_errors() {
    let catalog = stackdrop_backend::catalog();
    for seed in 0..400 {
        let text = damaged(&mut Rng::with_seed(seed));
        let errors = validate(text.as_bytes(), &catalog);
        assert!(
            errors.iter().all(|error| error
                .at
                .is_some_and(|at| at.line as usize <= text.lines().count() + 1)),
            "seed {seed}: {errors:?}"
        );
        let wide = text.encode_utf16().flat_map(u16::to_le_bytes);
        for saved in [
            format!("\u{feff}{text}").into_bytes(),
            text.replace('\n', "\r\n").into_bytes(),
            [0xff, 0xfe].into_iter().chain(wide).collect(),
        ] {
            assert_eq!(validate(&saved, &catalog), errors, "seed {seed}");
        }
        assert_eq!(
            validate(format!("# note\n---\n---\n{text}---\n").as_bytes(), &catalog).is_empty(),
            errors.is_empty(),
            "seed {seed}"
        );
    }
}

fn value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 4 } else { 8 }) {
        0 => Value::Null,
        1 => rng.i64(-3..4).into(),
        2 | 3 => {
            ["", "a", "é,b", "1", "-9:9:-2", "{0}/(", "[1]", "First", ".[0]"][rng.usize(..9)].into()
        }
        4 => Value::Object(fields(rng, depth - 1)),
        _ => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
    }
}

fn fields(rng: &mut Rng, depth: u8) -> Fields {
    (0..rng.usize(..4))
        .map(|_| (["a", "b", "c"][rng.usize(..3)].to_owned(), value(rng, depth)))
        .collect()
}

#[test]
fn no_function_panics_and_inverses_undo_each_other() {
    let call = |name: &str, argument: Value| Function::named(name).unwrap().call(&argument);
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        Function::names().for_each(|name| drop(call(name, value(rng, 3))));
        let text = value(rng, 2).to_string();
        assert_eq!(
            call("Fn::Base64Decode", call("Fn::Base64Encode", json!(text)).unwrap()),
            Ok(json!(text))
        );
        let parts = call("Fn::Split", json!([",", text])).unwrap();
        assert_eq!(
            call(
                "Fn::Select",
                json!(["::-1", call("Fn::Select", json!(["::-1", parts])).unwrap()])
            )
            .as_ref(),
            Ok(&parts)
        );
        assert_eq!(call("Fn::Join", json!([",", parts])), Ok(json!(text)));
    }
}

#[test]
fn a_diff_is_symmetric_and_applying_it_leaves_none() {
    let schema = Schema::new("made/Up", Identity::Tag);
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let (mut old, new) = (fields(rng, 2), fields(rng, 2));
        let paths = |differences: Vec<diff::Difference>| {
            Vec::from_iter(differences.into_iter().map(|difference| difference.field))
        };
        assert_eq!(diff::between(&schema, &old, &old), []);
        let differences = diff::between(&schema, &old, &new);
        assert_eq!(
            paths(differences.clone()),
            paths(diff::between(&schema, &new, &old)),
            "seed {seed}"
        );
        old.extend(diff::roots(&new, &differences));
        assert_eq!(diff::between(&schema, &old, &new), [], "seed {seed}");
    }
}
