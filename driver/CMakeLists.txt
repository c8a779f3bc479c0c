exactq_part(driver PUBLIC exactq_engine exactq_rewriter exactq_export exactq_prover exactq_oracle PRIVATE TBB::tbb)
