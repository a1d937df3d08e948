//! A session for a URL, and the node that each write goes to.

use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::cluster::{ClusterState, NodeRef};
use scylla::policies::load_balancing::{FallbackPlan, LoadBalancingPolicy, RoutingInfo};
use scylla::routing::Shard;
use url::Url;

use crate::LiveError;
use crate::tls::Endpoint;

const DEFAULT_PORT: u16 = 9042;
/// The runtime stands still between rounds, so a missed keep-alive says nothing about the server.
const KEEPALIVE_TIMEOUT: Duration = Duration::from_secs(86_400);

pub(super) async fn open(url: &str, timeout: Duration) -> Result<Session, LiveError> {
    let endpoint = Endpoint::parse(url).map_err(LiveError::Url)?;
    let profile = ExecutionProfile::builder().request_timeout(Some(timeout));
    let builder = builder(&endpoint)?
        .default_execution_profile_handle(profile.build().into_handle())
        .connection_timeout(timeout)
        .schema_agreement_timeout(timeout)
        .keepalive_timeout(KEEPALIVE_TIMEOUT)
        .fetch_schema_metadata(false);
    let session = tokio::time::timeout(timeout, builder.build()).await;
    let session = session.map_err(|_| LiveError::Unreachable(endpoint.explain(format!("no answer in {timeout:?}"))))?;
    session.map_err(|error| LiveError::Unreachable(endpoint.explain(error)))
}

/// No error repeats the URL, which may hold a password.
fn builder(endpoint: &Endpoint) -> Result<SessionBuilder, LiveError> {
    let form = || LiveError::Url("expected cassandra://[user:password@]host[:port][?ssl=true]".to_owned());
    let url = Url::parse(&endpoint.url).map_err(|_| form())?;
    let is_bare = matches!(url.path(), "" | "/") && url.query().is_none() && url.fragment().is_none();
    let host = url.host_str().filter(|_| url.scheme() == "cassandra" && is_bare).ok_or_else(form)?;
    let tls = endpoint.tls.as_ref().map(|tls| tls.client_config(Some(host))).transpose().map_err(LiveError::Url)?;
    let builder = SessionBuilder::new().known_node(format!("{host}:{}", url.port().unwrap_or(DEFAULT_PORT)));
    let (builder, decoded) =
        (builder.tls_context(tls.map(Arc::new)), |text| percent_decode_str(text).decode_utf8().map_err(|_| form()));
    Ok(match url.username() {
        "" => builder,
        user => builder.user(decoded(user)?, decoded(url.password().unwrap_or_default())?),
    })
}

/// A session's own policy, but with a partition's replicas in the order of the ring, as for a lightweight transaction.
/// Every process then writes a partition through one coordinator, whose timestamps rise.
#[derive(Debug)]
pub(super) struct FirstReplica(pub(super) Arc<dyn LoadBalancingPolicy>);

impl LoadBalancingPolicy for FirstReplica {
    fn pick<'a>(&'a self, request: &'a RoutingInfo, cluster: &'a ClusterState) -> Option<(NodeRef<'a>, Option<Shard>)> {
        self.fallback(request, cluster).next()
    }

    fn fallback<'a>(&'a self, request: &'a RoutingInfo, cluster: &'a ClusterState) -> FallbackPlan<'a> {
        let mut in_order = request.clone();
        in_order.is_confirmed_lwt = true;
        // The plan borrows the changed request, so its nodes are looked up again.
        let held = |(node, shard): (NodeRef<'_>, _)| {
            Some((cluster.get_nodes_info().iter().find(|held| held.host_id == node.host_id)?, shard))
        };
        let plan: Vec<_> = self.0.fallback(&in_order, cluster).filter_map(held).collect();
        Box::new(plan.into_iter())
    }

    fn name(&self) -> String {
        format!("the first replica of {}", self.0.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        let built = |url| builder(&Endpoint::parse(url).unwrap());
        for url in [
            "redis://me:secret@localhost",
            "cassandra://me:secret@localhost:x",
            "cassandra://me:secret@localhost/ks",
            "",
        ] {
            let Err(error @ LiveError::Url(_)) = built(url) else { panic!("{url} is accepted") };
            assert!(!error.to_string().contains("secret"));
        }
        assert!(built("cassandra://me:s%40cret@[::1]:9043").is_ok());
    }
}
