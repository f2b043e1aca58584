//! The types of a kind's fields, traced from its struct, for readers, writers and the docs.

use serde::de::DeserializeOwned;
use serde_reflection::{ContainerFormat, Format, Registry, Samples, Tracer, TracerConfig};

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Text,
    /// JSON, as text. A field has this shape if it is read through a newtype named `Document`.
    Document,
    Secret,
    Integer,
    Boolean,
    List(Box<Shape>),
    /// With keys of the user's choosing.
    Map(Box<Shape>),
    Block(Vec<Member>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    pub shape: Shape,
    /// It is a bare text, document or number. Anything else has a default.
    pub required: bool,
}

impl Shape {
    pub fn of<T: DeserializeOwned>() -> Self {
        let mut tracer = Tracer::new(TracerConfig::default().is_human_readable(true));
        let (format, _) =
            tracer.trace_type_once::<T>(&Samples::new()).expect("a kind's fields are plain data");
        Self::from_format(&format, &tracer.registry_unchecked())
    }

    pub fn members(&self) -> &[Member] {
        match self {
            Self::Block(members) => members,
            Self::List(item) => item.members(),
            _ => &[],
        }
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members().iter().find(|member| member.name == name)
    }

    fn from_format(format: &Format, registry: &Registry) -> Self {
        let inner = |format| Self::from_format(format, registry);
        match format {
            Format::Variable(variable) => variable
                .borrow()
                .as_ref()
                .map_or(Self::Text, |known| Self::from_format(known, registry)),
            Format::Option(format) => inner(format),
            Format::Seq(item) => Self::List(Box::new(inner(item))),
            Format::Map { value, .. } => Self::Map(Box::new(inner(value))),
            Format::Bool => Self::Boolean,
            Format::I32 | Format::I64 | Format::U32 => Self::Integer,
            Format::TypeName(name) => match (name.as_str(), &registry[name]) {
                ("Document", _) => Self::Document,
                ("SecretRef", _) => Self::Secret,
                (_, ContainerFormat::NewTypeStruct(format)) => inner(format),
                (_, ContainerFormat::Struct(fields)) => Self::Block(Vec::from_iter(
                    fields.iter().map(|field| Member::new(&field.name, &field.value, registry)),
                )),
                _ => Self::Text,
            },
            _ => Self::Text,
        }
    }
}

impl Member {
    fn new(name: &str, format: &Format, registry: &Registry) -> Self {
        if let Format::Variable(variable) = format
            && let Some(known) = variable.borrow().as_ref()
        {
            return Self::new(name, known, registry);
        }
        let shape = Shape::from_format(format, registry);
        let is_scalar =
            matches!(shape, Shape::Text | Shape::Document | Shape::Secret | Shape::Integer);
        let required = is_scalar && !matches!(format, Format::Option(_));
        Self { name: name.to_owned(), shape, required }
    }
}
