// The two kinds of job that a pool runs.
#pragma once

#include <isolates/actors/compute/detail/attempt.hpp>
#include <isolates/actors/compute/detail/pool_job.hpp>

#include <boost/assert.hpp>

#include <iterator>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace isolates::detail {

template <class Call>
class single_job final : public pool_job {
public:
    explicit single_job(Call&& call) : pool_job(1), call_(std::move(call)) {}

    void run(worker_context& worker) override {
        attempt([this] { return call_into(result_, call_); },
                [&worker](std::exception_ptr thrown) {
                    worker.advance();
                    worker.finish(std::move(thrown));
                });
    }

    envelope_ptr take_result() override {
        BOOST_ASSERT(plan.is_done());
        return std::move(result_);
    }

private:
    Call call_;
    envelope_ptr result_;
};

/// A map's results, which workers fill in concurrently.
template <class Result>
class result_table {
public:
    using type = std::vector<Result>;

    explicit result_table(std::size_t size) : slots_(size) {}

    auto keep_at(std::size_t index) noexcept {
        return [&slot = slots_[index]]<class Value>(Value&& value) {
            if constexpr (is_direct) {
                slot = std::forward<Value>(value);
            } else {
                slot.emplace(std::forward<Value>(value));
            }
        };
    }

    envelope_ptr take() {
        if constexpr (is_direct) {
            return make_envelope<type>(std::move(slots_));
        } else {
            type results;
            results.reserve(slots_.size());
            for (std::optional<Result>& slot : slots_) {
                results.push_back(std::move(*slot));  // NOLINT(*-optional-access): all are set.
            }
            return make_envelope<type>(std::move(results));
        }
    }

private:
    // The elements of a vector<bool> share their bytes, so two workers would race on them.
    static constexpr bool is_direct = std::is_default_constructible_v<Result> &&
                                      std::is_move_assignable_v<Result> &&
                                      !std::is_same_v<Result, bool>;

    std::vector<std::conditional_t<is_direct, Result, std::optional<Result>>> slots_;
};

template <>
class result_table<void> {
public:
    using type = void;

    explicit result_table(std::size_t) noexcept {}

    static std::nullptr_t keep_at(std::size_t) noexcept { return nullptr; }
    static envelope_ptr take() noexcept { return nullptr; }
};

template <class Function, class Item>
class map_job final : public pool_job {
public:
    using table = result_table<computed<Function, Item>>;

    map_job(Function function, std::vector<Item> items)
        : pool_job(items.size()),
          function_(function),
          items_(std::move(items)),
          results_(items_.size()) {}

    void run(worker_context& worker) override {
        attempt([this, &worker] { return map_chunk(worker); },
                [&worker](std::exception_ptr thrown) { worker.finish(std::move(thrown)); });
    }

    envelope_ptr take_result() override {
        BOOST_ASSERT(plan.is_done());
        return results_.take();
    }

private:
    auto call_for(std::size_t index) {
        return [this, index] {
            if constexpr (std::is_same_v<Item, bool>) {
                return function_(std::as_const(items_)[index] ? truth[1] : truth[0]);
            } else {
                return function_(std::move(items_[index]));
            }
        };
    }

    auto map_chunk(worker_context& worker) {
        auto const map_item = [this, &worker] {
            auto call = call_for(worker.items.first);
            return call_and_keep(call, results_.keep_at(worker.items.first));
        };
        return repeat(map_item, [&worker] { return worker.advance(); });
    }

    // A coroutine may keep a reference to its item, and a vector<bool> has none to give.
    static constexpr bool truth[2] = {false, true};

    Function function_;
    std::vector<Item> items_;
    table results_;
};

template <class Range>
using item_of = std::iter_value_t<decltype(std::begin(std::declval<Range&>()))>;

/// Sends each item. Those of a container that is an rvalue are moved; a view's never are. Deep
/// copies are made one by one, so that no two workers share a part.
template <class Range>
auto send_items(Range&& range) {
    using item = item_of<Range>;
    using items = std::vector<item>;

    if constexpr (std::is_same_v<std::remove_cvref_t<Range>, items> && sent_by_move<item>) {
        return items(to_send<items>(std::forward<Range>(range)));
    } else {
        items sent;
        for (auto&& each : range) {
            if constexpr (
                requires { typename Range::allocator_type; } ||
                requires { std::tuple_size<Range>::value; }) {
                sent.emplace_back(to_send<item>(std::move(each)));
            } else {
                sent.emplace_back(to_send<item>(std::forward<decltype(each)>(each)));
            }
        }
        return sent;
    }
}

}  // namespace isolates::detail
