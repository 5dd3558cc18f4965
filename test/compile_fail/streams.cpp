#include <isolates/actors.hpp>
#include <isolates/streams.hpp>

#include <string>

namespace iso = isolates;
namespace st = iso::streams;

struct record {
    std::string text;
};

boost::asio::awaitable<void> use(iso::stream<int> numbers, st::emitter<record> out,
                                 std::string text) {
#if defined(CASE_wrong_item)
    // error: this step's function can't be called with the stream's items
    auto lengths =
        std::move(numbers) | st::map([](std::string const& line) { return line.size(); });
#elif defined(CASE_not_moved)
    // error: a stream has one consumer
    auto first = numbers | st::take(1);
#elif defined(CASE_temporary)
    // error: a stream must outlive its operation
    co_await (std::move(numbers) | st::take(1)).async_to_vector();
#elif defined(CASE_pipeline_sent)
    // error: a pipeline is sent as a stream
    iso::spawn([](iso::stream<int>) {}, std::move(numbers) | st::take(1));
#elif defined(CASE_map_operation)
    // error: map does not await its function's result
    auto naps = std::move(numbers) | st::map([](int) { return iso::async_sleep({}); });
#elif defined(CASE_wrong_substitute)
    // error: on_error's function must return nothing, an item, or an optional item
    auto mended = std::move(numbers) | st::on_error([](std::exception_ptr) { return record{}; });
#elif defined(CASE_sent_to_receive_port)
    // error: async_send_to takes a send_port or an actor_ref
    iso::receive_port<int> port;
    co_await numbers.async_send_to(port);
#elif defined(CASE_captures)
    // only: gcc12
    // error: GCC 12 destroys a lambda's captures twice
    co_await numbers.async_for_each([text](int) {});
#elif defined(CASE_aggregate_temporary)
    // only: gcc12
    // error: GCC 12 destroys an aggregate temporary twice
    co_await out.async_emit(record{text});
#else
    record named{text};
    co_await out.async_emit(iso::moved(named));
    co_await numbers.async_for_each([&text](int) { text += '.'; });
#endif
}
