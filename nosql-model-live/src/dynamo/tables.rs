//! Creating and removing a sandbox's tables.

use aws_sdk_dynamodb::error::{BuildError, ProvideErrorMetadata, SdkError};
use aws_sdk_dynamodb::operation::create_table::builders::CreateTableFluentBuilder;
use aws_sdk_dynamodb::types::{
    AttributeDefinition, GlobalSecondaryIndex, IndexStatus, KeySchemaElement, LocalSecondaryIndex, Projection,
    ProvisionedThroughput, StreamSpecification, TableDescription, TableStatus, TimeToLiveSpecification,
    TimeToLiveStatus,
};
use nosql_model_dynamo::{Capacity, IndexDefinition, KeyAttribute, TableDefinition};

use super::connection::{Connection, failure};
use super::convert::incomplete;
use crate::LiveError;

pub(super) const NOT_FOUND: Option<&str> = Some("ResourceNotFoundException");
pub(super) const IN_USE: Option<&str> = Some("ResourceInUseException");

impl Connection {
    /// The names on the server that have the prefix.
    pub(super) async fn tables_under_prefix(&self) -> Result<Vec<String>, LiveError> {
        let (prefix, mut found, mut start) = (self.table(""), Vec::new(), None);
        loop {
            let call = self.client.list_tables().set_exclusive_start_table_name(start);
            let page = self.patiently(|| call.clone().send()).await.map_err(failure)?;
            found.extend(page.table_names.into_iter().flatten().filter(|name| name.starts_with(&prefix)));
            start = page.last_evaluated_table_name;
            if start.is_none() {
                return Ok(found);
            }
        }
    }

    /// Takes the prefix that `name` stands for: itself, as in the scripts' `TABLE_PREFIX`, or itself and a dot, as in a
    /// sandbox. Whichever has the tables counts. If neither does, a name that ends in a separator gets no dot.
    pub(super) async fn enter(&mut self, name: &str, tables: &[TableDefinition]) -> Result<(), LiveError> {
        // An endpoint that is wrong shows at once, and is not waited for.
        let first = self
            .client
            .describe_table()
            .table_name(format!("{name}{}", tables.first().map_or("any", |table| &table.name)));
        if let Err(error @ SdkError::DispatchFailure(_)) = first.send().await {
            return Err(failure(error));
        }
        let mut prefixes = [format!("{name}."), name.to_owned()];
        if name.is_empty() || name.ends_with(['-', '_', '.']) {
            prefixes.reverse();
        }
        for prefix in prefixes.iter().filter(|_| !name.is_empty()) {
            self.prefix.clone_from(prefix);
            for table in tables {
                // An account may refuse to describe a name that is not the user's.
                if self.describe(&table.name).await.is_ok_and(|found| found.is_some()) {
                    return Ok(());
                }
            }
        }
        self.prefix.clone_from(&prefixes[0]);
        Ok(())
    }

    pub(super) async fn create_tables(&self, sandbox: &str, tables: &[TableDefinition]) -> Result<(), LiveError> {
        if !self.tables_under_prefix().await?.is_empty() {
            return Err(LiveError::Taken(sandbox.to_owned()));
        }
        for table in tables {
            self.create_unless_there(table).await?;
        }
        for table in tables {
            self.await_active(table).await?;
            self.enable_expiry(table).await?;
        }
        Ok(())
    }

    pub(super) async fn create_unless_there(&self, table: &TableDefinition) -> Result<(), LiveError> {
        let call = self.create_table(table).map_err(incomplete)?;
        match self.patiently(|| call.clone().send()).await {
            Err(error) if error.code() == IN_USE => Ok(()),
            created => created.map(drop).map_err(failure),
        }
    }

    pub(super) async fn await_active(&self, table: &TableDefinition) -> Result<(), LiveError> {
        let mut backoff = self.backoff();
        while !self.describe(&table.name).await?.is_some_and(|found| is_active(&found)) {
            self.wait_for(&mut backoff, &format!("`{}` to become active", table.name)).await?;
        }
        Ok(())
    }

