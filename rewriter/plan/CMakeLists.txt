exactq_part(plan PUBLIC exactq_graph)
