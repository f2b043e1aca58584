//! A graph's values as Terraform's: its fields by their shapes, and its references as addresses.

use serde_json::Value;
use stackdrop_model::names::snake_case;
use stackdrop_model::shape::Member;
use stackdrop_model::value::{Expression, expression};
use stackdrop_model::{Fields, ResourceId, SecretRef, Shape};

use super::Writer;
use super::hcl::{Block, Hcl, Part, code, identifier, text};

impl Writer<'_> {
    pub fn block(&mut self, header: String, fields: &Fields, members: &[Member]) -> Block {
        let mut block = Block::new(header);
        for Member { name, shape, .. } in members {
            let Some(value) = fields.get(name).filter(|value| !value.is_null()) else { continue };
            let name = snake_case(name);
            match shape {
                _ if !shape.members().is_empty() => {
                    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                    for inner in items.iter().filter_map(Value::as_object) {
                        let inner = self.block(name.clone(), inner, shape.members());
                        block.blocks.push(inner);
                    }
                }
                Shape::Secret => block.set(&name, self.secret(value, &name)),
                Shape::Document => {
                    let document =
                        value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
                    block.set(
                        &name,
                        document.map_or_else(
                            || self.value(value),
                            |document| {
                                Hcl::Call("jsonencode", Box::new(structure(&document, &literal)))
                            },
                        ),
                    );
                }
                _ => block.set(&name, self.value(value)),
            }
        }
        block
    }

    pub fn value(&self, value: &Value) -> Hcl {
        match expression(value) {
            Some(Expression::Output(id, name)) => self.output(&id.into(), name),
            Some(Expression::JsonText(document)) => {
                Hcl::Call("jsonencode", Box::new(self.value(document)))
            }
            Some(Expression::Join(parts)) => Hcl::Template(Vec::from_iter(parts.iter().flat_map(
                |part| match self.value(part) {
                    Hcl::Template(parts) => parts,
                    other => vec![Part::Code(other.inline())],
                },
            ))),
            Some(Expression::Parsed(_) | Expression::Call(..)) => {
                unreachable!("only ROS has these, and it is not exported")
            }
            None => structure(value, &|inner| self.value(inner)),
        }
    }

    /// What Terraform does not manage is given by the value that was last read.
    fn output(&self, id: &ResourceId, name: &str) -> Hcl {
        match self.addresses.get(id) {
            Some(address) => code(format!(
                "{address}.{}",
                if name == "host" { "address".into() } else { snake_case(name) }
            )),
            None => {
                let shared = self.resources.get(id).and_then(|resource| {
                    resource.fields.get("bucket")?.as_str().map(str::to_owned)
                });
                self.records
                    .get(id)
                    .and_then(|record| record.output(name))
                    .or(shared)
                    .map_or(code("null"), text)
            }
        }
    }

    /// A live stack's secret is read where it is. Any other is asked for.
    pub fn secret(&mut self, value: &Value, field: &str) -> Hcl {
        let stored = match serde_json::from_value(value.clone()) {
            Ok(SecretRef::Stored { name, .. }) => Some(name),
            _ => None,
        };
        let short = stored.as_deref().and_then(|name| name.splitn(3, '/').nth(2)).unwrap_or(field);
        let (label, is_new) =
            self.label("secret", stored.as_deref().unwrap_or(field), &identifier(short));
        let made_here = stored.as_ref().and_then(|name| self.generated.get(name));
        match (stored, made_here) {
            (Some(name), _) if self.is_live => {
                let source =
                    Block::new(format!("data \"aws_secretsmanager_secret_version\" \"{label}\""))
                        .with("secret_id", text(name));
                self.main.extend(is_new.then(|| source.with("region", text(self.home)).render("")));
                code(format!("data.aws_secretsmanager_secret_version.{label}.secret_string"))
            }
            (_, Some(address)) => {
                code(format!("{}.secret_string", address.replacen('.', "_version.", 1)))
            }
            _ => {
                let variable = Block::new(format!("variable \"{label}\""))
                    .with("type", code("string"))
                    .with("sensitive", code(true));
                self.variables.extend(is_new.then(|| variable.render("")));
                code(format!("var.{label}"))
            }
        }
    }
}

/// A user's document, in which nothing is an expression of ours.
fn literal(value: &Value) -> Hcl {
    structure(value, &literal)
}

fn structure(value: &Value, inner: &dyn Fn(&Value) -> Hcl) -> Hcl {
    match value {
        Value::String(own) => text(own),
        Value::Array(items) => Hcl::List(items.iter().map(inner).collect()),
        Value::Object(map) => {
            Hcl::Object(map.iter().map(|(key, value)| (key.clone(), inner(value))).collect())
        }
        scalar => code(scalar),
    }
}
