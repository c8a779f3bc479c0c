exactq_part(verdicts PUBLIC exactq_fuzz)