    pub(super) async fn enable_expiry(&self, table: &TableDefinition) -> Result<(), LiveError> {
        let Some(attribute) = &table.ttl_attribute else { return Ok(()) };
        let ttl = TimeToLiveSpecification::builder().enabled(true).attribute_name(attribute);
        let call = self.client.update_time_to_live().table_name(self.table(&table.name));
        let call = call.time_to_live_specification(ttl.build().map_err(incomplete)?);
        let Err(error) = self.patiently(|| call.clone().send()).await else { return Ok(()) };
        // DynamoDB refuses to enable it twice, and an earlier run or attempt may have done so.
        let call = self.client.describe_time_to_live().table_name(self.table(&table.name));
        let found = self.patiently(|| call.clone().send()).await.map_err(failure)?.time_to_live_description;
        match found.and_then(|found| found.time_to_live_status) {
            Some(TimeToLiveStatus::Enabled | TimeToLiveStatus::Enabling) => Ok(()),
            _ => Err(failure(error)),
        }
    }

    pub(super) async fn remove_tables(&self, tables: &[TableDefinition]) -> Result<(), LiveError> {
        for table in tables {
            let (call, mut backoff) = (self.client.delete_table().table_name(self.table(&table.name)), self.backoff());
            loop {
                match self.patiently(|| call.clone().send()).await {
                    Err(error) if error.code() == NOT_FOUND => break,
                    // A table that is still being created, or is on its way out, is in use.
                    Err(error) if error.code() != IN_USE => return Err(failure(error)),
                    _ => self.wait_for(&mut backoff, &format!("`{}` to be deleted", table.name)).await?,
                }
            }
        }
        Ok(())
    }

    pub(super) async fn describe(&self, table: &str) -> Result<Option<TableDescription>, LiveError> {
        let call = self.client.describe_table().table_name(self.table(table));
        match self.patiently(|| call.clone().send()).await {
            Err(error) if error.code() == NOT_FOUND => Ok(None),
            described => Ok(described.map_err(failure)?.table),
        }
    }

    fn create_table(&self, table: &TableDefinition) -> Result<CreateTableFluentBuilder, BuildError> {
        let mut call = (self.client.create_table().table_name(self.table(&table.name)))
            .set_key_schema(Some(key_schema(&table.key)?))
            .billing_mode(table.billing_mode().into())
            .set_provisioned_throughput(throughput(table.capacity)?);
        for definition in &table.indexes {
            let global = index(definition)?;
            call = match definition.is_local {
                true => {
                    let local = LocalSecondaryIndex::builder()
                        .index_name(global.index_name)
                        .set_key_schema(Some(global.key_schema));
                    call.local_secondary_indexes(local.set_projection(global.projection).build()?)
                }
                false => call.global_secondary_indexes(global),
            };
        }
        Ok(call.set_attribute_definitions(Some(attribute_definitions(table)?)).set_stream_specification(stream(table)?))
    }
}

pub(super) fn attribute_definitions(table: &TableDefinition) -> Result<Vec<AttributeDefinition>, BuildError> {
    let types = table.attribute_types().into_iter();
    types
        .map(|(name, ty)| AttributeDefinition::builder().attribute_name(name).attribute_type(ty.into()).build())
        .collect()
}

pub(super) fn stream(table: &TableDefinition) -> Result<Option<StreamSpecification>, BuildError> {
    let enabled =
        |view: &str| StreamSpecification::builder().stream_enabled(true).stream_view_type(view.into()).build();
    table.stream_view_type().map(enabled).transpose()
}

pub(super) fn is_active(table: &TableDescription) -> bool {
    table.table_status == Some(TableStatus::Active)
        && table.global_secondary_indexes().iter().all(|index| index.index_status == Some(IndexStatus::Active))
}

pub(super) fn index(index: &IndexDefinition) -> Result<GlobalSecondaryIndex, BuildError> {
    let included = Some(index.projection.included().to_vec()).filter(|names| !names.is_empty());
    let projection = Projection::builder().projection_type(index.projection.type_name().into());
    GlobalSecondaryIndex::builder()
        .index_name(&index.name)
        .set_key_schema(Some(key_schema(&index.key)?))
        .projection(projection.set_non_key_attributes(included).build())
        .set_provisioned_throughput(throughput(index.capacity)?)
        .build()
}

fn key_schema(key: &[KeyAttribute]) -> Result<Vec<KeySchemaElement>, BuildError> {
    let element = |key: &KeyAttribute| {
        KeySchemaElement::builder().attribute_name(&key.attribute_name).key_type(key.key_type.into()).build()
    };
    key.iter().map(element).collect()
}

fn throughput(capacity: Option<Capacity>) -> Result<Option<ProvisionedThroughput>, BuildError> {
    let units = |units: Capacity| {
        ProvisionedThroughput::builder()
            .read_capacity_units(units.read.into())
            .write_capacity_units(units.write.into())
            .build()
    };
    capacity.map(units).transpose()
}
