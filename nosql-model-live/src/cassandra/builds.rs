//! Whether every node has built a keyspace's indexes and views.

use nosql_model_cassandra::CqlValue;
use scylla::policies::load_balancing::{NodeIdentifier, SingleTargetLoadBalancingPolicy};
use scylla::statement::Statement;

use super::connection::{Connection, execution_failed, response};
use crate::LiveError;

impl Connection {
    pub(super) async fn has_built_indexes(&self, keyspace: &str) -> Result<bool, LiveError> {
        let declared = self.count("system_schema.indexes", keyspace, "").await?;
        let is_built = |row: &Vec<CqlValue>| row[..] == [CqlValue::Boolean(true)];
        let nodes = self.on_each_node("is_queryable", "system_views.sai_column_indexes", keyspace).await?;
        Ok(nodes.iter().all(|indexes| indexes.len() >= declared && indexes.iter().all(is_built)))
    }

    #[cfg(feature = "data")]
    pub(super) async fn has_built_views(&self, keyspace: &str) -> Result<bool, LiveError> {
        let declared = self.count("system_schema.views", keyspace, "").await?;
        let nodes = self.on_each_node("view_name", "system.built_views", keyspace).await?;
        Ok(nodes.iter().all(|views| views.len() >= declared))
    }

    /// The rows of a table that each node keeps for itself. A node that is down is an error: it has not built anything.
    async fn on_each_node(
        &self,
        column: &str,
        table: &str,
        keyspace: &str,
    ) -> Result<Vec<Vec<Vec<CqlValue>>>, LiveError> {
        let cql = format!("SELECT {column} FROM {table} WHERE keyspace_name = {}", CqlValue::Text(keyspace.to_owned()));
        let mut nodes = Vec::new();
        for node in self.session().get_cluster_state().get_nodes_info() {
            let mut select = Statement::new(&cql);
            select.set_load_balancing_policy(Some(SingleTargetLoadBalancingPolicy::new(
                NodeIdentifier::Node(node.clone()),
                None,
            )));
            nodes.push(response(self.run(select).await.map_err(|error| execution_failed(&cql, &error))?)?.rows);
        }
        Ok(nodes)
    }
}
