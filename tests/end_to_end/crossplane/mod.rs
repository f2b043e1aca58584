//! What is particular to Crossplane's manifests. Each kind's own life is in `conformance`.

mod adoption;
mod groups;
mod opsworks;
mod policies;
mod references;
mod repositories;
mod sharing;
