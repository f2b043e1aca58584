//! One JSON object to a line. Each has `stack`, `run` and `resource`, null where there is none,
//! so that one query finds all that is said of any of them.

use std::fmt::{self, Debug};

use lambda_runtime::Error;
use serde_json::{Map, Value};
use stackdrop_backend::SystemClock;
use stackdrop_engine::ports::Clock;
use tracing::field::Field;
use tracing::{Event, Instrument, Span, Subscriber};
use tracing_subscriber::fmt::format::{JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormattedFields};
use tracing_subscriber::registry::LookupSpan;

pub fn start() {
    tracing_subscriber::fmt().fmt_fields(JsonFields::new()).event_format(Flat).init();
}

/// Does some work in a span, and logs its failure there.
pub async fn within(
    span: Span,
    work: impl Future<Output = Result<(), Error>>,
) -> Result<(), Error> {
    let outcome = work.instrument(span.clone()).await;
    outcome.inspect_err(|error| tracing::error!(parent: &span, %error, "it will be tried again"))
}

/// Puts the fields of an event's spans beside its own.
struct Flat;

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for Flat {
    fn format_event(
        &self,
        context: &FmtContext<'_, S, JsonFields>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut line =
            Map::from_iter(["stack", "run", "resource"].map(|name| (name.into(), Value::Null)));
        line.insert("timestamp".into(), SystemClock.now().to_string().into());
        line.insert("level".into(), event.metadata().level().as_str().into());
        for span in context.event_scope().into_iter().flat_map(|scope| scope.from_root()) {
            let extensions = span.extensions();
            let fields = extensions.get::<FormattedFields<JsonFields>>();
            let fields = fields.and_then(|json| serde_json::from_str::<Map<_, _>>(json).ok());
            line.extend(fields.unwrap_or_default());
        }
        event.record(&mut Fields(&mut line));
        writeln!(writer, "{}", Value::Object(line))
    }
}

struct Fields<'a>(&'a mut Map<String, Value>);

impl tracing::field::Visit for Fields<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
