#pragma once

#include <isolates/actors/entities/entity_store.hpp>
#include <isolates/actors/testing/detail/store_cases.hpp>
#include <isolates/actors/testing/detail/store_model.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace isolates::testing {

/// Checks that a store keeps the contract of `entity_store`. Returns an empty string if it does,
/// and otherwise a line for each check that has failed. It needs no runtime and no test framework.
///
/// Each call of `open` must give a store on the same data, which is empty at first. If the store is
/// exclusive, the checks release one before they open the next. Otherwise they also race several,
/// on threads. `seed` chooses the random calls, whose results are compared with a model's.
///
/// It can't cut the power or the network, so test syncs and failures yourself.
[[nodiscard]] inline std::string check_store(std::function<std::shared_ptr<entity_store>()> open,
                                             std::uint32_t seed = 1) {
    namespace cases = isolates::detail::store_cases;
    using check = std::function<void(cases::subject&)>;

    std::pair<char const*, check> const checks[] = {
        {"a new key", &cases::new_key},
        {"versions", &cases::versions},
        {"whole writes", &cases::whole_writes},
        {"arbitrary bytes", &cases::arbitrary_bytes},
        {"the largest sizes", &cases::largest_sizes},
        {"a large batch", &cases::large_batch},
        {"the order of tells", &cases::order_of_tells},
        {"the clock", &cases::clock},
        {"reopening", &cases::reopening},
        {"races", &cases::races},
        {"random calls", [seed](cases::subject& store) { cases::model(store, seed).run(); }},
    };

    std::string failures;
    for (auto const& [name, run] : checks) {
        try {
            cases::subject store(open, name);
            run(store);
        } catch (std::exception const& failure) {
            failures += std::string(name) + ": " + failure.what() + '\n';
        }
    }
    return failures;
}

}  // namespace isolates::testing
