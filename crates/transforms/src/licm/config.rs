//! The options of code motion.

hir_pass::define! {
    /// Moves out of each loop the work that its iterations share.
    ///
    /// The pass hoists pure ops, ops that may trap (behind the loop's entry test), loads, stores,
    /// calls, inner loops and scratch buffers. It keeps a cell of memory in a carried value, and
    /// sinks work to the exit or into the one branch that needs it.
    pub struct LicmConfig = "loop-invariant-code-motion" {
        /// Move code to before its loop.
        enable_hoist: bool = true,
        /// Move code to after its loop, or into a branch.
        enable_sink: bool = true,
        /// Run a harmless op where the source might not have.
        enable_speculative_hoist: bool = true,
        /// The most that a speculated op may cost, in integer additions.
        max_hoist_cost: u32 = 100,
        /// Leave alone a loop that is known to run fewer times than this. At 2, code still leaves an inner loop that runs once.
        min_trip_count: u64 = 2,
        /// Move and promote stores.
        hoist_stores: bool = true,
        /// Move calls.
        hoist_calls: bool = true,
        /// Leave alone loops that are nested deeper than this. An outermost loop has depth 1.
        max_loop_depth: Option<u32> = None,
        /// The most precise alias queries for each loop. Later answers are coarse but still safe.
        clobber_query_cap: u32 = 100,
        /// A loop with more memory accesses than this, or more carried tensors, gets no promotion.
        promotion_access_cap: usize = 250,
    }
}
