//! Tables as a job's output: which column goes to which, and the conversion of every value.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::tz::TimeZone;
use quern_core::spool::Spool;
use quern_core::store::{Commit, Mode, Part, PartWriter, Push, Receipt, Resources, Sink, Volume};
use quern_core::{Error, Options, Result, value};
use quern_formats::row::Columns;

use crate::collisions::{self, Fingerprints, Trail};
use crate::{Batch, Column, Schema, Type};

/// An output that takes batches.
pub trait BatchSink: Sink<Batch> {
    /// Whether it is made from the types of its first batch, which must then all be known.
    fn needs_types(&self) -> Result<bool>;
}

/// What a store that holds tables does for an output. Its receipts' details are its loaders'.
pub trait TableOutput: Commit {
    /// How messages name it.
    fn name(&self) -> String;

    /// The table, if it was there before the job.
    fn existing(&self) -> Result<Option<Arc<Schema>>>;

    /// If not, each row is an upsert by its loader's key that shows at once. The job then fails if
    /// two different rows have one key, and its loader says which columns of the key may be NULL.
    fn is_transactional(&self) -> bool {
        true
    }

    /// Whether its user chose the order of the existing table's columns, so that they can be met by position.
    fn has_column_order(&self) -> bool {
        true
    }

    /// Starts a part. `wanted` is some of the existing table's columns, or else what the table
    /// should be able to hold. Its key is the one to create or to upsert by.
    fn loader(&self, part: Part, wanted: &Schema) -> Result<Box<dyn Loader>>;
}

/// Takes the rows of one part.
pub trait Loader {
    /// The columns that it takes. Those of a new table are the ones that its first part wanted.
    fn schema(&self) -> &Arc<Schema>;

    /// Takes rows that have exactly its schema, and obey its rules.
    fn load(&mut self, batch: &Batch) -> Result;

    /// Fails if it must not take rows like these at all. It comes before each `load`.
    fn vet(&self, _batch: &Batch) -> Result {
        Ok(())
    }

    /// Completes the part, and returns what the commit needs.
    fn finish(self: Box<Self>) -> Result<Vec<u8>>;
}

/// The options that every table has as an output.
#[derive(Clone, Default)]
pub struct OutputOptions {
    columns: Option<Vec<String>>,
    key: Option<Vec<String>>,
    zone: Option<TimeZone>,
}

impl OutputOptions {
    /// Takes `columns`, `key` and `timezone`.
    pub fn take(options: &mut Options<'_>) -> Result<Self> {
        let zone = |name: &str| {
            let parsed = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name.trim());
            parsed.map_err(|_| "name a zone such as UTC, +08:00 or Asia/Shanghai".to_owned())
        };
        Ok(Self {
            columns: options.names("columns")?,
            key: options.names("key")?,
            zone: options.take("timezone", zone)?,
        })
    }
}

/// A table, written by a job.
#[derive(Clone)]
pub struct TableSink {
    output: Arc<dyn TableOutput>,
    options: OutputOptions,
    mode: Mode,
    spool: Spool,
    has_loaded: Arc<AtomicBool>,
}

impl TableSink {
    /// Nothing is asked of the table yet.
    pub fn new(
        output: Arc<dyn TableOutput>,
        options: OutputOptions,
        mode: Mode,
        resources: &Resources,
    ) -> Self {
        Self { output, options, mode, spool: Spool::new(resources), has_loaded: Arc::default() }
    }

    fn cannot(&self, cause: impl std::fmt::Display) -> Error {
        Error::io("write", self.output.name(), cause)
    }

