#pragma once

// The public API, which docs/cpp.md describes. The installed headers are this one, gtest.hpp and
// those that they include.

#include "api/fuzzing.hpp"
#include "api/reference.hpp"
#include "api/tensor_of.hpp"
#include "driver/audit.hpp"
#include "driver/cases.hpp"
#include "driver/check_dump.hpp"
#include "driver/check_pair.hpp"
#include "driver/check_runtime.hpp"
#include "driver/fix.hpp"
#include "driver/rewrite.hpp"
#include "driver/session.hpp"
#include "driver/threads.hpp"
#include "driver/verify.hpp"
#include "graph/builder.hpp"
#include "graph/exceptions.hpp"
#include "graph/files.hpp"
#include "graph/ulp.hpp"
#include "reports/json.hpp"
#include "reports/pages/page.hpp"
#include "reports/text.hpp"
