use typed_agent::tool;

struct Db;

/// Looks up an order.
#[tool]
fn look_up(db: &Db, id: u32) -> String { // here
    let _ = (db, id);
    todo!()
}

fn main() {}
