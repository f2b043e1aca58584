//! Reads `forProvider` and `initProvider` by the kind's shape. Every key is used or refused.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stackdrop_model::diagnostic::suggestion;
use stackdrop_model::manifest::Reference;
use stackdrop_model::schema::covers;
use stackdrop_model::shape::Member;
use stackdrop_model::value::{UNKNOWN, output};
use stackdrop_model::{Fields, ResourceId, SecretRef, Shape};

use super::builder::Builder;
use super::facts::{Answer, Question};
use super::forms::{key_of, reference_keys};
use super::header::{Header, object_name};
use super::references::Policy;
use crate::field::Field;
use crate::yaml::Content;

/// One manifest's fields being read.
pub struct Reading<'r, 'a> {
    pub builder: &'r mut Builder<'a>,
    pub header: &'r Header<'r>,
    pub region: String,
    /// The resources that a value names in full, with no reference.
    pub after: BTreeSet<ResourceId>,
}

fn join(prefix: &str, name: &str) -> String {
    if prefix.is_empty() { name.to_owned() } else { format!("{prefix}.{name}") }
}

/// Whether a block may have a key for a member. Its `Ref`, `Selector` and `SecretRef` all start alike.
fn mentions(block: &Field, member: &Member) -> bool {
    let stem = member.name.strip_suffix('s').unwrap_or(&member.name);
    match block.node().map(|node| &node.content) {
        Some(Content::Map(entries)) => entries.iter().any(|entry| entry.key.starts_with(stem)),
        _ => false,
    }
}

impl Reading<'_, '_> {
    pub fn block(&mut self, field: &Field, members: &[Member], prefix: &str) -> Fields {
        let mut fields = Fields::new();
        let mut known = BTreeSet::new();
        for member in members.iter().filter(|member| mentions(field, member)) {
            let (path, key) = (join(prefix, &member.name), key_of(member));
            let written = field.get(&key);
            known.insert(key);
            let mut value = self.value(&written, &member.shape, &path);
            if let Some(reference) = self.header.form.reference(&path) {
                let keys = reference_keys(member);
                value = self.referred(
                    field,
                    &keys,
                    reference,
                    matches!(member.shape, Shape::List(_)),
                    value,
                );
                known.extend(keys);
            }
            if let Some(value) = value {
                if prefix.is_empty() && written.is_set() {
                    self.builder
                        .blueprint
                        .origins
                        .insert(format!("{}.{path}", self.header.id), written.at);
                }
                fields.insert(member.name.clone(), value);
            }
        }
        let mut possible = None;
        for (key, other) in field
            .entries()
            .into_iter()
            .filter(|(key, other)| !known.contains(*key) && other.is_set())
        {
            let possible = possible.get_or_insert_with(|| self.keys(members, prefix));
            self.unimplemented(&other, &join(prefix, key), possible);
        }
        fields
    }

    /// Every key that a block may have.
    fn keys(&self, members: &[Member], prefix: &str) -> BTreeSet<String> {
        let referring = members
            .iter()
            .filter(|member| self.header.form.reference(&join(prefix, &member.name)).is_some());
        members.iter().map(key_of).chain(referring.flat_map(reference_keys)).collect()
    }

    /// A value that is written comes first, then a `Ref`, then a `Selector`, unless one says `Always`.
    fn referred(
        &mut self,
        block: &Field,
        keys: &[String],
        reference: Reference,
        many: bool,
        written: Option<Value>,
    ) -> Option<Value> {
        let given = |suffix| {
            keys.iter()
                .filter(|key| key.ends_with("Selector") == suffix)
                .map(|key| block.get(key))
                .find(Field::is_set)
        };
        let (refs, selector) = (given(false), given(true));
        let always = match (&selector, &refs) {
            (Some(selector), _) => Policy::of(selector).always,
            (None, refs) => refs.iter().flat_map(Field::items).any(|item| Policy::of(&item).always),
        };
        let values = match (refs, selector) {
            _ if written.is_some() && !always => return written,
            (Some(refs), selector) if selector.is_none() || !always => {
                self.builder.follow(self.header, &refs, reference)
            }
            (_, Some(selector)) => self.builder.select(self.header, &selector, reference, many),
            (_, None) => Vec::new(),
        };
        if many && !values.is_empty() { Some(values.into()) } else { values.into_iter().next() }
    }