    /// For each column of `source`, the one that it goes to, unless that is generated.
    fn targets(&self, source: &Schema, existing: Option<&Schema>) -> Result<Vec<Option<Column>>> {
        let given = self.options.columns.clone();
        let ours =
            || format!("the job writes {} columns ({})", source.columns.len(), source.names().join(", "));
        if given.as_ref().is_some_and(|given| given.len() != source.columns.len()) {
            return Err(Error::new(format!("{}, so `columns` must name as many", ours())));
        }
        let Some(table) = existing else {
            let named = source.columns.iter().zip(given.unwrap_or_else(|| source.names()));
            return Ok(named.map(|(column, name)| Some(column.copied_as(name))).collect());
        };
        let is_written = |column: &&Column| !column.is_generated;
        let columns: Vec<_> = if given.is_some() || !source.is_unnamed {
            let table_names = table.names();
            let (names, advice) =
                (Columns::new(&table_names), "`?columns=` on the output names the target of each column");
            let find = |name: &String| {
                names.require(name).map_err(|error| Error::new(format!("{error} ({advice})")))
            };
            given
                .unwrap_or_else(|| source.names())
                .iter()
                .map(|name| Ok(&table.columns[find(name)?]))
                .collect::<Result<_>>()?
        } else if !self.output.has_column_order() {
            return Err(Error::new(format!("{}; name the target of each with `?columns=`", ours())));
        } else if source.columns.len() == table.columns.len() {
            table.columns.iter().collect()
        } else {
            table.columns.iter().filter(is_written).collect()
        };
        if columns.len() != source.columns.len() {
            let theirs = table.names().join(", ");
            return Err(Error::new(format!(
                "{}, and it has {theirs}; name their targets with `?columns=`",
                ours()
            )));
        }
        Ok(columns.into_iter().map(|column| Some(column).filter(is_written).cloned()).collect())
    }

    /// What is asked of the table for rows of `source`, and the column of `source` for each of its columns.
    fn wanted(&self, source: &Schema) -> Result<(Schema, Vec<usize>)> {
        let existing = self.output.existing()?;
        let targets = self.targets(source, existing.as_deref()).map_err(|error| self.cannot(error))?;
        let from = Vec::from_iter((0..targets.len()).filter(|&column| targets[column].is_some()));
        let mut wanted = Schema::new(targets.iter().flatten().cloned());
        let names = wanted.names();
        if let Some(twice) = (1..names.len()).find(|&at| names[..at].contains(&names[at])) {
            return Err(self.cannot(format_args!(
                "two columns would go to `{}`; name their targets with `?columns=`",
                names[twice]
            )));
        }
        let renamed = |name: &String| Some(targets[source.position(name)?].as_ref()?.name.clone());
        wanted.key = match (&self.options.key, &existing) {
            (Some(key), _) => {
                let find = |name: &String| Columns::new(&names).require(name).map(|at| names[at].clone());
                key.iter()
                    .map(find)
                    .collect::<Result<_>>()
                    .map_err(|error| self.cannot(format_args!("for `key`, {error}")))?
            }
            (None, Some(table)) => Some(table.key.clone())
                .filter(|key| key.iter().all(|name| names.contains(name)))
                .unwrap_or_default(),
            (None, None) => source.key.iter().map(renamed).collect::<Option<_>>().unwrap_or_default(),
        };
        if wanted.key.is_empty() && self.mode == Mode::Upsert {
            return Err(self.cannot(
                "an upsert needs every column of the primary key, or the columns to match by in `?key=`",
            ));
        }
        for column in &mut wanted.columns {
            column.is_nullable &= !wanted.key.contains(&column.name);
        }
        Ok((wanted, from))
    }
}

impl Commit for TableSink {
    fn begin(&self) -> Result {
        self.output.begin()
    }

    fn prepare(&self, mut receipts: Vec<Receipt>) -> Result {
        let first = receipts.first().map(|receipt| receipt.part);
        receipts.retain(|receipt| !receipt.detail.is_empty());
        let mut trails = Vec::new();
        for receipt in &mut receipts {
            let (detail, trail): (_, Option<Trail>) = value::decode(&receipt.detail)?;
            receipt.detail = detail;
            trails.extend(trail);
        }
        collisions::check(&trails, &self.spool).map_err(|error| self.cannot(error))?;
        if receipts.is_empty() && self.needs_types()? {
            let (Some(names), Some(part)) = (&self.options.columns, first) else {
                return Err(self.cannot(
                    "it does not exist, and the job gave no record to take its columns from; create it first",
                ));
            };
            let (wanted, _) =
                self.wanted(&Schema::new(names.iter().map(|name| Column::new(name, Type::Text))))?;
            receipts.push(Receipt {
                part,
                volume: Volume::default(),
                detail: self.output.loader(part, &wanted)?.finish()?,
            });
        }
        self.output.prepare(receipts)
    }

    fn commit(&self) -> Result {
        self.output.commit()
    }

