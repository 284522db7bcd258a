use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use quern_core::fs::FileSystem;
use quern_core::panic::guard;
use quern_core::store::Source;
use quern_core::{Error, Result, Url};
use quern_engine::operator::{self, Outlet};
use quern_formats::Record;

use crate::graph::{Graph, Role, SharedGraph, Unbound};
use crate::{Dataset, SideInput};

/// The text given for a param. The second argument says whether it is a flag, which takes no value.
pub(crate) type Lookup = Box<dyn Fn(&str, bool) -> Option<String>>;

/// A job that is being described.
///
/// The function that gets it only describes: it reads no data, and given the same params it
/// describes the same job. A worker on another machine calls it again.
pub struct Job {
    graph: SharedGraph,
    lookup: Lookup,
}

impl Job {
    /// Runs `plan`. If that fails, the error is in the graph, with all that was described until then.
    pub(crate) fn describe(plan: &dyn Fn(&Job) -> Result, lookup: Lookup) -> Graph {
        let job = Self { graph: SharedGraph::default(), lookup };
        let described = guard(|| plan(&job));
        let mut graph = job.graph.take();
        if let Err(error) = described {
            graph.first_error.get_or_insert(error);
        }
        graph
    }

    /// Sets the text at the top of `--help`.
    pub fn about(&self, text: &str) {
        text.clone_into(&mut self.graph.borrow_mut().interface.about);
    }

    /// The records of the input port `port`: lines as `str`, or rows as any serde type.
    ///
    /// Struct fields meet columns by name, and tuples by position.
    #[track_caller]
    pub fn read<T: Record + ?Sized>(&self, port: &str) -> Dataset<T> {
        self.graph.borrow_mut().declare(port, Role::Input);
        let owned_port = port.to_owned();
        self.read_unbound(port, Box::new(move |binder| binder.source(&owned_port)))
    }

    /// The rows of the input port `port`, with whatever columns they have, some thousands at a time.
    #[cfg(feature = "tables")]
    #[track_caller]
    pub fn read_batches(&self, port: &str) -> Dataset<crate::table::Batch> {
        self.graph.borrow_mut().declare(port, Role::Input);
        let owned_port = port.to_owned();
        self.read_unbound(port, Box::new(move |binder| binder.batch_source(&owned_port)))
    }

    /// The records of a source of the job's own making. It is no port; `name` is for messages.
    #[track_caller]
    pub fn read_source<T: ?Sized + 'static>(
        &self,
        name: &str,
        source: impl Source<T> + 'static,
    ) -> Dataset<T> {
        self.read_unbound(name, Box::new(move |_| Ok(Box::new(source))))
    }

    #[track_caller]
    fn read_unbound<T: ?Sized + 'static>(
        &self,
        name: &str,
        source: Unbound<Box<dyn Source<T>>>,
    ) -> Dataset<T> {
        let outlet = Outlet::default();
        let fed = outlet.clone();
        let input =
            Box::new(move |binder: &crate::stores::Binder<'_>| Ok(operator::read(source(binder)?, fed)));
        let stage = self.graph.borrow_mut().add_stage(format!("read {name}"), input);
        Dataset::new(self.graph.clone(), outlet, vec![stage])
    }

    /// A small input that every task sees whole, bound by `--PORT URL`.
    ///
    /// `C` is a collection of its records, such as `Vec<Row>`, `HashSet<String>` or
    /// `HashMap<u32, String>`. Each process loads it once, and `--memory` does not count it.
    #[track_caller]
    pub fn side_input<C>(&self, port: &str) -> SideInput<C>
    where
        C: Default + IntoIterator + Extend<C::Item> + Send + Sync + 'static,
        C::Item: Record + Clone,
    {
        let (side_input, port) = (SideInput::<C>::new(), port.to_owned());
        let (mut graph, loaded) = (self.graph.borrow_mut(), side_input.clone());
        graph.declare(&port, Role::SideInput);
        graph.side_inputs.push(Box::new(move |binder| {
            let source = binder.source::<C::Item>(&port)?;
            Ok(Box::new(move || loaded.load(&*source)))
        }));
        side_input
    }

    /// The value of `--NAME VALUE`, or `default`.
    #[track_caller]
    pub fn param<T: FromStr<Err: Display> + Display>(&self, name: &str, default: T, help: &str) -> T {
        let role = Role::Param { help: help.to_owned(), default: Some(default.to_string()) };
        self.parse(name, role).unwrap_or(default)
    }

    /// The value of `--NAME VALUE`. Without it the job does not run, and `plan` sees `T::default()`.
    #[track_caller]
    pub fn required_param<T: FromStr<Err: Display> + Default>(&self, name: &str, help: &str) -> T {
        self.parse(name, Role::Param { help: help.to_owned(), default: None }).unwrap_or_else(|| {
            self.graph.borrow_mut().refuse(Error::new(format!("the job needs --{name}: {help}")));
            T::default()
        })
    }

    /// Whether `--NAME` is given.
    #[track_caller]
    pub fn flag(&self, name: &str, help: &str) -> bool {
        self.parse(name, Role::Flag { help: help.to_owned() }).unwrap_or(false)
    }

    #[track_caller]
    fn parse<T: FromStr<Err: Display>>(&self, name: &str, role: Role) -> Option<T> {
        let (text, mut graph) =
            ((self.lookup)(name, matches!(role, Role::Flag { .. })), self.graph.borrow_mut());
        graph.declare(name, role);
        // The value is not repeated, since it may be a secret.
        text?
            .parse()
            .map_err(|error| graph.refuse(Error::new(format!("cannot use the value of --{name}: {error}"))))
            .ok()
    }

    /// Lets this job's ports take `SCHEME://` URLs, with every format, codec and mode that files have.
    pub fn register_file_system(
        &self,
        scheme: &str,
        connect: impl Fn(&Url) -> Result<Arc<dyn FileSystem>> + 'static,
    ) {
        self.graph.borrow_mut().file_systems.register(scheme, connect);
    }
}
