//! What the model is told of a tool's doc comment.

use typed_agent::tool;

use crate::support::offered;

#[tokio::test]
async fn what_is_for_rust_programmers_is_left_out() {
    /// Finds an [`Order`] by [its id](crate::Id), as in `ids[0]`. See [the guide](https://example.com/guide).
    ///
    /// ```
    /// # fn main() {}
    /// find(1);
    /// ```
    ///
    /// # Errors
    ///
    /// Fails.
    ///
    /// ## When
    ///
    /// ```text
    /// # Usage
    /// ```
    ///
    /// # Usage
    ///
    /// ```sql
    /// # Examples
    /// SELECT [`id`]
    /// ```
    ///
    /// ~~~rust,no_run
    /// find(2);
    /// ~~~
    ///
    /// [`Order`]: crate::Order
    ///
    /// # Panics
    ///
    /// Never.
    #[tool]
    fn find(
        /// A [`u32`].
        ///
        /// # Examples
        ///
        /// 7
        _id: u32,
    ) {
    }

    let (description, schema) = offered(find {}).await;
    let expected = "Finds an `Order` by its id, as in `ids[0]`. See [the guide](https://example.com/guide).\n\n\
        # Usage\n\n```sql\n# Examples\nSELECT [`id`]\n```";
    assert_eq!(description, expected);
    assert_eq!(schema["properties"]["id"]["description"], "A `u32`.");
}

#[tokio::test]
async fn files_and_block_comments_are_read_the_same_way() {
    #[doc = include_str!("description.md")]
    #[tool]
    fn included() {}

    /**
     * Counts the rows.
     *
     * # Errors
     *
     * None.
     */
    #[tool]
    fn starred() {}

    /**
    Counts the rows.

    # Examples

    None.
    */
    #[tool]
    fn block() {}

    assert_eq!(offered(included {}).await.0, "Counts the rows.");
    assert_eq!(offered(starred {}).await.0, "Counts the rows.");
    assert_eq!(offered(block {}).await.0, "Counts the rows.");
}
