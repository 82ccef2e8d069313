use typed_agent::{agent, tool};

#[test]
fn works() {
    /// Adds two numbers.
    #[tool]
    const fn add(a: i64, b: i64) -> i64 {
        a + b
    }

    #[agent(tools = [add])]
    struct Calculator;

    const THREE: i64 = add(1, 2);
    let _ = (Calculator::builder(), THREE);
}
