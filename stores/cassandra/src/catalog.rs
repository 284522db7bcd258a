//! What the cluster says of its tables, and the making of new ones.

use quern_core::{Error, Result, nearest};

use crate::cluster::Cluster;
use crate::columns::{self, CqlColumn, Role};
use crate::cql_type::{CqlType, Native, list_fields, quote};

#[derive(Clone)]
pub struct CqlTable {
    /// With its keyspace, as a statement names it.
    pub cql: String,
    pub keyspace: String,
    pub name: String,
    /// In the order of `SELECT *`, which starts with the key.
    pub columns: Vec<CqlColumn>,
}

type UserType = (String, Vec<String>, Vec<String>);

impl CqlTable {
    pub fn partition_key(&self) -> &[CqlColumn] {
        &self.columns[..self.columns.partition_point(|column| column.role == Role::Partition)]
    }

    /// The condition for a range of tokens, with a marker for each end.
    pub fn token_range(&self) -> String {
        format!("token({0}) > ? AND token({0}) <= ?", columns::list(self.partition_key()))
    }
}

/// CQL folds a name to lower case unless it is quoted, so a URL's name may stand for either.
fn find<'a>(name: &str, names: &'a [String]) -> Result<&'a String, String> {
    let spellings = [name.to_owned(), name.to_lowercase()];
    let found = spellings.iter().find_map(|spelling| names.iter().find(|name| *name == spelling));
    found.ok_or_else(|| {
        nearest(name, &Vec::from_iter(names.iter().map(String::as_str))).chars().take(300).collect()
    })
}

fn names(cluster: &Cluster, cql: &str, values: &[&str]) -> Result<Vec<String>> {
    Ok(cluster.rows::<(String,)>(cql, values)?.into_iter().map(|(name,)| name).collect())
}

pub fn keyspace(cluster: &Cluster, name: &str) -> Result<String> {
    let all = names(cluster, "SELECT keyspace_name FROM system_schema.keyspaces", &[])?;
    find(name, &all).cloned().map_err(|advice| Error::new(format!("there is no keyspace `{name}`; {advice}")))
}

fn user_types(cluster: &Cluster, keyspace: &str) -> Result<Vec<UserType>> {
    let cql = "SELECT type_name, field_names, field_types FROM system_schema.types WHERE keyspace_name = ?";
    cluster.rows(cql, &[keyspace])
}

fn parse(mut text: &str, types: &[UserType]) -> Option<CqlType> {
    let fields = |name: &str| {
        let (_, names, types) = types.iter().find(|(it, ..)| it == name)?;
        Some(names.iter().cloned().zip(types.iter().cloned()).collect())
    };
    // The name of a Java class.
    if text.starts_with('\'') {
        Some(CqlType::Native(Native::Blob))
    } else {
        CqlType::take(&mut text, &fields)
    }
}

/// A table or materialized view, or else advice about its name.
pub fn describe(cluster: &Cluster, keyspace_name: &str, name: &str) -> Result<Result<CqlTable, String>> {
    let keyspace = keyspace(cluster, keyspace_name)?;
    let mut tables =
        names(cluster, "SELECT table_name FROM system_schema.tables WHERE keyspace_name = ?", &[&keyspace])?;
    tables.extend(names(
        cluster,
        "SELECT view_name FROM system_schema.views WHERE keyspace_name = ?",
        &[&keyspace],
    )?);
    let name = match find(name, &tables) {
        Ok(name) => name.clone(),
        Err(advice) => return Ok(Err(advice)),
    };
    let cql = "SELECT column_name, type, kind, position, clustering_order FROM system_schema.columns \
               WHERE keyspace_name = ? AND table_name = ?";
    let mut rows: Vec<(String, String, String, i32, String)> = cluster.rows(cql, &[&keyspace, &name])?;
    let kinds = ["partition_key", "clustering", "static", "regular"];
    rows.sort_by_key(|(_, _, kind, position, _)| (kinds.iter().position(|it| it == kind), *position));
    let types = user_types(cluster, &keyspace)?;
    let column = |(name, text, kind, _, order): (String, String, String, i32, String)| {
        let role = match &*kind {
            "partition_key" => Role::Partition,
            "clustering" => Role::Clustering { is_descending: order.eq_ignore_ascii_case("desc") },
            "static" => Role::Static,
            _ => Role::Regular,
        };
        let unknown = || Error::new(format!("quern does not know the type {text} of the column `{name}`"));
        Ok(CqlColumn { kind: parse(&text, &types).ok_or_else(unknown)?, name, role })
    };
    let columns = rows.into_iter().map(column).collect::<Result<Vec<_>>>()?;
    if columns.is_empty() {
        return Err(Error::new("it is being created or dropped"));
    }
    Ok(Ok(CqlTable { cql: format!("{}.{}", quote(&keyspace), quote(&name)), keyspace, name, columns }))
}

/// About how large a table is, which the cluster does not know of a new one.
pub fn size(cluster: &Cluster, table: &CqlTable) -> u64 {
    let cql = "SELECT partitions_count, mean_partition_size FROM system.size_estimates \
               WHERE keyspace_name = ? AND table_name = ?";
    let ranges: Vec<(i64, i64)> = cluster.rows(cql, &[&table.keyspace, &table.name]).unwrap_or_default();
    let of_one_node =
        ranges.iter().map(|(count, size)| count.saturating_mul(*size)).fold(0, i64::saturating_add);
    (of_one_node.max(0) as u64).saturating_mul(cluster.ring.node_count() as u64)
}

/// Creates a table and its user types. Tasks that do so at once must give the same `id`.
pub fn create(cluster: &Cluster, keyspace_name: &str, name: &str, columns: &[CqlColumn], id: &str) -> Result {
    let keyspace = keyspace(cluster, keyspace_name)?;
    columns.iter().try_for_each(|column| create_types(cluster, &keyspace, &column.kind))?;
    let define = |column: &CqlColumn| {
        let role = if column.role == Role::Static { " STATIC" } else { "" };
        format!("{} {}{role}, ", quote(&column.name), column.kind.cql())
    };
    let mut key = format!("({})", columns::list(columns.iter().filter(|it| it.role == Role::Partition)));
    let mut order = Vec::new();
    for CqlColumn { name, role, .. } in columns {
        if let Role::Clustering { is_descending } = role {
            key.extend([", ", &quote(name)]);
            order.push(format!("{} {}", quote(name), if *is_descending { "DESC" } else { "ASC" }));
        }
    }
    let order = if order.is_empty() {
        String::new()
    } else {
        format!(" AND CLUSTERING ORDER BY ({})", order.join(", "))
    };
    let (keyspace, name, definitions) =
        (quote(&keyspace), quote(name), String::from_iter(columns.iter().map(define)));
    cluster.run(&format!(
        "CREATE TABLE IF NOT EXISTS {keyspace}.{name} ({definitions}PRIMARY KEY ({key})) WITH ID = '{id}'{order}"
    ))
}

fn create_types(cluster: &Cluster, keyspace: &str, kind: &CqlType) -> Result {
    kind.members().into_iter().try_for_each(|member| create_types(cluster, keyspace, member))?;
    let CqlType::User(name, fields) = kind else { return Ok(()) };
    if user_types(cluster, keyspace)?.iter().any(|(existing, ..)| existing == name) {
        return Ok(());
    }
    let fields = list_fields(fields, CqlType::cql);
    cluster.run(&format!("CREATE TYPE IF NOT EXISTS {}.{} ({fields})", quote(keyspace), quote(name)))
}
