//! The real engine over an in-memory store, queue, clock and cloud
