//! Puts the customer's name on each order: a left outer join.
//!
//!     join examples/data/customers.csv examples/data/orders.csv '-?format=csv'

use quern::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Customer {
    id: u64,
    name: String,
}

#[derive(Deserialize)]
struct Order {
    customer: u64,
    item: String,
}

#[derive(Serialize)]
struct Sale {
    customer: u64,
    name: Option<String>,
    item: String,
}

fn plan(job: &Job) -> Result {
    let names =
        job.read::<Customer>("customers").map(|customer, out| out.emit(customer.id, customer.name.clone()));
    let items = job.read::<Order>("orders").map(|order, out| out.emit(order.customer, order.item.clone()));
    names
        .cogroup(items, |&customer, names, items, out| {
            let name = names.next();
            if names.next().is_some() {
                return Err("two customers have this id".into());
            }
            items.try_for_each(|item| out.emit(Sale { customer, name: name.clone(), item }))
        })
        .write("output")
}

fn main() -> std::process::ExitCode {
    quern::main(plan)
}
