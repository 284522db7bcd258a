//! Lets stores with asynchronous drivers serve quern's threads, which block. Only stores see it.

#[cfg(feature = "login")]
pub mod login;
mod ranges;
#[cfg(feature = "login")]
pub mod tls;

use std::io;
use std::sync::OnceLock;

pub use ranges::{FIRST_RANGE_BYTES, RangeReader};
use tokio::runtime::{Builder, Handle, Runtime};

/// The threads that do the network I/O of all stores. They start when a store first connects.
#[derive(Clone, Copy)]
pub struct Network(&'static Runtime);

impl Network {
    /// Starts them, unless they run already.
    pub fn start() -> io::Result<Self> {
        static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
        let started = RUNTIME.get_or_init(|| {
            // Drivers allocate each packet anew. Once glibc has freed a block this large, it keeps twice
            // as much for reuse, and stops faulting the same pages in: `cat` from HDFS gains a third.
            drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
            // Jobs keep every core busy, and more threads here only take turns with them.
            let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
            Builder::new_multi_thread()
                .worker_threads(threads)
                .thread_name("quern-network")
                .enable_all()
                .build()
        });
        started.as_ref().map(Self).map_err(|error| io::Error::new(error.kind(), error.to_string()))
    }

    /// For a driver that starts tasks of its own.
    pub fn handle(self) -> &'static Handle {
        self.0.handle()
    }

    /// Runs `work` on this thread. Unlike tokio's `block_on`, it does not panic in a program that
    /// calls quern from asynchronous code.
    pub fn wait<T>(self, work: impl Future<Output = T>) -> T {
        let _entered = self.0.enter();
        futures_executor::block_on(tokio::task::unconstrained(work))
    }

    /// Starts `work` in the background.
    pub fn spawn<T: Send + 'static>(
        self,
        work: impl Future<Output = io::Result<T>> + Send + 'static,
    ) -> Pending<T> {
        Pending { network: self, task: self.0.spawn(work) }
    }
}

/// Work in the background. Dropping it stops it.
pub struct Pending<T> {
    network: Network,
    task: tokio::task::JoinHandle<io::Result<T>>,
}

impl<T> Pending<T> {
    /// Its result.
    pub fn wait(mut self) -> io::Result<T> {
        self.network.wait(&mut self.task)?
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}
