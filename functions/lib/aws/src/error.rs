//! Sorts AWS's errors by what they mean for the next call.

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::display::DisplayErrorContext;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use aws_smithy_types::error::operation::BuildError;
use stackdrop_engine::cloud::{Fault, FaultKind};

/// A [`Fault`] that `?` can make from any SDK error.
#[derive(Debug)]
pub struct AwsError(pub Fault);

pub type Result<T = (), E = AwsError> = std::result::Result<T, E>;

impl From<AwsError> for Fault {
    fn from(error: AwsError) -> Self {
        error.0
    }
}

impl From<Fault> for AwsError {
    fn from(fault: Fault) -> Self {
        Self(fault)
    }
}

impl From<BuildError> for AwsError {
    fn from(error: BuildError) -> Self {
        Self(Fault::refused(error.to_string()))
    }
}

impl<E: ProvideErrorMetadata + std::error::Error + 'static> From<SdkError<E, HttpResponse>>
    for AwsError
{
    fn from(error: SdkError<E, HttpResponse>) -> Self {
        Self(match &error {
            SdkError::ServiceError(reply) => {
                let status = reply.raw().status().as_u16();
                let code = error.code().map_or_else(|| format!("HTTP {status}"), str::to_owned);
                let message = error.message().unwrap_or("the reply gave no reason");
                Fault::new(classify(status, &code, message), code, message)
            }
            SdkError::ConstructionFailure(_) => {
                Fault::refused(DisplayErrorContext(&error).to_string())
            }
            _ => {
                let causes =
                    std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
                        error.source()
                    });
                Fault::new(
                    FaultKind::Unknown,
                    "",
                    causes.map(ToString::to_string).collect::<Vec<_>>().join(": "),
                )
            }
        })
    }
}

fn classify(status: u16, code: &str, message: &str) -> FaultKind {
    let has = |parts: &[&str]| parts.iter().any(|part| code.contains(part));
    let message = message.to_lowercase();
    let says = |parts: &[&str]| parts.iter().any(|part| message.contains(part));
    // A new role or queue takes a while to reach other services, which then give only a generic code.
    let awaits_iam = has(&["ValidationError", "InvalidParameterValue", "MalformedPolicyDocument"])
        && says(&[
            "iam instance profile",
            "iaminstanceprofile",
            "service-linked role",
            "invalid principal",
            "dead letter target does not exist",
            "iam role arn value is invalid",
        ]);
    if status == 429 || has(&["Throttl", "RequestLimitExceeded", "TooManyRequests", "SlowDown"]) {
        FaultKind::Throttled
    } else if awaits_iam
        || has(&[
            "IncorrectState",
            "IncorrectInstanceState",
            "InProgress",
            "ConcurrentModification",
            "ResourceContention",
            "OperationAborted",
            "QueueDeletedRecently",
            "ContinuousBackupsUnavailable",
            "InsufficientInstanceCapacity",
        ])
    {
        FaultKind::NotYet
    } else if status >= 500 {
        FaultKind::Unknown
    } else if has(&["InvalidAMIID", "OptionGroupNotFound", "DBParameterGroupNotFound"]) {
        FaultKind::Refused
    } else if status == 404
        || has(&["NotFound", "NoSuch", "NonExistent", "DoesNotExist"])
        || (code == "ValidationError" && says(&["not found"]))
    {
        FaultKind::NotFound
    } else if says(&["scheduled for deletion"])
        || has(&[
            "DependencyViolation",
            "InUse",
            "DeleteConflict",
            "InvalidDBInstanceState",
            "InvalidDBSubnetGroupState",
        ])
    {
        FaultKind::InUse
    } else if has(&["Duplicate", "Already", "Subnet.Conflict", "ResourceExists", "QueueNameExists"])
        || says(&["has been taken", "already exists"])
    {
        FaultKind::Taken
    } else {
        FaultKind::Refused
    }
}

/// Lets a call's "there is no such thing" be an answer.
pub trait OrAbsent<T> {
    fn or_absent(self) -> Result<Option<T>>;
}

impl<T, E: Into<AwsError>> OrAbsent<T> for std::result::Result<T, E> {
    fn or_absent(self) -> Result<Option<T>> {
        match self.map_err(Into::into) {
            Err(AwsError(fault)) if fault.kind == FaultKind::NotFound => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}

/// Takes a refusal with this code for success.
pub fn tolerate<T>(outcome: Result<T>, code: &str) -> Result {
    match outcome {
        Err(AwsError(fault)) if fault.code == code => Ok(()),
        outcome => outcome.map(drop),
    }
}

/// For a code that means something else in reply to this one call.
pub fn reclassify<T>(outcome: Result<T>, code: &str, kind: FaultKind) -> Result {
    match outcome {
        Err(AwsError(fault)) if fault.code == code => Err(AwsError(Fault { kind, ..fault })),
        outcome => outcome.map(drop),
    }
}

/// A value that a successful reply must hold. Without it we cannot tell what the call did.
pub fn given<T>(value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Fault::new(FaultKind::Unknown, "", "the reply lacks the resource").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_sorted_by_what_to_do_next() {
        let profile = "You must use a valid fully-formed launch template. Value (x) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name";
        for (status, code, message, kind) in [
            (503, "RequestLimitExceeded", "", FaultKind::Throttled),
            (400, "ValidationError", profile, FaultKind::NotYet),
            (400, "ValidationError", "Max bound must be at least the min", FaultKind::Refused),
            (500, "InternalError", "", FaultKind::Unknown),
            (400, "InvalidVpcID.NotFound", "", FaultKind::NotFound),
            (400, "InvalidAMIID.NotFound", "", FaultKind::Refused),
            (400, "InvalidGroup.Duplicate", "", FaultKind::Taken),
            (400, "DependencyViolation", "", FaultKind::InUse),
            (400, "VpcLimitExceeded", "", FaultKind::Refused),
            (403, "UnauthorizedOperation", "", FaultKind::Refused),
        ] {
            assert_eq!(classify(status, code, message), kind, "{code}: {message}");
        }
    }
}
