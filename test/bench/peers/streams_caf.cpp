// The local workloads of ../workloads/streams.hpp for the flows of the C++ Actor Framework 1.1.
// THREADS is the number of scheduler workers.
#include <caf/all.hpp>
#include <caf/async/spsc_buffer.hpp>
#include <caf/cow_string.hpp>
#include <caf/scheduled_actor/flow.hpp>

#include "../workloads/streams.hpp"

#include <cstddef>
#include <memory>

namespace {

using namespace streams;

/// A flow copies its items at each buffer, so CAF is faster with its copy-on-write string.
struct shared_large_items {
    using type = caf::cow_string;

    static type make(i64 number) { return type(large_items::make(number)); }
    static i64 digest(const type& item) { return large_items::digest(item.str()); }
};

/// As far ahead as a stream of isolates may run. CAF's default of 128 is slower.
template <class T>
auto make_buffer() {
    return caf::async::make_spsc_buffer_resource<T>(1024, 256);
}

auto numbers(caf::event_based_actor* self) {
    return self->make_observable().range(i64{0}, static_cast<std::size_t>(bench::n));
}

template <class Items>
auto four_steps(caf::event_based_actor* self) {
    return numbers(self)
        .map([](i64 number) { return scramble(number); })
        .filter([](i64 number) { return is_kept(number); })
        .map([](i64 number) { return Items::make(number); })
        .take_while([](const typename Items::type& item) { return Items::digest(item) >= 0; });
}

template <class Items, class Flow>
void add_each(Flow flow) {
    // The flow destroys its function at the end. A fused `do_on_complete` would run too early.
    const std::shared_ptr<i64> sum(new i64{0}, [](const i64* total) { bench::done(*total); });
    std::move(flow).for_each(
        [sum](const typename Items::type& item) { *sum += Items::digest(item); });
}

template <class Items>
void steps(caf::event_based_actor* self) {
    add_each<Items>(four_steps<Items>(self));
}

template <class Items>
void fold(caf::event_based_actor* self) {
    four_steps<Items>(self)
        .reduce(i64{0},
                [](i64 sum, const typename Items::type& item) { return sum + Items::digest(item); })
        .for_each([](i64 sum) { bench::done(sum); });
}

template <class Items>
void three_actors(caf::actor_system& system) {
    using item = typename Items::type;
    const auto first = make_buffer<item>();
    const auto second = make_buffer<item>();

    system.spawn([second](caf::event_based_actor* self) {
        add_each<Items>(self->make_observable().from_resource(second.first));
    });
    system.spawn([first, second](caf::event_based_actor* self) {
        self->make_observable()
            .from_resource(first.first)
            .filter([](const item& each) { return is_kept(Items::digest(each)); })
            .subscribe(second.second);
    });
    system.spawn([first](caf::event_based_actor* self) {
        numbers(self).map([](i64 number) { return Items::make(number); }).subscribe(first.second);
    });
}

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("caf1", argc, argv);
    if (is_workload("stream_link") || is_workload("sends_link"))
        bench::unsupported();
    plan();

    caf::core::init_global_meta_objects();
    caf::actor_system_config config;
    config.set("caf.scheduler.max-threads", bench::threads);
    config.set("caf.metrics.disable-running-actors", true);
    caf::actor_system system(config);

    const bool is_large = has_large_items();
    bench::start();
    if (is_workload("stream_isolates"))
        is_large ? three_actors<shared_large_items>(system) : three_actors<small_items>(system);
    else if (is_workload("stream_fold"))
        system.spawn(is_large ? fold<large_items> : fold<small_items>);
    else
        system.spawn(is_large ? steps<shared_large_items> : steps<small_items>);
    bench::park();
}
