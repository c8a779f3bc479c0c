exactq_part(driver PUBLIC exactq_engine exactq_rewriter exactq_prover exactq_oracle PRIVATE TBB::tbb)
