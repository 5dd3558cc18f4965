#pragma once

#include <isolates/actors/runtime/detail/set_up.hpp>
#include <isolates/scheduler/pool/default_threads.hpp>
#include <isolates/scheduler/pool/thread_pool.hpp>

#include <algorithm>
#include <memory>
#include <utility>

namespace isolates::detail {

std::shared_ptr<scheduler> start_pool(std::size_t threads, std::size_t most, thread_hooks hooks) {
    if (checked_thread_count(threads) == 0) {
        threads = std::min(default_thread_count(), most != 0 ? most : thread_limit);
    }
    if (checked_thread_count(most) == 0) {
        most = threads + default_extra_threads;
    }
    if (most < threads) {
        throw_usage_error("runtime_options::max_threads", "is less than threads");
    }
    return thread_pool::start(threads, most, std::move(hooks));
}

}  // namespace isolates::detail
