// Two actors pass one message back and forth. An operation is one send.
#include "workloads.hpp"

#include <isolates/actors/values/transferable_bytes.hpp>
#include <isolates/actors/values/value.hpp>

#include <string>
#include <utility>
#include <vector>

namespace workloads {
namespace {

/// The id in the last record.
i64 inspect(const iso::value& records) {
    return records[records.size() - 1][0].as<i64>();
}

i64 inspect(const iso::transferable_bytes& bytes) {
    return static_cast<i64>(bytes.size());
}

template <class Message>
struct player {
    using messages = iso::messages<iso::send_port<Message>, Message>;

    void operator()(iso::send_port<Message> introduced) {
        other = std::move(introduced);
        ++bench::started;
    }

    void operator()(Message message) {
        sum += inspect(message);
        other.send(message);  // An lvalue: a value is copied, and transferable bytes are spent.
        if (++received == n)
            bench::done(sum);
    }

    iso::send_port<Message> other;
    i64 received = 0;
    i64 sum = 0;
};

template <class Message>
void play(iso::runtime& rt, Message message, double round_trips) {
    bench::set_size(round_trips);
    bench::expect(2 * n, 2 * n * inspect(message), 2);

    const auto first = rt.spawn_actor<player<Message>>();
    const auto second = rt.spawn_actor<player<Message>>();
    first.send(iso::send_port<Message>(second.port()));
    second.send(iso::send_port<Message>(first.port()));

    bench::await_started(2);
    bench::start();
    first.send(message);
    bench::park();
}

/// A list of records, each of three nodes: a list, an integer and a string.
iso::value make_records(i64 nodes) {
    iso::value records = iso::value::list{};
    for (i64 id = 1; id <= nodes / 3; ++id)
        records.push_back(iso::value::list_of(id, "name " + std::to_string(id)));
    return records;
}

iso::transferable_bytes make_bytes(std::size_t size) {
    return iso::transferable_bytes{std::vector<std::byte>(size)};
}

}  // namespace

void value_10(iso::runtime& rt) {
    play(rt, make_records(10), 2e5);
}

void value_100k(iso::runtime& rt) {
    play(rt, make_records(100'000), 100);
}

void transfer_1kb(iso::runtime& rt) {
    play(rt, make_bytes(1000), 2e4);
}

void transfer_100mb(iso::runtime& rt) {
    play(rt, make_bytes(100'000'000), 2e4);
}

}  // namespace workloads
