B
zero_pointJ†