// The code of docs/zones-and-placement.md.

#include <isolates/actors.hpp>

#include <boost/asio/io_context.hpp>

#include <chrono>
#include <exception>
#include <iostream>
#include <memory_resource>
#include <stdexcept>
#include <string>
#include <vector>

namespace asio = boost::asio;
namespace iso = isolates;

using namespace std::chrono_literals;

iso::zone_key<int> const request_id;

void serve_request() {
    auto const zone = iso::zone::current().fork({
        .on_error = [](std::exception_ptr const&) { std::cout << "the request failed\n"; },
        .values = {request_id.with(7)},
    });

    zone.run([] {
        iso::after(1ms, [] {
            std::cout << "request " << *request_id.get() << '\n';
            throw std::runtime_error("no such file");  // The isolate goes on.
        });
    });
}

iso::isolate_local<int> const calls;

void use_private_state() {
    ++*calls;

    std::pmr::vector<char> buffer(1000, iso::this_isolate::memory());
    std::cout << *calls << " call, " << iso::this_isolate::memory_used() << " bytes\n";
}

struct settings {
    std::string greeting;
};

void greet() {
    std::cout << iso::group::current().data<settings>().greeting << '\n';
}

asio::awaitable<void> run_a_group() {
    iso::group const team({.name = "team", .data = iso::make_immutable<settings>("hello")});

    iso::spawn({.group = team}, [] { iso::spawn(greet); });  // The child is a member too.
    co_await team.async_join();
}

void draw() {
    std::cout << "drawn on the main thread\n";
}

void use_a_runner() {
    asio::io_context loop;
    iso::runtime rt;  // Made after the loop, so destroyed before it.

    iso::runner const ui = rt.add_runner("ui", loop.get_executor());
    rt.spawn({.runner = ui}, draw);

    loop.run();  // Returns once no isolate is left on it.
}

int main() {
    iso::run(serve_request);
    iso::run(use_private_state);
    iso::run(run_a_group);
    use_a_runner();
}