    fn abort(&self) -> Result {
        self.output.abort()?;
        if self.output.is_transactional() || !self.has_loaded.load(Ordering::SeqCst) {
            return Ok(());
        }
        let mode = if self.mode == Mode::Create { " with --mode upsert" } else { "" };
        Err(Error::new(format!(
            "{} may be partly written, and running again{mode} is safe",
            self.output.name()
        )))
    }
}

impl Sink<Batch> for TableSink {
    fn writer(&self, part: Part) -> Result<Box<dyn PartWriter<Batch>>> {
        Ok(Box::new(Writer {
            sink: self.clone(),
            part,
            loader: None,
            route: None,
            fingerprints: None,
            volume: Volume::default(),
        }))
    }
}

impl BatchSink for TableSink {
    fn needs_types(&self) -> Result<bool> {
        Ok(self.output.existing()?.is_none())
    }
}

struct Writer {
    sink: TableSink,
    part: Part,
    loader: Option<Box<dyn Loader>>,
    route: Option<Route>,
    fingerprints: Option<Fingerprints>,
    volume: Volume,
}

/// How batches of one schema become the loader's.
struct Route {
    source: Arc<Schema>,
    columns: Vec<usize>,
    selected: Arc<Schema>,
    /// The loader's schema, with the key's columns closed to NULL.
    target: Arc<Schema>,
}

impl Writer {
    fn route(&mut self, source: &Arc<Schema>) -> Result<Route> {
        let (wanted, from) = self.sink.wanted(source)?;
        let loader = match &mut self.loader {
            Some(loader) => loader,
            none => none.insert(self.sink.output.loader(self.part, &wanted)?),
        };
        let mut target = Schema::clone(loader.schema());
        if self.sink.output.is_transactional() {
            target.key = wanted.key.clone();
            target
                .columns
                .iter_mut()
                .for_each(|column| column.is_nullable &= !wanted.key.contains(&column.name));
        } else {
            self.fingerprints.get_or_insert_with(|| Fingerprints::new(&target, self.sink.spool.clone()));
        }
        let columns = target
            .columns
            .iter()
            .map(|column| Some(from[wanted.position(&column.name)?]))
            .collect::<Option<Vec<_>>>();
        let Some(columns) = columns.filter(|columns| columns.len() == from.len()) else {
            let [ours, theirs] = [&wanted, &target].map(|schema| schema.names().join(", "));
            return Err(self.sink.cannot(format_args!(
                "some rows have the columns {theirs} and others {ours}; give all the same"
            )));
        };
        Ok(Route {
            source: source.clone(),
            selected: Arc::new(source.select(&columns)),
            columns,
            target: Arc::new(target),
        })
    }
}

impl Push<Batch> for Writer {
    fn push(&mut self, batch: &Batch) -> Result {
        let route = match self.route.take().filter(|route| route.source == *batch.schema()) {
            Some(route) => route,
            None => self.route(batch.schema())?,
        };
        let mut batch = batch.select(&route.columns, route.selected.clone());
        // As for a typed record: it is a row of NULLs if the table allows for one.
        let allows_empty = route.target.columns.iter().all(|column| column.is_nullable);
        if batch.has_doubtful_rows && (!allows_empty || self.sink.needs_types()?) {
            batch = batch.settle_doubtful_rows(!allows_empty)?;
        }
        let batch = batch.cast(&route.target, self.sink.options.zone.as_ref())?;
        self.route = Some(route);
        self.volume += batch.volume();
        let Some(loader) = self.loader.as_mut().filter(|_| batch.rows() > 0) else { return Ok(()) };
        loader.vet(&batch)?;
        self.fingerprints.as_mut().map_or(Ok(()), |fingerprints| fingerprints.add(&batch))?;
        self.sink.has_loaded.store(true, Ordering::SeqCst);
        loader.load(&batch)
    }
}

impl PartWriter<Batch> for Writer {
    fn finish(self: Box<Self>) -> Result<Receipt> {
        let trail = self.fingerprints.map(Fingerprints::finish).transpose()?;
        let detail = self.loader.map(|loader| value::to_bytes(&(loader.finish()?, trail)));
        let detail = detail.transpose()?.unwrap_or_default();
        Ok(Receipt { part: self.part, volume: self.volume, detail })
    }
}
