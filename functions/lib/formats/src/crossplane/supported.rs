//! The manual's table of kinds, written from the same forms that the reader uses.

use stackdrop_model::manifest::Naming;
use stackdrop_model::schema::covers;
use stackdrop_model::shape::Member;
use stackdrop_model::{Catalog, Shape};

use super::forms::{Form, key_of};

const HEADING: &str = "# Supported kinds

This page is generated from the code: `UPDATE_DOCS=1 cargo test --test manual` rewrites it.

A field in **bold** is required. `†` marks one whose change takes a new resource, and `→` one that a
`Ref` or a `Selector` can fill. Any field that is not listed is refused by name.
";

pub fn supported(catalog: &Catalog) -> String {
    let forms = Form::kinds(catalog).into_iter().filter_map(|kind| Form::of(catalog, kind));
    forms.fold(HEADING.to_owned(), |page, form| page + &section(&form))
}

fn section(form: &Form) -> String {
    let versions = match form.manifest.versions {
        1 => "v1beta1".to_owned(),
        newest => format!("v1beta1 to v1beta{newest}"),
    };
    let external = match form.manifest.naming {
        Naming::Field(_) => "its name",
        _ if form.schema.is_none_or(|schema| schema.parent.is_some()) => {
            "any value; its fields find it"
        }
        Naming::Assigned | Naming::AssignedAndNamed(_) => "its id",
    };
    let data =
        if form.schema.is_some_and(|schema| schema.data != stackdrop_model::schema::Data::None) {
            " It holds data."
        } else {
            ""
        };
    let mut text = format!(
        "\n## {}\n\n{versions}. External name: {external}.{data}\n\n{}\n",
        form.kind,
        list(form, &form.members, "")
    );
    let assumed: Vec<_> =
        form.manifest.assumed.iter().map(|(path, value)| format!("`{path}: {value}`")).collect();
    let passed_over: Vec<_> =
        form.manifest.passed_over.iter().map(|(path, _)| format!("`{path}`")).collect();
    for (title, items) in [("Only as", assumed), ("Without effect:", passed_over)]
        .into_iter()
        .filter(|(_, items)| !items.is_empty())
    {
        text += &format!("\n{title} {}.\n", items.join(", "));
    }
    text
}

fn list(form: &Form, members: &[Member], prefix: &str) -> String {
    let describe = |member: &Member| {
        let path = format!("{prefix}{}", member.name);
        let name = if member.required { format!("**{}**", key_of(member)) } else { key_of(member) };
        let replaces = form.schema.is_some_and(|schema| {
            schema.replaces.contains(&path.as_str()) || covers(schema.replaces_once_set, &path)
        });
        let marks = [(replaces, "†"), (form.reference(&path).is_some(), "→")]
            .iter()
            .filter(|mark| mark.0)
            .map(|mark| mark.1)
            .collect::<String>();
        match (&member.shape, member.shape.members()) {
            (Shape::Map(_), _) | (_, []) => format!("{name}{marks}"),
            (_, inner) => format!("{name}{marks} ({})", list(form, inner, &format!("{path}."))),
        }
    };
    members.iter().map(describe).collect::<Vec<_>>().join(", ")
}
