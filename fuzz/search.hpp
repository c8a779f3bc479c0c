#pragma once

#include "fuzz/campaign.hpp"
#include "fuzz/ledger.hpp"

namespace exactq::fuzz {

// What came of judging some graphs.
struct Harvest {
  int64_t graphs = 0;
  double seconds = 0;
  Reach reach;
  Ledger ledger;
};

// Judges the options' graphs into `harvest`, on as many threads as the caller's oneTBB arena has.
// `goes_on` is called for each new example in the ledger, never from two threads at once.
//
// However it ends, the ledger has every fault that was seen, if need be without shrinking.
void search(const CampaignOptions& options, const Judge& judge, Harvest& harvest,
            const std::function<bool()>& goes_on);

}  // namespace exactq::fuzz
