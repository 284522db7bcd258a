//! `#[derive(Key)]`.

use std::cmp::Reverse;

use fastrand::Rng;
use quern::prelude::*;
use quern::testing::Harness;
use serde::{Deserialize, Serialize};

#[derive(Key, Serialize, Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Nowhere,
    Named(String, i8),
    Both { name: Reverse<String>, level: Level },
}

#[derive(Key, Serialize, Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    High = 300,
    Low = -2,
    Middle,
}

#[derive(Key, Serialize, Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Unit;

#[derive(Key, Serialize, Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Tagged<T>(Unit, Option<T>);

// These fields have the names that the derived code uses for its own variables.
#[derive(Key, Serialize, Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Visit {
    out: Place,
    position: Tagged<String>,
    input: String,
}

#[test]
fn derived_keys_sort_as_derived_ord_does() {
    let text =
        |rng: &mut Rng| String::from_iter((0..rng.usize(..3)).map(|_| rng.choice(['\0', 'a', 'é']).unwrap()));
    let mut rng = Rng::with_seed(8);
    let visit = |_| {
        let level = rng.choice([Level::High, Level::Low, Level::Middle]).unwrap();
        let places = [
            Place::Nowhere,
            Place::Named(text(&mut rng), rng.i8(-1..2)),
            Place::Both { name: Reverse(text(&mut rng)), level },
        ];
        let position = Tagged(Unit, rng.bool().then(|| text(&mut rng)));
        Visit { out: rng.choice(places).unwrap(), position, input: text(&mut rng) }
    };
    let mut visits: Vec<_> = (0..1000).map(visit).collect();
    let plan = |job: &Job| {
        let keys = job.read::<Visit>("input").map(|visit, out| out.emit(visit, ()));
        keys.reduce(|visit, copies, out| copies.try_for_each(|()| out.emit_ref(visit))).write("output")
    };
    let outcome =
        Harness::new(plan).input_rows("input", &visits).output_file("output", "out.jsonl").run().unwrap();
    visits.sort();
    assert_eq!(outcome.rows::<Visit>("output").unwrap(), visits);
}
