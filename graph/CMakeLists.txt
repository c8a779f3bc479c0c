exactq_part(graph PUBLIC fmt::fmt PkgConfig::GMP)
