//! Generated code, which has to pass the compiler and clippy with no warning.

include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// What the first release generated for `models/shop.yaml`. These files are never rewritten.
#[path = "../released"]
pub mod released {
    /// For Cassandra.
    pub mod cassandra;
    /// For DynamoDB.
    pub mod dynamo;
    /// For MongoDB.
    pub mod mongo;
    /// For Redis.
    pub mod redis;
}
