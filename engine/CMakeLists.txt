exactq_part(engine PUBLIC exactq_plan exactq_kernels PRIVATE TBB::tbb)
