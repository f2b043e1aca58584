//! HCL text, laid out as `terraform fmt` would. Users' text is never read as a template.

#[derive(Clone, Debug, PartialEq)]
pub enum Hcl {
    /// Our own syntax: a reference, a number, a keyword.
    Code(String),
    /// Literal text, and expressions to put between it.
    Template(Vec<Part>),
    List(Vec<Hcl>),
    Object(Vec<(String, Hcl)>),
    Call(&'static str, Box<Hcl>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Code(String),
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub header: String,
    pub comment: Option<String>,
    pub attributes: Vec<(String, Hcl)>,
    pub blocks: Vec<Block>,
}

const WIDEST_LIST: usize = 80;

pub fn text(text: impl Into<String>) -> Hcl {
    Hcl::Template(vec![Part::Text(text.into())])
}

pub fn code(code: impl ToString) -> Hcl {
    Hcl::Code(code.to_string())
}

/// A name that Terraform takes.
pub fn identifier(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = Vec::from_iter(words).join("_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("_{name}") }
}

pub fn comment(text: &str) -> String {
    format!("# {}\n", text.replace(char::is_control, " "))
}

fn escape_quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        _ if c.is_control() || c == '\u{feff}' => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// `escape` deals with whatever is not a template's syntax.
fn template(parts: &[Part], escape: fn(&str) -> String) -> String {
    let (mut written, mut literal) = (String::new(), String::new());
    let protect = |literal: &str| escape(literal).replace("${", "$${").replace("%{", "%%{");
    for part in parts {
        match part {
            Part::Text(text) => literal += text,
            Part::Code(code) => {
                // A dollar just before `${` would make that an escape.
                let before = literal.trim_end_matches('$');
                written += &protect(before);
                if before.len() < literal.len() {
                    written += &format!("${{\"{}\"}}", &literal[before.len()..]);
                }
                written += &format!("${{{code}}}");
                literal.clear();
            }
        }
    }
    written + &protect(&literal)
}

fn heredoc(parts: &[Part]) -> Option<String> {
    let body = template(parts, str::to_owned);
    let is_plain =
        !body.contains(|c: char| c == '\u{feff}' || (c.is_control() && !"\n\t".contains(c)));
    (is_plain && body.ends_with('\n') && body.lines().count() > 1 && !body.contains("EOT"))
        .then(|| format!("<<EOT\n{body}EOT"))
}

/// Assignments that fit on a line come first and are aligned. Each longer one stands apart.
fn assignments<'a>(pairs: impl Iterator<Item = (String, &'a Hcl)>, indent: &str) -> Vec<String> {
    let (long, short): (Vec<_>, Vec<_>) = pairs
        .map(|(name, value)| (name, value.render(indent, true)))
        .partition(|(_, value)| value.contains('\n'));
    let width = short.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let aligned: String =
        short.iter().map(|(name, value)| format!("{indent}{name:width$} = {value}\n")).collect();
    let apart = long.iter().map(|(name, value)| format!("{indent}{name} = {value}\n"));
    Some(aligned).filter(|aligned| !aligned.is_empty()).into_iter().chain(apart).collect()
}

impl Hcl {
    pub fn inline(&self) -> String {
        self.render("", false)
    }

    /// `ends_line` allows a heredoc, whose last word must stand alone.
    fn render(&self, indent: &str, ends_line: bool) -> String {
        let inner = format!("{indent}  ");
        match self {
            Self::Code(code) => code.clone(),
            Self::Template(parts) => heredoc(parts)
                .filter(|_| ends_line)
                .unwrap_or_else(|| format!("\"{}\"", template(parts, escape_quoted))),
            Self::Call(function, argument) => match argument.render(indent, ends_line) {
                heredoc if heredoc.starts_with("<<") => format!("{function}({heredoc}\n{indent})"),
                argument => format!("{function}({argument})"),
            },
            Self::List(items) => {
                let items = Vec::from_iter(items.iter().map(|item| item.render(&inner, false)));
                let line = items.join(", ");
                if line.len() <= WIDEST_LIST && !line.contains('\n') {
                    return format!("[{line}]");
                }
                format!(
                    "[\n{}{indent}]",
                    items.iter().map(|item| format!("{inner}{item},\n")).collect::<String>()
                )
            }
            Self::Object(entries) if entries.is_empty() => "{}".into(),
            Self::Object(entries) => {
                let key = |key: &String| {
                    if *key == identifier(key) && key != "for" {
                        key.clone()
                    } else {
                        text(key).inline()
                    }
                };
                format!(
                    "{{\n{}{indent}}}",
                    assignments(entries.iter().map(|(name, value)| (key(name), value)), &inner)
                        .join("\n")
                )
            }
        }
    }
}

impl Block {
    pub fn new(header: impl Into<String>) -> Self {
        Self { header: header.into(), ..Self::default() }
    }

    pub fn with(mut self, name: &str, value: Hcl) -> Self {
        self.set(name, value);
        self
    }

    pub fn holding(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }

    pub fn set(&mut self, name: &str, value: Hcl) {
        self.attributes.push((name.to_owned(), value));
    }

    pub fn take(&mut self, name: &str) -> Option<Hcl> {
        let index = self.attributes.iter().position(|(own, _)| own == name)?;
        Some(self.attributes.remove(index).1)
    }

    pub fn render(&self, indent: &str) -> String {
        let inner = format!("{indent}  ");
        let mut paragraphs =
            assignments(self.attributes.iter().map(|(name, value)| (name.clone(), value)), &inner);
        paragraphs.extend(self.blocks.iter().map(|block| block.render(&inner)));
        let remark = self
            .comment
            .iter()
            .map(|text| format!("{indent}{}", comment(text)))
            .collect::<String>();
        format!("{remark}{indent}{} {{\n{}{indent}}}\n", self.header, paragraphs.join("\n"))
    }
}