    /// `None` for what is unset, empty or refused.
    fn value(&mut self, field: &Field, shape: &Shape, path: &str) -> Option<Value> {
        if !field.is_set() || field.peek() == Some("") {
            return None;
        }
        let value = match shape {
            Shape::Text => self.text(field, path),
            Shape::Document => field.verbatim().map(|text| {
                if let Err(error) = serde_json::from_str::<Value>(&text) {
                    field.refuse(format!("this is not valid JSON: {error}"));
                }
                text.value.into()
            }),
            Shape::Secret => self.secret(field),
            Shape::Integer => field.whole_number().map(Value::from),
            Shape::Boolean => field.boolean().map(Value::from),
            Shape::List(item) => {
                let items: Vec<_> =
                    field.items().iter().filter_map(|each| self.value(each, item, path)).collect();
                return (!items.is_empty()).then(|| items.into());
            }
            Shape::Map(_) => return Some(json!(self.map(field, path))),
            Shape::Block(members) => {
                // Older versions write a single block as a list of one.
                let items = field.items();
                items
                    .iter()
                    .skip(1)
                    .for_each(|extra| extra.refuse("only one of these may be given"));
                let fields = self.block(items.first()?, members, path);
                return (!fields.is_empty()).then(|| fields.into());
            }
        };
        // So that a refused value is not reported again as missing.
        value.or(matches!(shape, Shape::Text | Shape::Document).then(|| UNKNOWN.into()))
    }

    fn map(&self, field: &Field, path: &str) -> stackdrop_model::Tags {
        for (key, entry) in
            field.entries().into_iter().filter(|_| path.to_lowercase().ends_with("tags"))
        {
            if ["aws:", "stackdrop:"].iter().any(|reserved| key.starts_with(reserved)) {
                entry.refuse("keys that start with aws: or stackdrop: are reserved");
            }
        }
        super::header::texts(field)
    }

    fn text(&mut self, field: &Field, path: &str) -> Option<Value> {
        let text = field.verbatim()?.value;
        if text.contains("{{resolve:") {
            field.refuse("a secret can be named only in a secret field, with its SecretRef");
        }
        match self.header.form.reference(path) {
            Some(reference) => self.named(field, text, reference),
            None => Some(text.into()),
        }
    }

    /// Crossplane retries until whatever a value names exists. We give it an edge instead, if it is
    /// in this file, and otherwise check what can be checked before anything is made.
    fn named(
        &mut self,
        field: &Field,
        text: String,
        (path, kind, name): Reference,
    ) -> Option<Value> {
        let (index, region) = (&self.builder.index, &self.region);
        let is_read_as_arn = self.header.form.manifest.keys.contains(&path);
        let alias = text
            .split_once("alias/")
            .filter(|_| kind == "kms/Key")
            .and_then(|(_, alias)| index.named(field, "kms/Alias", alias, region));
        if let Some(alias) = alias.filter(|_| is_read_as_arn) {
            return Some(output(alias.as_str(), "targetKeyArn"));
        }
        if let Some(id) =
            index.named(field, kind, &text, region).filter(|_| name != "arn" || is_read_as_arn)
        {
            return Some(output(id.as_str(), name));
        }
        let by_arn = text
            .rsplit_once('/')
            .filter(|_| !text.contains(":aws:policy/"))
            .and_then(|(_, last)| index.named(field, kind, last, region));
        if let Some(id) = alias.or(by_arn) {
            self.after.insert(id.clone());
            return Some(text.into());
        }
        let (question, absent) = match (kind, name) {
            _ if is_read_as_arn => (
                Question::Key { region: region.clone(), key: text.clone() },
                format!("there is no KMS key {text} in {region}"),
            ),
            ("iam/Role", "id") => (
                Question::Role(text.clone()),
                format!(
                    "there is no role {text}, and IAM takes only one that exists. Declare it in this file, or create it first"
                ),
            ),
            _ => return Some(text.into()),
        };
        Some(
            self.builder
                .require(field, question, &absent)
                .filter(|arn| !arn.is_empty())
                .unwrap_or(text)
                .into(),
        )
    }

    /// A Kubernetes secret's key is a secret of the stack's, named `<namespace>/<name>/<key>`.
    fn secret(&mut self, field: &Field) -> Option<Value> {
        let [name, namespace, key] = field.fields(["name", "namespace", "key"]);
        let namespace =
            object_name(&namespace).or(self.header.namespace.clone()).unwrap_or("default".into());
        let short = format!(
            "{namespace}/{}/{}",
            object_name(&name.required())?,
            object_name(&key.required())?
        );
        let stack = self.builder.context.stack;
        let name = stack.secret(&short);
        let answer = self.builder.facts.ask(Question::Secret(name.clone()));
        let generates = self
            .header
            .for_provider
            .get("autoGeneratePassword")
            .peek()
            .is_some_and(|on| on.eq_ignore_ascii_case("true"));
        // One that we made up stays with its resource, whatever the flag says now.
        let is_ours = self.builder.has_generated(self.header, &name, generates);
        let version = if is_ours || (generates && answer == Answer::No) {
            self.after.insert(self.builder.generate(self.header, &name));
            // The id of the version that we made up has no hyphen. Any other is a new password.
            match answer {
                Answer::Yes(version) if version.contains('-') => Some(version),
                _ => None,
            }
        } else {
            let absent = format!(
                "there is no secret {name}. Put its Secret in the files that you apply, or run `stackdrop secret put {stack} {short}`"
            );
            self.builder.require(field, Question::Secret(name.clone()), &absent)
        };
        Some(json!(SecretRef::Stored { name, version }))
    }

    /// A key that is not one of the kind's fields.
    fn unimplemented(&mut self, field: &Field, path: &str, known: &BTreeSet<String>) {
        let (form, key) = (&self.header.form, path.rsplit('.').next().unwrap_or_default());
        let manifest = &form.manifest;
        if let Some((_, remark)) = manifest.passed_over.iter().find(|(passed, _)| *passed == path) {
            let remark = remark.filter(|_| field.peek() != Some("false"));
            self.builder.blueprint.notes.extend(
                remark.map(|remark| format!("{}: {path} has no effect: {remark}", self.header.id)),
            );
        } else if let Some((_, only)) =
            manifest.assumed.iter().find(|(assumed, _)| *assumed == path)
        {
            if field.peek().is_none_or(|text| !text.is_empty() && text != *only) {
                field.refuse(format!("stackdrop supports this field only as `{only}`"));
            }
        } else if manifest.assumed.iter().any(|(assumed, _)| covers(&[path], assumed)) {
            for (key, inner) in
                field.items().iter().flat_map(Field::entries).filter(|(_, inner)| inner.is_set())
            {
                self.unimplemented(&inner, &join(path, key), &BTreeSet::new());
            }
        } else if key != "tagsAll" {
            let hint = suggestion(key, known.iter().map(String::as_str));
            field.refuse(format!("stackdrop does not support this field of {}{hint}", form.kind));
        }
    }
}

/// Puts `initProvider` under `forProvider`. Returns the paths that only it gives.
pub fn merge(fields: &mut Fields, initial: Fields, prefix: &str, at: &Field) -> Vec<String> {
    let mut only_initial = Vec::new();
    for (name, value) in initial {
        let path = join(prefix, &name);
        let is_block = |value: &Value| {
            value.is_object() && stackdrop_model::value::expression(value).is_none()
        };
        match (fields.entry(name).or_insert(Value::Null), value) {
            (given, Value::Object(inner))
                if is_block(&json!(inner)) && (given.is_null() || is_block(given)) =>
            {
                let mut merged = given.as_object().cloned().unwrap_or_default();
                only_initial.extend(merge(&mut merged, inner, &path, at));
                *given = merged.into();
            }
            (gap @ Value::Null, value) => {
                *gap = value;
                only_initial.push(path);
            }
            (Value::Array(items), _) if items.iter().any(is_block) => {
                at.refuse(format!(
                    "{path} is a list that forProvider gives too; give it in one of them"
                ));
            }
            _ => {}
        }
    }
    only_initial
}

/// The paths of the required fields that are not there.
pub fn missing(fields: &Fields, members: &[Member], prefix: &str) -> Vec<String> {
    let mut found = Vec::new();
    for member in
        members.iter().filter(|member| member.required || fields.contains_key(&member.name))
    {
        let path = join(prefix, &key_of(member));
        let value = fields.get(&member.name);
        found.extend((member.required && value.is_none()).then(|| path.clone()));
        let blocks = match value {
            Some(Value::Array(items)) => items.iter().collect(),
            other => Vec::from_iter(other),
        };
        for block in blocks.into_iter().filter_map(Value::as_object) {
            found.extend(missing(block, member.shape.members(), &path));
        }
    }
    found
}
